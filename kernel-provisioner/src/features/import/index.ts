import path from 'node:path';
import type { Caller, ImportRequest } from '../../../../protocol/requests';
import type { Written } from '../../../../protocol/views';
import type { Clusters } from '../../allocations/runtime/clusters';
import { clusterOf, findSchedulers } from '../../allocations/runtime/detect-schedulers';
import { profileFolder } from '../../model/jupyter';
import { schedulers } from '../../plugins';
import { checkedName, readFolder } from '../../profiles/find';
import { makeTiles, nameFrom, writeProfile } from '../../profiles/write';
import { WorkingFolder } from '../../script-parsing/working-folder';
import { UserError } from '../../util/errors';
import { exists } from '../../util/files';
import { convert } from './convert';

/**
 * The readers ask synchronously whether files exist, and the disk may be slow. So `read` runs again
 * once the files that it asked about have been looked up.
 */
async function withKnownFiles<T>(
  read: (isThere: (file: string) => boolean) => Promise<T>
): Promise<T> {
  const known = new Map<string, boolean>();
  for (;;) {
    const asked = new Set<string>();
    const result = await read(file => known.get(file) ?? !asked.add(file));
    if (!asked.size) {
      return result;
    }
    await Promise.all([...asked].map(async file => known.set(file, await exists(file))));
  }
}

/** Makes a profile from a user's job script or settings file, and gives it a launcher tile. */
export async function importFile(
  clusters: Clusters,
  request: Caller & ImportRequest
): Promise<Written> {
  const { jupyter } = request;
  const file = path.parse(request.fileName);
  const name = checkedName(request.name ? request.name : nameFrom(file.name));
  const twin = (await readFolder(profileFolder(jupyter.userConfigDir))).find(
    each => each.name === name
  );
  if (twin) {
    throw new UserError(`There is a profile "${name}" already: ${twin.file}. Choose another name.`);
  }
  const availableSchedulers = async () =>
    (await findSchedulers(clusters, request)).flatMap(({ scheduler, failure }) =>
      failure ? [] : scheduler
    );
  const queuesOf = async (scheduler: string) => {
    const { host } = clusterOf(clusters, request, { scheduler });
    return (await schedulers[scheduler].listQueues?.(host).catch(() => undefined))?.queues ?? [];
  };
  // A file that was piped in or uploaded has no folder here.
  const given = path.resolve(request.cwd, request.fileName);
  const start = (await exists(given)) ? path.dirname(given) : undefined;
  const bytes = Buffer.from(request.content, 'base64');
  const draft = await withKnownFiles(isThere =>
    convert(bytes, { availableSchedulers, queuesOf }, new WorkingFolder(start, isThere))
  );
  draft.dropInvalidKeys(name);
  const notes = [...draft.notes];
  const profile = await writeProfile(
    jupyter,
    name,
    draft.text([`Imported from ${file.base}.`, ...notes])
  );
  await makeTiles(jupyter);
  return { profiles: [profile], notes };
}
