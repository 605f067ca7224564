/** Imports `apptainer exec` and `singularity exec`. */
import type { SetupSteps } from './setup-steps';
import { isKnownOnlyAtRunTime } from './setup-steps';

const VALUED =
  /^(-[BHoSW]|--(bind|mount|env|env-file|home|overlay|scratch|workdir|pwd|cwd|app|no-mount|hostname|network|dns|security|fusemount|add-caps|drop-caps))$/;
/** Tether passes in the job's GPUs, and starts in the notebook's folder. */
const SET_BY_TETHER = /^--(nv|rocm|pwd|cwd)$/;

/** Where the image is in a command, or -1. Its name, such as `dask.sif`, must not be taken for a program. */
export function imageIndex(words: string[]): number {
  const runtime = words.findIndex(word => /(^|\/)(apptainer|singularity)$/.test(word));
  const nextPlain = (after: number) =>
    words.findIndex(
      (word, at) => at > after && !word.startsWith('-') && !VALUED.test(words[at - 1])
    );
  return runtime < 0 || nextPlain(runtime) < 0 ? -1 : nextPlain(nextPlain(runtime));
}

/** Takes the words after the runtime's name, up to the program. Returns whether they named an image. */
export function readContainer({ draft, folder }: SetupSteps, given: string[]): boolean {
  const verb = given.findIndex(word => !word.startsWith('-'));
  const words = given.slice(verb + 1);
  const [mounts, options]: string[][] = [[], []];
  while (words[0]?.startsWith('-')) {
    const [name, joined] = words.shift()!.split(/=(.*)/s);
    const value = joined ?? (VALUED.test(name) ? words.shift() : undefined);
    if (/^(-B|--bind)$/.test(name)) {
      mounts.push(
        ...(value ?? '')
          .split(',')
          .map(mount => mount.replace(/^[^:]+/, source => folder.resolve(source)))
      );
    } else if (!SET_BY_TETHER.test(name)) {
      const isFile = /^(-o|--overlay|--env-file)$/.test(name);
      options.push(
        value === undefined ? name : `${name} ${isFile ? folder.resolve(value) : value}`
      );
    }
  }
  const [image] = words;
  if (
    !/^(exec|run|shell)$/.test(given[verb]) ||
    !image ||
    [image, ...mounts, ...options].some(isKnownOnlyAtRunTime)
  ) {
    return false;
  }
  const resolved = image.includes('://') ? image : folder.resolve(image);
  draft.set('environment.container.image', resolved);
  draft.set('environment.container.mounts', mounts);
  draft.set('environment.container.options', options);
  for (const key of ['conda', 'venv'].filter(each => draft.get(`environment.${each}`))) {
    draft.leaveOut(
      `the environment ${draft.get(`environment.${key}`)}`,
      "the kernel uses the image's Python."
    );
    draft.unset(`environment.${key}`);
  }
  draft.notes.add(
    'The kernel runs the image\'s Python, and not what the script runs in it. Name another Python with "environment.python".'
  );
  return true;
}
