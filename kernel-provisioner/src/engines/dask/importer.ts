import type { Importer, ProfileDraft } from '../../model/importer';
import type { Word } from '../../script-parsing/commands';

/**
 * Parses a size into MiB as `dask.utils.parse_bytes` does: G and GB are decimal, and a bare number
 * is bytes.
 */
export function daskSize(text: string): number | undefined {
  const [, amount, unit = '', binary] =
    /^([\d.]+(?:e\+?\d+)?)(?:([kmgtp])(i)?)?b?$/.exec(text.replaceAll(' ', '').toLowerCase()) ?? [];
  const bytes = Number(amount) * (binary ? 1024 : 1000) ** (unit ? 'kmgtp'.indexOf(unit) + 1 : 0);
  return Math.floor(bytes / 2 ** 20) || undefined;
}

/** The arguments of `dask worker`, or of its kin. */
function readWorkerArguments(draft: ProfileDraft, words: Word[]): void {
  const line = words.map(({ text }) => text).join('\0');
  const option = (name: string) => new RegExp(`(?:^|\0)--${name}[\0=]([^\0]+)`).exec(line)?.[1];
  draft.set('engine', 'dask');
  draft.set('workers.cores', Number(option('nthreads')) || undefined);
  draft.set('workers.memory', daskSize(option('memory-limit') ?? ''));
  draft.set('interface', option('interface'));
  draft.set('scratch', option('local-directory'));
  const others = words
    .map(({ text }) => /^--[\w-]+/.exec(text)?.[0] ?? '')
    .filter(name => name && !/^--(nthreads|memory-limit|interface|local-directory)$/.test(name));
  if (others.length) {
    draft.leaveOut(
      `Dask's ${others.join(', ')}`,
      'Tether starts the workers. Their number is "workers.count", and other settings go in "dask.config".'
    );
  }
}

/** Imports the Dask commands and variables of a job script. */
export const daskImporter: Importer = {
  programs: /^dask(-(scheduler|worker|mpi|cuda-worker))?$/,
  reservedVariables: /^DASK_SCHEDULER\w*$/,

  readCommand(draft, program, args) {
    const startsCluster = program !== 'dask' || /^(scheduler|worker|cuda)$/.test(args[0]?.text);
    if (startsCluster) {
      readWorkerArguments(draft, args);
    }
    return startsCluster;
  },

  readVariable(draft, name, value, folder) {
    if (name !== 'DASK_TEMPORARY_DIRECTORY') {
      return false;
    }
    draft.set('scratch', folder.resolve(value.split(',')[0]));
    return true;
  }
};
