import type { Host } from '../../model/host';
import type { Preparation, Shipment } from '../../model/shipment';
import { formatMemory } from '../../util/units';
import { ask } from './bridge';
import { siteOf } from './site';

const KEPT_MS = 30 * 24 * 3600_000;

export interface Upload {
  digest: string;
  name: string;
  /** What it is, for the user. */
  title: string;
  /** Called only if the cluster has no copy. */
  make(): Promise<{ file: string; size: number }>;
}

export async function cachedPath(
  host: Host,
  { digest, name }: Pick<Upload, 'digest' | 'name'>
): Promise<string> {
  return `${(await siteOf(host)).cache}/${digest}/${name}`;
}

export function environmentUpload(shipment: Shipment): Upload {
  const { digest, format } = shipment;
  return {
    digest,
    name: `environment.${format}`,
    title: 'the environment',
    make: () => Promise.resolve(shipment)
  };
}

async function prune(host: Host): Promise<void> {
  const { cache } = await siteOf(host);
  for (const { name = '', changed } of await ask(host, 'list', { path: cache })) {
    // An object store gives a folder no time.
    if (
      /^[0-9a-f]{64}$/.test(name) &&
      Number(changed) > 0 &&
      Date.now() - Number(changed) > KEPT_MS
    ) {
      await ask(host, 'delete', { path: `${cache}/${name}` });
    }
  }
}

/** Gives the path of the cluster's copy, which is made if there is none. */
export async function uploadOnce(
  host: Host,
  upload: Upload,
  preparation: Preparation
): Promise<string> {
  const path = await cachedPath(host, upload);
  if ((await ask(host, 'list', { path })).length) {
    // The folder's time marks its last use. The file's own must never change.
    await ask(host, 'touch', { path: path.slice(0, path.lastIndexOf('/')) });
    preparation.note(`The cluster has ${upload.title} already.`);
    return path;
  }
  const { file, size } = await upload.make();
  const text = `Uploading ${upload.title}`;
  preparation.note(`${text} (${formatMemory(Math.ceil(size / 2 ** 20))}) to ${path}.`);
  preparation.progress(text, 0);
  await ask(
    host,
    'upload',
    { file, path },
    {
      signal: preparation.signal,
      onRow: ({ sent }) => preparation.progress(text, Number(sent) / size)
    }
  );
  await prune(host).catch(() => undefined);
  return path;
}
