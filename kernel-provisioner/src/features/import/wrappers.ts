/** What stands before a program on its line, such as `srun`, a container or `uv run`. */
import path from 'node:path';
import type { Word } from '../../script-parsing/commands';
import { readContainer } from './container';
import type { SetupSteps } from './setup-steps';

const CONTAINER_TOOLS =
  /^(apptainer|singularity|shifter|podman(-hpc)?|docker|enroot|ch-run|sarus)$/;
const NO_CONTAINER =
  'the kernel would run outside that container. Make an Apptainer image of it, and name that in "environment.container".';

function takeUv(
  { draft, folder }: SetupSteps,
  words: string[],
  activate: (venv: string) => void
): void {
  const named = /(?:^|\0)--(?:project|directory)[\0=]([^\0]+)/.exec(words.join('\0'))?.[1];
  const chosen =
    draft.get('environment.variables.UV_PROJECT_ENVIRONMENT') ??
    (draft.list('environment.setup').some(line => line.includes('UV_PROJECT_ENVIRONMENT='))
      ? '$UV_PROJECT_ENVIRONMENT'
      : undefined);
  const venv = folder.resolve(chosen ?? path.join(named ?? '.', '.venv'));
  activate(venv);
  draft.leaveOut(
    'uv run',
    `the kernel uses ${venv} as it is. Run "uv add ipykernel" in that project.`
  );
}

/**
 * Imports `uv run` and Apptainer, and notes each other wrapper that chooses the software but cannot be carried
 * over. Returns whether a container was imported.
 */
export function readWrappers(steps: SetupSteps, given: Word[]): boolean {
  const { draft } = steps;
  const words = given.map(({ text }) => text);
  const names = words.map(word => path.basename(word));
  const containers = words.flatMap((word, index) =>
    /^--container\b/.test(word) && names.slice(0, index).includes('srun')
      ? [
          word,
          /=/.test(word) || words[index + 1]?.startsWith('-')
            ? []
            : words.slice(index + 1, index + 2)
        ].flat()
      : []
  );
  if (containers.length) {
    draft.leaveOut(`srun's ${containers.join(' ')}`, NO_CONTAINER);
  }
  const tool = names.findIndex(name => CONTAINER_TOOLS.test(name));
  const isTaken =
    /^(apptainer|singularity)$/.test(names[tool]) && readContainer(steps, words.slice(tool + 1));
  if (tool >= 0 && !isTaken) {
    draft.leaveOut(words.slice(tool).join(' ').slice(0, 300), NO_CONTAINER);
  }
  if (
    /(^| )(virtualenv|-m venv|uv venv|(conda|mamba|micromamba)( env)? create) /.test(
      `${names.join(' ')} `
    )
  ) {
    draft.notes.add(
      'The script makes an environment, and a kernel does not. Make it once where it lasts, and name it in "environment".'
    );
  }
  const runner = names.findIndex(
    (name, index) => /^(uv|pixi|poetry|pipenv|pdm|hatch)$/.test(name) && words[index + 1] === 'run'
  );
  if (names[runner] === 'uv') {
    takeUv(steps, words, venv => steps.activate('venv', venv, ['source', `${venv}/bin/activate`]));
  } else if (runner >= 0) {
    draft.leaveOut(
      `${names[runner]} run`,
      'name the Python of that project in "environment.python".'
    );
  }
  return isTaken;
}
