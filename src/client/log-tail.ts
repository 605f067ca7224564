import type { LogChunk } from './types';

const LONGEST_LINE = 10_000;
// eslint-disable-next-line no-control-regex -- colours and cursor movements
const TERMINAL_CODES = /\x1b\[[\d;?]*[A-Za-z]|\r/g;

/** The last lines of one log. */
export class LogTail {
  /** Where to read on. */
  next: number | undefined;
  /** Whether there are earlier lines than those held. */
  truncated = false;
  /** The last is the line that is still being written. */
  private lines = [''];

  constructor(private readonly mostLines: number) {}

  add({ text, start, next }: LogChunk): void {
    this.truncated ||= this.next === undefined && start > 0;
    this.next = next;
    const added = `${this.lines.pop() ?? ''}${text}`.split('\n');
    this.lines = this.lines.concat(added.map(line => line.slice(0, LONGEST_LINE)));
    if (this.lines.length > this.mostLines + 1) {
      this.lines = this.lines.slice(-this.mostLines - 1);
      this.truncated = true;
    }
  }

  /** The lines that hold `filter`, in any letter case. */
  matching(filter: string): string[] {
    const wanted = filter.toLowerCase();
    return (this.lines.at(-1) ? this.lines : this.lines.slice(0, -1))
      .map(line => line.replace(TERMINAL_CODES, ''))
      .filter(line => line.toLowerCase().includes(wanted));
  }
}
