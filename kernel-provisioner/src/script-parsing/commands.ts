/** Splits a shell script into commands, and fills in the variables that it sets. It runs nothing. */

/** One word of a command, after quotes and known variables have been resolved. */
export interface Word {
  text: string;
  /** It still holds a `$NAME` or a command, whose value only a run would give. */
  isOpen: boolean;
  /** It is open, and also holds a `$` that is mere text. */
  isMixed?: boolean;
  /** It is a folder that Tether has filled in, whose spaces the script's author did not reckon with. */
  isWhole?: boolean;
}

/** One simple command of a script. */
export interface Command {
  line: number;
  /** The program and its arguments, without leading assignments and keywords such as `then`. */
  words: Word[];
  /** The variables that it exports, or sets for its own program. */
  exports: Map<string, Word>;
  /** It is inside an `if`, a `case` or a loop, or follows a test. */
  isNested: boolean;
  /** It runs only if the command before it fails. */
  isFallback: boolean;
  /** How many subshells it is inside. */
  subshells: number;
}

/** The folder that the script is in at present, and the one that holds it. */
export interface Folders {
  readonly path: string;
  readonly ownPath: string;
}

/** Thrown where a script has a quote that is never closed. */
export class UnclosedQuote extends Error {}

const KEYWORDS = /^(if|then|elif|else|fi|while|until|do|done|esac|[{}!])$/;
const DECLARERS = /^(export|readonly|declare|typeset|local)$/;
/** With spaces after it a backslash does not continue a line, but that is never meant. */
const CONTINUATION = /\\[ \t]*(\n|$)/y;
/** A job has these from the start, so that an assignment needs no `export`. */
const INHERITED = /^(PATH|LD_LIBRARY_PATH|MODULEPATH)$/;
/** A site is likely to set these, so that a script's default for one says little. */
const SITES = /PATH$|SCRATCH|TMP|WORK|^(HOME|USER|SLURM_\w+)$/;
const FUNCTION = /(?:function\s+([\w-]+)(?:\s*\(\))?|([\w-]+)\s*\(\))\s*\{/y;
const PRESENT_FOLDER = /^(\$PWD|\$\{PWD\}|\$\(pwd\)|`pwd`)$/;
const OWN_FOLDER = /^\$\((?!.*\.\.).*dirname\b.*\$(0|\{0\}|\{?BASH_SOURCE)/;
const MOST_CHARACTERS = 100_000;

class Reader {
  private at = 0;
  private counted = { upTo: 0, line: 1 };
  private depth = 0;
  private heredocs: string[] = [];
  private readonly exported = new Set<string>();
  private exportsAll = false;
  private subshells = 0;
  /** The operator before the next command, and whether the command before that was a test. */
  private joint = { operator: '', followsTest: false };
  /** Those that have not been called yet. `braces` are those still open in the one being read. */
  private readonly functions = new Map<string, Command[]>();
  private defining: { body: Command[]; braces: number } | undefined;

  constructor(
    private readonly script: string,
    private readonly variables: Map<string, Word[]>,
    private readonly folder: Folders
  ) {}

  *commands(): Generator<Command> {
    while (this.at < this.script.length) {
      this.skipBlanks();
      const name = !this.defining && this.take(FUNCTION)?.match(/(?:function\s+)?([\w-]+)/)?.[1];
      if (name) {
        this.defining = { body: [], braces: 1 };
        this.functions.set(name, this.defining.body);
      }
      const body = this.defining?.body;
      const command = this.command();
      if (command.words.length || command.exports.size) {
        yield* body ? (body.push(command), []) : this.expand(command);
      }
    }
    for (const [name, [first]] of this.functions) {
      if (first) {
        yield { ...first, words: [{ text: `${name}()`, isOpen: false }], exports: new Map() };
      }
    }
  }

  /** The first call of a function stands for its commands. */
  private *expand(command: Command): Generator<Command> {
    const name = command.words[0]?.text;
    const body = this.functions.get(name);
    this.functions.delete(name);
    for (const each of body ?? [command]) {
      yield* body ? this.expand(each) : [each];
    }
  }

  private take(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.at;
    const found = pattern.exec(this.script)?.[0];
    this.at += found?.length ?? 0;
    return found;
  }

  private get line(): number {
    const line =
      this.counted.line + this.script.slice(this.counted.upTo, this.at).split('\n').length - 1;
    this.counted = { upTo: this.at, line };
    return line;
  }

  private skipBlanks(): void {
    while (this.take(/[^\S\n]+|#.*/y) ?? this.take(CONTINUATION)) {
      continue;
    }
  }

  private command(): Command {
    const { line, subshells } = this;
    const { operator, followsTest } = this.joint;
    const words: Word[] = [];
    const assigned = new Map<string, Word[]>();
    for (this.skipBlanks(); this.at < this.script.length; this.skipBlanks()) {
      const redirection = this.take(/(\d*|&)(<<<|<<-?|[<>]&|>>|[<>]\|?)[ \t]*/y);
      if (redirection) {
        const [target] = this.word(false);
        this.heredocs.push(...(/(?<!<)<<(?!<)/.test(redirection) && target ? [target.text] : []));
        continue;
      }
      const end = this.take(/&&|\|\||[\n;&|()]/y);
      if (end) {
        this.subshells = Math.max(0, subshells + (end === '(' ? 1 : end === ')' ? -1 : 0));
        this.joint = {
          operator: end,
          followsTest: /^(test|\[\[?|command|type|which)$/.test(words[0]?.text ?? '')
        };
        this.skipHeredocs(end);
        break;
      }
      const mayAssign = !words.length || DECLARERS.test(words[0].text);
      const name = mayAssign ? this.take(/[A-Za-z_]\w*\+?=/y) : undefined;
      if (name) {
        assigned.set(name.replace(/\+?=/, ''), this.value(name));
      } else {
        words.push(...this.word(true));
      }
      if (words.length === 1 && !assigned.size) {
        this.depth += /^(if|case|do)$/.test(words[0].text) ? 1 : 0;
        this.depth -= /^(fi|esac|done)$/.test(words[0].text) ? 1 : 0;
        this.countBrace(words[0].text);
        words.length = KEYWORDS.test(words[0].text) ? 0 : 1;
      }
    }
    const isGuarded = followsTest && (operator === '&&' || operator === '||');
    const isFallback = operator === '||' && !followsTest;
    return {
      line,
      subshells,
      isFallback,
      isNested: this.depth > 0 || isGuarded,
      ...this.assign(words, assigned)
    };
  }

  private countBrace(word: string): void {
    if (this.defining) {
      this.defining.braces += word === '{' ? 1 : word === '}' ? -1 : 0;
      this.defining = this.defining.braces ? this.defining : undefined;
    }
  }

  private assign(words: Word[], assigned: Map<string, Word[]>): Pick<Command, 'words' | 'exports'> {
    const declarer = DECLARERS.exec(words[0]?.text ?? '')?.[0];
    if (declarer || !words.length) {
      assigned.forEach((value, name) => this.variables.set(name, value));
    }
    for (const { text } of declarer ? words.slice(1) : []) {
      assigned.set(text, this.variables.get(text) ?? []);
    }
    const flags = words.map(({ text }) => text).join(' ');
    if (/^set (.* )?([-+]\w*a|[-+]o allexport)/.test(flags)) {
      this.exportsAll = !flags.includes('+');
    }
    const isExported =
      this.exportsAll || (declarer ? /^export| -\w*x/.test(flags) : words.length > 0);
    const exports = [...assigned].filter(
      ([name, value]) =>
        (isExported || this.exported.has(name) || INHERITED.test(name)) && value.length === 1
    );
    exports.forEach(([name]) => declarer && this.exported.add(name));
    return {
      words: declarer ? [] : words,
      exports: new Map(exports.map(([name, [value]]) => [name, value]))
    };
  }

  private value(assignment: string): Word[] {
    const before = (assignment.endsWith('+=') && this.variables.get(assignment.slice(0, -2))) || [];
    if (!this.take(/\(/y)) {
      return [joined([...before, ...this.word(false)], '')];
    }
    const items = [...before];
    while (this.at < this.script.length && !this.take(/\)/y)) {
      items.push(...(this.take(/[\s;&|(<>]+|#.*/y) ? [] : this.word(true)));
    }
    return items;
  }

  private skipHeredocs(end: string): void {
    for (const last of end === '\n' ? this.heredocs.splice(0) : []) {
      while (this.at < this.script.length && this.take(/.*\n?/y)?.trim() !== last) {
        continue;
      }
    }
  }

  /** One word of the script, which a variable can make several, or none. */
  private word(splits: boolean): Word[] {
    const fields: Word[][] = [[]];
    const add = (text: string) => fields.at(-1)!.push({ text, isOpen: false });
    const addEach = (parts: Word[]) =>
      parts.forEach((part, index) => (index ? fields.push([part]) : fields.at(-1)!.push(part)));
    for (let isQuoted = false; ;) {
      const next = this.script[this.at] as string | undefined;
      if (next === undefined && isQuoted) {
        throw new UnclosedQuote(`A quote on line ${this.counted.line} is never closed.`);
      } else if (next === undefined || (!isQuoted && /[\s;&|()<>]/.test(next))) {
        return fields.filter(parts => parts.length).map(parts => joined(parts, ''));
      } else if (this.take(CONTINUATION)) {
        continue;
      } else if (this.take(/"/y)) {
        isQuoted = !isQuoted;
        add('');
      } else if (next === "'" && !isQuoted) {
        const quoted = this.take(/'[^']*'/y);
        if (!quoted) {
          throw new UnclosedQuote(`A quote on line ${this.line} is never closed.`);
        }
        add(quoted.slice(1, -1));
      } else if (next === '$' || next === '`') {
        const parts = this.expansion();
        addEach(!splits ? [joined(parts, ' ')] : isQuoted ? parts : parts.flatMap(split));
      } else {
        add(this.take(isQuoted ? /\\["$`\\]/y : /\\[^]/y)?.[1] ?? this.script[this.at++]);
      }
    }
  }

  private expansion(): Word[] {
    const start = this.at;
    const open = () => [{ text: this.script.slice(start, this.at), isOpen: true }];
    const bracket = this.take(/\$[({]/y)?.[1];
    for (let depth = bracket ? 1 : 0; depth && this.at < this.script.length;) {
      const part = this.take(/'[^'\n]*'|\\[^]|[^]/y);
      depth += part === bracket ? 1 : part === (bracket === '(' ? ')' : '}') ? -1 : 0;
    }
    if (!bracket && !this.take(/`[^`]*`|\$([A-Za-z_]\w*|[\d@*#?$!])/y)) {
      return [{ text: this.script[this.at++], isOpen: false }];
    }
    const written = open()[0].text;
    if (PRESENT_FOLDER.test(written) || OWN_FOLDER.test(written)) {
      const text = PRESENT_FOLDER.test(written) ? this.folder.path : this.folder.ownPath;
      return [{ text, isOpen: text.startsWith('$'), isWhole: true }];
    }
    const [, name, isWhole, fallback] =
      /^\$(\w+)(?:(\[[@*]\])|:?[-=](.*)|:?\?.*)?$/s.exec(
        open()[0].text.replace(/^\$\{(.*)\}$/s, '$$$1')
      ) ?? [];
    const known = this.variables.get(name);
    if (known) {
      return isWhole ? known : known.slice(0, 1);
    }
    const plain = fallback?.replace(/^(["'])(.*)\1$/s, '$2');
    return plain === undefined || /[$`]/.test(plain) || SITES.test(name)
      ? open()
      : [{ text: plain, isOpen: false }];
  }
}

function joined(parts: Word[], between: string): Word {
  // A script can double a variable on each line.
  const text = parts.map(part => part.text).join(between);
  const isOpen = text.length > MOST_CHARACTERS || parts.some(part => part.isOpen);
  const isMixed =
    isOpen && parts.some(part => part.isMixed || (!part.isOpen && part.text.includes('$')));
  return {
    text: text.slice(0, MOST_CHARACTERS),
    isOpen,
    isMixed,
    isWhole: parts.some(part => part.isWhole)
  };
}

function split(word: Word): Word[] {
  const texts =
    word.isWhole || /\$\(|`/.test(word.text) ? [word.text] : word.text.split(/\s+/).filter(Boolean);
  return texts.map(text => ({ text, isOpen: word.isOpen && /[$`]/.test(text) }));
}

/**
 * Yields a script's commands in order. `known` has the variables that the scheduler would set. It
 * throws `UnclosedQuote`.
 */
export function readCommands(
  script: string,
  known: Record<string, string>,
  folder: Folders
): Iterable<Command> {
  const variables = Object.entries(known).map(
    ([name, text]) => [name, [{ text, isOpen: false, isWhole: true }]] as [string, Word[]]
  );
  return new Reader(script, new Map(variables), folder).commands();
}
