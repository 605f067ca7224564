import path from 'node:path';
import type { ArchiveEntry } from './read-archive';

/** As many as Linux follows. */
const MOST_LINKS = 40;

/** Where a path in an archive leads, once its links have been followed. */
export type Destination =
  | { type: 'inside'; path: string }
  /** `target` is the text of the link that leads out. */
  | { type: 'outside'; target: string }
  | { type: 'loop' };

/** An entry's name without `./` or a final slash. */
export function plainName(name: string): string {
  return path.posix.normalize(name).replace(/^\.$|\/$/g, '');
}

/** An archive as it would be once unpacked. */
export class ArchiveTree {
  readonly entries: Map<string, ArchiveEntry>;

  constructor(entries: ArchiveEntry[]) {
    this.entries = new Map(entries.map(entry => [plainName(entry.name), entry]));
  }

  /** Follows every link on the way. */
  resolve(name: string): Destination {
    const ahead = name.split('/');
    const behind: string[] = [];
    let target = name;
    for (let links = 0, part; (part = ahead.shift()) !== undefined;) {
      if (part === '..' && behind.pop() === undefined) {
        return { type: 'outside', target };
      }
      if (part === '..' || part === '.' || part === '') {
        continue;
      }
      const entry = this.entries.get([...behind, part].join('/'));
      if (entry?.type !== 'symlink') {
        behind.push(part);
        continue;
      }
      target = entry.text ?? '';
      if (++links > MOST_LINKS) {
        return { type: 'loop' };
      }
      if (target.startsWith('/')) {
        return { type: 'outside', target };
      }
      ahead.unshift(...target.split('/'));
    }
    return { type: 'inside', path: behind.join('/') };
  }
}
