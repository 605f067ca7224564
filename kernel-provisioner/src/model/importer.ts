/** How plug-ins take part in `jupyter tether import`, which makes a profile from a user's file. */
import type { Queue } from '../../../protocol/launch-views';
import type { Word } from '../script-parsing/commands';
import type { WorkingFolder } from '../script-parsing/working-folder';

/** The profile being written. Keys are dotted paths, times are in seconds, and memory is in MiB. */
export interface ProfileDraft {
  /** Sentences that the user is shown when the import ends. */
  readonly notes: Set<string>;
  get<T = string>(key: string): T | undefined;
  /** An undefined value changes nothing. The comment is written beside the value. */
  set(key: string, value: unknown, comment?: string): void;
  unset(key: string): void;
  /** The items of a key that holds a list, or none if it is unset. */
  list(key: string): string[];
  /** Adds an item to a list, unless the list has it. */
  append(key: string, item: string): void;
  /** Adds a note that a part of the file was not carried over, and why. */
  leaveOut(what: string, why: string): void;
}

/** Reads a scheduler's directives, such as `#SBATCH` lines, from a job script. */
export interface DirectiveReader {
  /** What the directives are called in a message. */
  name: string;
  /** Matches a script that has such directives. */
  pattern: RegExp;
  /**
   * Called before the script's commands are read. Returns the variables that the scheduler would
   * set in the job, since the commands may use them.
   */
  read(
    draft: ProfileDraft,
    script: string,
    folder: WorkingFolder,
    listQueues: () => Promise<Queue[]>
  ): Record<string, string> | Promise<Record<string, string>>;
}

/** What a reader of a settings file may ask of the import. */
export interface SettingsContext {
  /** Finds the schedulers that answer on this host. It is slow, so ask only to choose among several. */
  availableSchedulers(): Promise<string[]>;
  /** Reads shell commands that the file holds into the same draft. */
  readScript(script: string): void;
}

/** Reads a tool's own settings file, such as spark-defaults.conf. */
export interface SettingsReader {
  /** Whether the file may quote a scheduler's directives, which then do not make it a job script. */
  mayQuoteDirectives?: boolean;
  matches(text: string): boolean;
  read(draft: ProfileDraft, text: string, context: SettingsContext): void | Promise<void>;
}

/** Reads what a user's file says about one tool. Every member is optional. */
export interface Importer {
  settingsFile?: SettingsReader;
  /** Matches the names of the tool's programs in a script. */
  programs?: RegExp;
  /** Called for each command that runs one of `programs`. Returns whether it was understood. */
  readCommand?(draft: ProfileDraft, program: string, args: Word[], folder: WorkingFolder): boolean;
  /** Called for each variable that a script exports. Returns whether it went to a key of its own. */
  readVariable?(draft: ProfileDraft, name: string, value: string, folder: WorkingFolder): boolean;
  /** Matches the tool's variables that Tether sets itself, which are therefore left out. */
  reservedVariables?: RegExp;
  /** Called after a script that started no engine, with the modules that it loads. */
  readModules?(draft: ProfileDraft, modules: string[]): void;
  /** Called last, when the whole file has been read and the scheduler is known. */
  finish?(draft: ProfileDraft, folder: WorkingFolder): void;
}
