/** A longer line is read in pieces of this size. */
const LONGEST = 16_384;
/** The pieces overlap, so that no phrase is cut in two. */
const OVERLAP = 1024;

/**
 * Cuts text into lines as it comes, and buffers at most `LONGEST` characters. Empty lines are skipped.
 * A progress bar's `\r` ends a line too, but only `\n` advances the line number.
 */
export class LineCutter {
  private rest = '';
  private number = 1;

  constructor(private readonly take: (line: string, number: number) => void) {}

  feed(more: string): void {
    const text = this.rest + more;
    const ends = /[\r\n]/g;
    ends.lastIndex = this.rest.length;
    let start = 0;
    for (;;) {
      const end = ends.test(text) ? ends.lastIndex - 1 : text.length;
      for (; end - start > LONGEST; start += LONGEST - OVERLAP) {
        this.take(text.slice(start, start + LONGEST), this.number);
      }
      if (end === text.length) {
        break;
      }
      if (end > start) {
        this.take(text.slice(start, end), this.number);
      }
      this.number += +(text[end] === '\n');
      start = end + 1;
    }
    this.rest = text.slice(start);
  }

  end(): void {
    this.feed('\n');
  }
}
