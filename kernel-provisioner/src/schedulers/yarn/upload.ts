import type { Host } from '../../model/host';
import type { Preparation, Shipment } from '../../model/shipment';
import { formatMemory } from '../../util/units';
import { callBridge } from './bridge';
import { hadoopConfigOf } from './hadoop-config';

const KEPT_MS = 30 * 24 * 3600_000;

/** A file to be kept in the cluster's cache, under its digest. */
export interface Upload {
  digest: string;
  name: string;
  /** What it is, for the user. */
  title: string;
  /** Called only if the cluster has no copy. */
  make(): Promise<{ file: string; size: number }>;
}

/** The path that an upload has in the cluster's cache. */
export async function cachedPath(
  host: Host,
  { digest, name }: Pick<Upload, 'digest' | 'name'>
): Promise<string> {
  return `${(await hadoopConfigOf(host)).cache}/${digest}/${name}`;
}

/** Describes a shipped environment as an upload. */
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
  const { cache } = await hadoopConfigOf(host);
  for (const { name = '', changed } of await callBridge(host, 'list', { path: cache })) {
    // An object store gives a folder no time.
    if (
      /^[0-9a-f]{64}$/.test(name) &&
      Number(changed) > 0 &&
      Date.now() - Number(changed) > KEPT_MS
    ) {
      await callBridge(host, 'delete', { path: `${cache}/${name}` });
    }
  }
}

/** Uploads a file unless the cluster's cache has it, and returns its path there. It also removes long unused ones. */
export async function uploadOnce(
  host: Host,
  upload: Upload,
  preparation: Preparation
): Promise<string> {
  const path = await cachedPath(host, upload);
  if ((await callBridge(host, 'list', { path })).length) {
    // The folder's time marks its last use. The file's own must never change.
    await callBridge(host, 'touch', { path: path.slice(0, path.lastIndexOf('/')) });
    preparation.note(`The cluster has ${upload.title} already.`);
    return path;
  }
  const { file, size } = await upload.make();
  const text = `Uploading ${upload.title}`;
  preparation.note(`${text} (${formatMemory(Math.ceil(size / 2 ** 20))}) to ${path}.`);
  preparation.progress(text, 0);
  await callBridge(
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
