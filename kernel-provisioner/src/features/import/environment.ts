/**
 * Imports the commands with which a script sets up its software: modules, conda, venvs and
 * variables.
 */
import os from 'node:os';
import path from 'node:path';
import { importers } from '../../plugins';
import type { Draft } from '../../profiles/draft';
import type { Word } from '../../script-parsing/commands';
import { hookCommand, isKnownOnlyAtRunTime, shellWord, type SetupSteps } from './setup-steps';

const MODULES = 'environment.modules';
const CONDA = /^(conda|mamba|micromamba)$/;
/** A job starts in a login shell, and Tether finds `module` by itself. */
const START_FILES =
  /(^|\/)(\.bashrc|\.(bash_)?profile)$|^\/etc\/(profile|bashrc)|[mM]od\w*\/(.*\/)?init\/(ba)?sh$/;
const CONDA_ROOT = /^\.?((ana|mini)?conda|(mini|mamba)forge|mamba)[\d._-]*$/i;
const RESERVED_VARIABLES = [
  /^(MASTER\w*|XDG_RUNTIME_DIR|JUPYTER\w*)$/,
  ...importers.flatMap(({ reservedVariables }) => reservedVariables ?? [])
];

function takeModules(steps: SetupSteps, program: string, given: string[]): boolean {
  const { draft, folder } = steps;
  const words = given.filter(word => !/^(--|-[qf]$)/.test(word));
  const isVerb =
    /^(load|add|try-\w+|unload|rm|del|remove|swap|sw|switch|purge|reset|restore|(un)?use|list|av(ail)?|spider|show)$/;
  const [verb, ...names] = program === 'ml' && !isVerb.test(words[0]) ? ['load', ...words] : words;
  const isQuestion = /^(list|av|spider|show)/.test(verb);
  if (verb && !isQuestion && steps.isModuleLate()) {
    steps.run(
      program,
      ...given.map(word =>
        verb === 'use' && /^[^-]/.test(word) && word !== verb ? folder.resolve(word) : word
      )
    );
    return true;
  }
  const unload = (name: string) =>
    draft.set(
      MODULES,
      draft.list(MODULES).filter(each => !`${each}/`.startsWith(`${name}/`))
    );
  if (/^(load|add|try-\w+)$/.test(verb)) {
    names.forEach(name => (name[0] === '-' ? unload(name.slice(1)) : draft.append(MODULES, name)));
  } else if (/^(unload|rm|del|remove)$/.test(verb)) {
    names.forEach(unload);
  } else if (/^(swap|sw|switch)$/.test(verb) && names.length) {
    unload(names.length > 1 ? names[0] : names[0].split('/')[0]);
    draft.append(MODULES, names.at(-1)!);
  } else if (/^(purge|reset)$/.test(verb)) {
    draft.unset(MODULES);
  } else if (verb === 'use') {
    names
      .filter(name => name !== '-a')
      .forEach(name => draft.append('environment.module_paths', folder.resolve(name)));
  } else {
    return false;
  }
  return true;
}

/** conda takes a name with a slash in it for a path. */
function activateConda(steps: SetupSteps, given: string | undefined, ...command: string[]): void {
  const name = given?.includes('/') ? steps.folder.resolve(given) : given;
  steps.activate('conda', name, [...command, ...(name ? [name] : [])]);
}

/** So that the environment's name means what it did in the script. */
function useConda(draft: Draft, root: string): void {
  const folder = root.replace(/^(~|\$HOME|\$\{HOME\})(?=\/)/, () => os.homedir());
  if (/^\/[^$`]*$/.test(folder)) {
    draft.set('environment.variables.CONDA_EXE', `${folder}/bin/conda`);
  }
}

function takeSource(steps: SetupSteps, given: string, [name, ...rest]: string[]): boolean {
  const { draft, folder } = steps;
  // Bash looks for a bare name on the PATH first, and conda's `activate` is there.
  const file =
    given === 'activate' ? given : folder.resolve(given).replace(/(\/activate)\.(csh|fish)$/, '$1');
  const root = /^(.*)\/(bin\/activate|etc\/profile\.d\/(conda|mamba)\.sh)$/.exec(file)?.[1];
  if (isKnownOnlyAtRunTime(file) && /\/(conda|mamba)\.sh$/.test(file)) {
    // Such as "$(conda info --base)/etc/profile.d/conda.sh".
    steps.addCondaHook();
  } else if ([file, name ?? '', ...rest].some(isKnownOnlyAtRunTime)) {
    return false;
  } else if (/(^|\/)activate$/.test(file) && name) {
    useConda(draft, root ?? '');
    activateConda(steps, name, 'source', file);
  } else if (/(^|\/)(conda|mamba)\.sh$/.test(file)) {
    useConda(draft, root ?? '');
    steps.addCondaHook(`source ${shellWord(file)}`);
  } else if (START_FILES.test(file)) {
    draft.leaveOut(
      `source ${file}`,
      'a job starts in a login shell, which reads the start-up files.'
    );
  } else if (root) {
    const isConda = CONDA_ROOT.test(path.basename(root));
    useConda(draft, isConda ? root : '');
    steps.activate(isConda ? 'conda' : 'venv', root, ['source', file]);
  } else {
    steps.source(...[file, name ?? [], rest].flat());
  }
  return true;
}

/** Imports one variable that a script exports. */
export function readExport(steps: SetupSteps, name: string, { text, isOpen, isMixed }: Word): void {
  const { draft, folder } = steps;
  if (isMixed || (isOpen && isKnownOnlyAtRunTime(text))) {
    draft.leaveOut(
      name,
      'its value is known only when the script runs. Set it in "environment.setup".'
    );
  } else if (importers.some(importer => importer.readVariable?.(draft, name, text, folder))) {
    return;
  } else if (RESERVED_VARIABLES.some(pattern => pattern.test(name))) {
    draft.leaveOut(name, 'Tether starts the kernel and the engine by itself.');
  } else {
    const value =
      name.endsWith('PATH') && !text.includes('${')
        ? text
            .split(':')
            .map(each => each && folder.resolve(each))
            .join(':')
        : text;
    steps.setVariable(
      name,
      value,
      isOpen || (/(^|:)[~$]/.test(value) && value !== text) || text.startsWith('~')
    );
  }
}

/** Imports a command if it is one that sets up software, and returns whether it was. */
export function readSetupCommand(steps: SetupSteps, words: Word[]): boolean {
  const [first, ...rest] = words.map(({ text }) => text);
  const program = path.basename(first);
  if (program === 'module' || program === 'ml') {
    const known = words.slice(1).filter(({ isOpen }) => !isOpen || rest[0] === 'use');
    const texts = known.map(({ text }) => text);
    const isWhole = known.length === rest.length;
    return (isWhole || texts.length > 1) && takeModules(steps, program, texts) && isWhole;
  }
  if (first === 'source' || first === '.') {
    return rest.length > 0 && takeSource(steps, rest[0], rest.slice(1));
  }
  if (CONDA.test(program) && /^(de)?activate$/.test(rest[0])) {
    const name = rest.slice(1).find(word => !word.startsWith('-')) ?? 'base';
    if (isKnownOnlyAtRunTime(name)) {
      return false;
    }
    const tool = program === 'mamba' ? 'conda' : program;
    const stack = rest.filter(word => word === '--stack');
    activateConda(steps, rest[0] === 'activate' ? name : undefined, tool, rest[0], ...stack);
    return true;
  }
  const hook =
    program === 'eval' &&
    /^\$\( *["']?(\S*?)(?:\/bin\/)?(conda|\w*mamba)["']? +.?shell/.exec(rest[0]);
  if (hook && hook[2] === 'conda' && hook[1]) {
    useConda(steps.draft, hook[1]);
    steps.addCondaHook(`source ${shellWord(`${hook[1]}/etc/profile.d/conda.sh`)}`);
  } else if (hook) {
    const tool = hook[1] && !isKnownOnlyAtRunTime(hook[1]) ? `${hook[1]}/bin/${hook[2]}` : hook[2];
    steps.addCondaHook(`eval "$(${hookCommand(tool)})"`);
  } else if (CONDA.test(program) && rest[0] === 'run') {
    const name = /(?:^|\0)(?:-[np]|--name|--prefix)[\0=]([^\0]+)/.exec(rest.join('\0'))?.[1];
    activateConda(steps, name ?? 'base', program === 'mamba' ? 'conda' : program, 'activate');
  }
  return Boolean(hook);
}
