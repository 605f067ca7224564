import path from 'node:path';
import { errorTextOf } from '../../hosts/commands';
import { FailureError, lastErrorLine } from '../../model/failure';
import type { Host } from '../../model/host';
import type { ArchiveCache, JupyterPython, Preparation } from '../../model/shipment';
import { digestOf, listFiles, sha256, stampOf, type ListedFile } from './digest';
import type { FoundPython } from './locate';

/** Raise it when the packer makes something else of the same files. */
const RECIPE = 1;
const PACK_MS = 2 * 3600_000;

/** What packing needs: the host to run on, the cache of archives, and where to report progress. */
export interface PackingContext {
  host: Host;
  cache: ArchiveCache;
  preparation: Preparation;
}

/** The digest of a folder's content. It is read again only if a size or a time has changed. */
export async function cachedDigestOf(
  folder: string,
  files: ListedFile[],
  what: string,
  { cache, preparation }: PackingContext
): Promise<string> {
  const text = `Reading ${what}`;
  return cache.recall(`content of ${folder}`, stampOf(files), () =>
    digestOf(folder, files, {
      signal: preparation.signal,
      onShare: share => preparation.progress(text, share)
    })
  );
}

/** Turns what a packing tool printed as it failed into an error for the user. */
export function packingFailure(what: string, errorText: string): FailureError {
  return /No space left|quota exceeded/i.test(errorText)
    ? new FailureError(
        'disk-full',
        `There is no room to pack ${what}. Free some under \`jupyter --data-dir\`.`
      )
    : new FailureError(
        'bad-archive',
        `Tether could not pack ${what}: ${lastErrorLine(errorText)} Mend that, or name an archive in environment.ship.`
      );
}

/**
 * Packs an environment, unless the cache has it unchanged, and returns the archive's path. The
 * tools run in Jupyter's Python.
 */
export async function pack(
  python: FoundPython,
  packer: JupyterPython,
  packing: PackingContext
): Promise<string> {
  const { host, cache, preparation } = packing;
  const { prefix, kind, executable, base } = python;
  preparation.progress('Reading the environment');
  const content = await cachedDigestOf(prefix, await listFiles(prefix), 'the environment', packing);
  let packed = false;
  const file = await cache.obtain(
    sha256(JSON.stringify([RECIPE, content, base])),
    'environment.tar.gz',
    async draft => {
      preparation.note(`Packing ${prefix} with ${kind}-pack.`);
      preparation.progress('Packing the environment');
      const result = await host.run(
        [packer.executable, '-m', 'jupyterlab_tether.pack', kind, prefix, executable, draft],
        {
          env: { ...packer.variables, TMPDIR: path.dirname(draft) },
          timeoutMs: PACK_MS,
          signal: preparation.signal,
          onOutput(text) {
            const percent = [...text.matchAll(/(\d+)% Completed/g)].at(-1)?.[1];
            preparation.progress('Packing the environment', percent ? Number(percent) / 100 : 0);
          }
        }
      );
      if (result.code !== 0) {
        preparation.signal.throwIfAborted();
        preparation.note(errorTextOf(`${kind}-pack`, result));
        throw packingFailure(prefix, errorTextOf(`${kind}-pack`, result));
      }
      for (const [, warning] of result.stderr.matchAll(/^warning: (.+)$/gm)) {
        preparation.note(warning);
      }
      packed = true;
    }
  );
  if (!packed) {
    preparation.note(`${prefix} has not changed since it was packed.`);
  }
  return file;
}
