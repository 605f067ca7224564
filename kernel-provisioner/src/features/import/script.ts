/**
 * Imports the commands of a script: the software that it sets up, and the engine that it starts.
 */
import path from 'node:path';
import { importers, submitFolderVariables } from '../../plugins';
import type { Draft } from '../../profiles/draft';
import { readCommands, UnclosedQuote, type Command } from '../../script-parsing/commands';
import type { WorkingFolder } from '../../script-parsing/working-folder';
import { readExport, readSetupCommand } from './environment';
import { SetupSteps } from './setup-steps';
import { imageIndex } from './container';
import { readWrappers } from './wrappers';

/** What these are given is not a program. */
const INERT =
  /^(echo|printf|which|type|command|ls|cat|grep|mkdir|rm|cp|mv|cd|pip3?|set|date|hostname|sleep|wait|exit|pwd|test|\[\[?|for|case)$/;
const INTERPRETER = /^(python[\d.]*|Rscript|jupyter.*)$/;
/** These come with a Python environment, so that their folder has its interpreter. */
const PYTHON_PROGRAM = /^(i?python[\d.]*|jupyter.*|dask.*|papermill|torchrun)$/;
const TEARDOWN =
  /^((module|ml) (--\S+ )*(purge|reset|unload|rm|del)\b|(conda|\w*mamba|source) deactivate)/;
const MOST_NAMED = 200;

/** A program that is named by its path chooses the environment, whichever is active. */
function takeInterpreter(steps: SetupSteps, program: string): void {
  const { draft, folder } = steps;
  const [place, name] = [path.dirname(program), path.basename(program)];
  if (
    name === program &&
    PYTHON_PROGRAM.test(name) &&
    steps.namedPython === draft.get('environment.python')
  ) {
    // The script's last program is taken for its work, and an earlier one for a helper.
    draft.unset('environment.python');
  } else if (PYTHON_PROGRAM.test(name) && /(^|\/)bin$/.test(place) && !/\$\(|`/.test(place)) {
    const python = name.startsWith('python') ? name : 'python';
    const isSystems = /^(\/usr(\/local)?)?\/bin$/.test(place) && python !== name;
    steps.namedPython = isSystems ? undefined : folder.resolve(`${place}/${python}`);
    draft.set('environment.python', steps.namedPython);
  }
}

/** The program may come after `srun`, `time` and the like. Gives how many words come before an engine's. */
function takeProgram(steps: SetupSteps, { words }: Command): number | undefined {
  const { draft } = steps;
  const names = words.map(({ text }) => path.basename(text));
  const importerOf = (name: string) => importers.find(({ programs }) => programs?.test(name));
  const isProgram = (name: string) =>
    importerOf(name) ?? [INERT, INTERPRETER, PYTHON_PROGRAM].some(kind => kind.test(name));
  const image = imageIndex(words.map(({ text }) => text));
  const runtime = names.findIndex(name => /^(apptainer|singularity)$/.test(name));
  const at = names.findIndex(
    (name, index) => (index < runtime || index > image) && isProgram(name)
  );
  const [name = '', rest] = [names[at], words.slice(at + 1)];
  const before = at < 0 ? words : words.slice(0, at);
  const isContained = readWrappers(steps, rest[0]?.text === '-m' ? words.slice(0, at + 3) : before);
  // In a container that was left out, that path is the container's.
  const isElsewhere =
    !isContained && before.some(({ text }) => /container|apptainer|singularity|shifter/.test(text));
  if (at >= 0 && !isElsewhere) {
    takeInterpreter(steps, words[at].text);
  }
  const isRead = importerOf(name)?.readCommand?.(draft, name, rest, steps.folder);
  // The container is in the profile, and a note names what ran in it.
  return isContained ? 0 : isRead ? at : undefined;
}

/** Gives whether all of it was carried over, or has been named as left out. */
function takeCommand(steps: SetupSteps, command: Command): boolean {
  const { words, exports, line, isNested } = command;
  const [program, ...rest] = words.map(({ text }) => text);
  if (program === 'popd') {
    steps.pushed.pop()?.();
  } else if (program === 'cd' || program === 'pushd') {
    steps.pushed.push(...(program === 'pushd' ? [steps.folder.mark()] : []));
    steps.folder.enter(rest.find(word => !/^-./.test(word)));
    steps.draft.leaveOut(
      `${program} (line ${line})`,
      "a kernel runs in its notebook's folder. Paths of software now start where this leads. Check any other relative path."
    );
    return true;
  }
  const before = !words.length || readSetupCommand(steps, words) ? 0 : takeProgram(steps, command);
  const isPython = words.some(({ text }) => PYTHON_PROGRAM.test(path.basename(text)));
  if (before !== undefined || isPython) {
    exports.forEach((value, name) => readExport(steps, name, value));
  }
  if (before !== undefined && isNested) {
    steps.draft.notes.add(
      `Line ${line} is in a condition or a loop, and was read as if it always ran.`
    );
  }
  return before === 0;
}

function nameSkipped(draft: Draft, skipped: Map<string, Set<number>>): void {
  const list = [...skipped].map(
    ([program, lines]) =>
      `${program.slice(0, 40)} (${lines.size > 1 ? 'lines' : 'line'} ${[...lines].slice(0, MOST_NAMED).join(', ')})`
  );
  const more = list.length > MOST_NAMED ? ` and ${list.length - MOST_NAMED} more` : '';
  if (list.length) {
    draft.leaveOut(
      list.slice(0, MOST_NAMED).join(', ') + more,
      'if the kernel needs a command, put it in "environment.setup".'
    );
  }
}

/**
 * Reads a script's commands into the draft. `known` has the variables that the scheduler would
 * set.
 */
export function readScript(
  draft: Draft,
  script: string,
  folder: WorkingFolder,
  known: Record<string, string> = {}
): void {
  const steps = new SetupSteps(draft, folder);
  const skipped = new Map<string, Set<number>>();
  const skip = ({ words, line }: Command) => {
    const program = path.basename(words[0]?.text ?? 'export');
    skipped.set(program, (skipped.get(program) ?? new Set<number>()).add(line));
  };
  const take = (command: Command) =>
    (!command.isFallback && takeCommand(steps, command)) || skip(command);
  const submitFolders = Object.fromEntries(
    submitFolderVariables.map(name => [name, folder.ownPath])
  );
  const subshells: (() => void)[] = [];
  // What is undone after a program counts only if the script then sets up another.
  let teardown: Command[] | undefined;
  try {
    for (const command of readCommands(script, { ...submitFolders, ...known }, folder)) {
      subshells.splice(command.subshells).at(0)?.();
      while (subshells.length < command.subshells) {
        subshells.push(folder.mark());
      }
      const words = command.words.map(({ text }) => path.basename(text));
      if (teardown && TEARDOWN.test(words.join(' '))) {
        teardown.push(command);
        continue;
      }
      if (/^(module|ml|conda|\w*mamba|source|\.)$/.test(words[0] ?? '')) {
        teardown?.splice(0).forEach(take);
      } else if (words.length && !INERT.test(words[0])) {
        teardown ??= [];
      }
      take(command);
    }
  } catch (error) {
    if (!(error instanceof UnclosedQuote)) {
      throw error;
    }
    draft.leaveOut('the rest of the script', error.message);
  }
  teardown?.forEach(skip);
  nameSkipped(draft, skipped);
  if (!draft.get('engine')) {
    const modules = [
      ...draft.list('environment.modules'),
      ...draft.list('environment.setup').filter(line => /^(module|ml) /.test(line))
    ];
    importers.forEach(importer => importer.readModules?.(draft, modules));
  }
}
