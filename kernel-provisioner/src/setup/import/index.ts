import fs from 'node:fs';
import path from 'node:path';
import type { Written } from '../../../../protocol/views';
import { profileFolder } from '../../jupyter';
import type { Clusters } from '../../kernels/clusters';
import type { Caller } from '../../kernels/launch';
import { checkedName, readFolder } from '../../profiles/find';
import { schedulers, type SchedulerName } from '../../schedulers';
import { UserError } from '../../util/errors';
import { clusterOf, findSchedulers } from '../detect';
import { makeTiles, nameFrom, writeProfile } from '../files';
import { convert } from './convert';
import { WorkingFolder } from './folder';

export interface ImportRequest extends Caller {
  fileName: string;
  /** The file's bytes, in base64. */
  content: string;
  name?: string;
}

export async function importFile(clusters: Clusters, request: ImportRequest): Promise<Written> {
  const { jupyter } = request;
  const file = path.parse(String(request.fileName));
  const name = checkedName(request.name ? String(request.name) : nameFrom(file.name));
  const twin = readFolder(profileFolder(jupyter.userConfigDir)).find(each => each.name === name);
  if (twin) {
    throw new UserError(`There is a profile "${name}" already: ${twin.file}. Choose another name.`);
  }
  const atHand = async () =>
    (await findSchedulers(clusters, request)).flatMap(({ scheduler, failure }) =>
      failure ? [] : scheduler
    );
  const queuesOf = async (scheduler: SchedulerName) => {
    const { host } = clusterOf(clusters, request, { scheduler });
    return (await schedulers[scheduler].survey?.(host).catch(() => undefined))?.queues ?? [];
  };
  // A file that was piped in or uploaded has no folder here.
  const given = path.resolve(request.cwd, String(request.fileName));
  const folder = new WorkingFolder(
    fs.existsSync(given) ? path.dirname(given) : undefined,
    fs.existsSync
  );
  const draft = await convert(
    Buffer.from(String(request.content), 'base64'),
    { atHand, queuesOf },
    folder
  );
  draft.settle(name);
  const notes = [...draft.notes];
  const profile = writeProfile(
    jupyter,
    name,
    draft.text([`Imported from ${file.base}.`, ...notes])
  );
  await makeTiles(jupyter);
  return { profiles: [profile], notes };
}
