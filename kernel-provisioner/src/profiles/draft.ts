/** A profile in the making, and its text. */
import * as yaml from 'yaml';
import type { Problem } from '../../../protocol/views';
import type { ProfileDraft } from '../model/importer';
import { UserError } from '../util/errors';
import { formatMemory } from '../util/units';
import type { ProfileDefinition } from './find';
import { readProfile } from './read';
import { resolveAll } from './resolve';
import { keysAt } from './schema';

/** Splits a dotted key. In a map whose keys the user chooses, a dot is part of the name. */
function pathOf(key: string): string[] {
  const parts = key.split('.');
  const open = parts.findIndex((_, depth) => !keysAt(parts.slice(0, depth)));
  return open < 0 ? parts : [...parts.slice(0, open), parts.slice(open).join('.')];
}

function clock(seconds: number): string {
  const rest = [Math.floor(seconds / 60) % 60, seconds % 60].map(n => String(n).padStart(2, '0'));
  return seconds % 3600 ? [Math.floor(seconds / 3600), ...rest].join(':') : `${seconds / 3600}h`;
}

function written(key: string, value: unknown): unknown {
  if (typeof value !== 'number') {
    return value;
  }
  return /^(workers\.)?memory(_per_core)?$/.test(key)
    ? formatMemory(value)
    : key === 'walltime'
      ? clock(value)
      : value;
}

const asComment = (text: string) => ` ${text.replace(/\p{Cc}/gu, ' ')}`;

/**
 * A profile that `init` or `import` is putting together, which can be checked and written as YAML.
 */
export class Draft implements ProfileDraft {
  readonly notes = new Set<string>();
  private readonly values = new Map<string, unknown>();
  private readonly comments = new Map<string, string>();

  get<T = string>(key: string): T | undefined {
    return this.values.get(key) as T | undefined;
  }

  set(key: string, value: unknown, comment?: string): void {
    if (value !== undefined) {
      this.values.set(key, value);
      this.comments.set(key, comment ?? '');
    }
  }

  unset(key: string): void {
    this.values.delete(key);
  }

  list(key: string): string[] {
    return this.get<string[]>(key) ?? [];
  }

  append(key: string, item: string): void {
    this.set(key, [...new Set([...this.list(key), item])]);
  }

  leaveOut(what: string, why: string): void {
    this.notes.add(`Left out ${what}: ${why}`);
  }

  get isEmpty(): boolean {
    return this.values.size === 0;
  }

  /** The profile as YAML, below the comment lines in `heading`. */
  text(heading: string[] = []): string {
    const document = new yaml.Document({});
    const order = keysAt([])!;
    const rank = (key: string) => order.indexOf(pathOf(key)[0]);
    for (const key of [...this.values.keys()].sort((a, b) => rank(a) - rank(b))) {
      const value = this.values.get(key);
      if (!Array.isArray(value) || value.length) {
        const node = document.createNode(written(key, value));
        node.comment = this.comments.get(key) && asComment(this.comments.get(key)!);
        document.setIn(pathOf(key), node);
      }
    }
    document.commentBefore = heading.map(asComment).join('\n') || null;
    return document.toString({ lineWidth: 0 });
  }

  /** The draft as if it had been read from a file. */
  definition(name: string): ProfileDefinition {
    return { name, file: name, ...readProfile(name, Buffer.from(this.text())) };
  }

  /** Removes each key or option that would keep the profile from being used, and notes why. */
  dropInvalidKeys(name: string, bases: ProfileDefinition[] = []): void {
    const problem = (): Problem | undefined =>
      resolveAll([this.definition(name), ...bases]).find(entry => entry.name === name)!.problems[0];
    const options = this.list('options');
    this.set('options', []);
    for (const option of options) {
      const before = this.list('options');
      this.set('options', [...before, option]);
      if (problem()?.key === 'options') {
        this.leaveOut(option, problem()!.message.replace(`Remove "${option}". `, ''));
        this.set('options', before);
      }
    }
    for (let found = problem(); found; found = problem()) {
      const { key, message } = found;
      const own = [...this.values.keys()].find(each => `${key}.`.startsWith(`${each}.`));
      if (message.startsWith('No worker fits')) {
        this.set('workers.count', this.get<number>('nodes') ?? 1);
        this.notes.add('No worker fits beside the kernel, so workers get jobs of their own.');
      } else if (own) {
        this.leaveOut(own, message);
        this.unset(own);
      } else {
        throw new UserError(`This gives no profile that works. ${key}: ${message}`);
      }
    }
  }
}
