/**
 * Keeps a script's steps in their order. A profile applies its keys in a fixed one, with `setup` last.
 * So a step goes to its own key only while no earlier step that it may depend on has gone to a later one.
 */
import type { Draft } from '../../profiles/draft';
import type { WorkingFolder } from '../../script-parsing/working-folder';
import { quote } from '../../util/shell';

const SETUP = 'environment.setup';
/** These change what `module` and `conda` find. */
const SEARCH_VARIABLES = /^(PATH|MODULE\w+|LMOD_\w+|CONDA\w+|MAMBA\w+)$/;

/** `$NAME`, or `${NAME}` with a default or a pattern that holds no command. */
const EXPANSION =
  /(^~(?=\/|$)|\$[A-Za-z_]\w*|\$\{\w+(?:(?::?[-+]|[%#]{1,2})(?:[\w/.:*~-]|\$\w)*)?\})/;

/** Quotes text as one shell word, in which variables expand and all else stays text. */
export function shellWord(text: string): string {
  const parts = text.split(EXPANSION);
  if (text && parts.every((part, index) => index % 2 || /^[\w/.:,=@+-]*$/.test(part))) {
    return text;
  }
  const quoted = parts.map((part, index) =>
    index % 2 ? `"${part === '~' ? '$HOME' : part}"` : part && quote(part)
  );
  return quoted.join('') || "''";
}

/** Whether a word holds what only a run of the script would give, such as a command's output or `$1`. */
export const isKnownOnlyAtRunTime = (text: string): boolean =>
  text.split(EXPANSION).some((part, index) => index % 2 === 0 && /[$`]/.test(part));

/** Puts each setup step of a script into its own key of the draft, or into `environment.setup`. */
export class SetupSteps {
  /** The interpreter that a program's own path has named. */
  namedPython: string | undefined;
  /** The ways back for `popd`. */
  readonly pushed: (() => void)[] = [];
  /** `setup` has a line that may change anything, or else one that changes what is found. */
  private hasSourced = false;
  private hasChangedSearch = false;
  private hasActivated = false;
  private readonly setInSetup = new Set<string>();
  /** The lines that make `conda activate` work. The key `conda` does without them. */
  private condaHooks: string[] | undefined = [];

  constructor(
    readonly draft: Draft,
    readonly folder: WorkingFolder
  ) {}

  /** Whether a module command must go to `setup`. */
  isModuleLate(): boolean {
    return this.hasSourced || this.hasChangedSearch || this.hasActivated;
  }

  run(...words: string[]): void {
    this.append(words.map(shellWord).join(' '));
    this.hasChangedSearch = true;
  }

  source(...words: string[]): void {
    this.run('source', ...words);
    this.hasSourced = true;
  }

  /** With no line, the tool is on the PATH. */
  addCondaHook(line = `eval "$(${hookCommand('conda')})"`): void {
    this.condaHooks?.push(line);
  }

  setVariable(name: string, text: string, mustExpand: boolean): void {
    const isSearchLate = name.endsWith('PATH') && this.draft.get('environment.modules');
    const isLate = this.hasSourced || this.setInSetup.has(name) || isSearchLate;
    if (mustExpand || isLate || (name.endsWith('PATH') && this.hasActivated)) {
      this.append(`export ${name}=${mustExpand ? shellWord(text) : literalWord(text)}`);
      this.setInSetup.add(name);
      this.hasChangedSearch ||= SEARCH_VARIABLES.test(name);
    } else {
      this.draft.set(`environment.variables.${name}`, text);
    }
  }

  /** With no name, it deactivates. `written` is the script's own command for it. */
  activate(kind: 'conda' | 'venv', name: string | undefined, written: string[]): void {
    const needsSetup = [...this.setInSetup].some(each =>
      new RegExp(`\\$\\{?${each}\\b`).test(name ?? '')
    );
    // A key expands plain variables only.
    const isPlain = !/\$\{\w+[^\w}]/.test(name ?? '') && !written.includes('--stack');
    this.hasActivated = name !== undefined;
    if (!this.hasSourced && !this.hasChangedSearch && !needsSetup && isPlain) {
      this.draft.unset('environment.conda');
      this.draft.unset('environment.venv');
      this.draft.set(`environment.${kind}`, name);
      return;
    }
    if (written[0] !== 'source' && this.condaHooks) {
      const own = this.hasSourced ? [] : [`eval "$(${hookCommand(written[0])})"`];
      (this.condaHooks.length ? this.condaHooks : own).forEach(line => this.append(line));
      this.condaHooks = undefined;
    }
    this.run(...written);
  }

  private append(line: string): void {
    this.draft.set(SETUP, [...this.draft.list(SETUP), line]);
  }
}

const literalWord = (text: string) => (/^[\w/.:,=@+-]+$/.test(text) ? text : quote(text));

/** The command that prints the shell hook of conda or mamba. */
export const hookCommand = (tool: string): string =>
  `${shellWord(tool)} ${tool.endsWith('mamba') ? 'shell hook --shell bash' : 'shell.bash hook'}`;
