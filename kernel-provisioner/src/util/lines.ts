import { TextDecoder } from 'node:util';

/** A longer line is read in pieces of this size. */
const LONGEST = 16_384;
/** The pieces overlap, so that no phrase is cut in two. */
const OVERLAP = 1024;

/** Windows' tools write UTF-16, with or without a mark. */
function encodingOf(start: Uint8Array): string {
  const zeros = (parity: number) => [0, 2, 4, 6].every(at => start[at + parity] === 0);
  if ((start[0] === 0xff && start[1] === 0xfe) || (zeros(1) && !zeros(0))) {
    return 'utf-16le';
  }
  return (start[0] === 0xfe && start[1] === 0xff) || (zeros(0) && !zeros(1)) ? 'utf-16be' : 'utf-8';
}

/** Cuts text into lines, and holds no more than one piece of it. A progress bar's `\r` ends a line too. */
export class LineCutter {
  private rest = '';
  private number = 1;
  private decoder: TextDecoder | undefined;

  constructor(private readonly take: (line: string, number: number) => void) {}

  feedBytes(bytes: Uint8Array): void {
    this.decoder ??= new TextDecoder(encodingOf(bytes));
    this.feed(this.decoder.decode(bytes, { stream: true }));
  }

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
