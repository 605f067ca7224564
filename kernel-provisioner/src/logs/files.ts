import fs from 'node:fs';
import path from 'node:path';
import { setImmediate } from 'node:timers/promises';
import type { LogText } from '../../../protocol/views';
import { NotFoundError } from '../util/errors';
import { listFolder, makePrivateFolder, readRange, sizeOf } from '../util/files';
import { suggest } from '../util/suggest';

const CHUNK_BYTES = 256 * 1024;
const LEAST_BYTES = 1024;
const NATURAL = new Intl.Collator('en', { numeric: true });
const FIRST_SOURCES = ['job', 'kernel', 'engine'];

export function isSourceName(name: string): boolean {
  return /^[a-z][a-z0-9-]{0,40}$/.test(name);
}

export const isWorkers = (source: string): boolean => !FIRST_SOURCES.includes(source);

/** Each source once, in the order that they are offered. */
export function inOrder(sources: string[]): string[] {
  const workers = [...new Set(sources)].filter(isWorkers);
  return [
    ...FIRST_SOURCES.filter(source => sources.includes(source)),
    ...workers.sort(NATURAL.compare)
  ];
}

const continuesCharacter = (byte: number) => (byte & 0xc0) === 0x80;

/** How many of these bytes are left once a UTF-8 character that is cut short is taken off the end. */
function wholeLength(bytes: Buffer): number {
  for (let back = 1; back <= Math.min(3, bytes.length); back++) {
    const byte = bytes[bytes.length - back];
    if (!continuesCharacter(byte)) {
      return Math.clz32(~byte << 24) > back ? bytes.length - back : bytes.length;
    }
  }
  return bytes.length;
}

/** On from `offset`, or else the lines that end at `before`, or else the last lines. In bytes. */
export interface Stretch {
  offset?: number;
  before?: number;
  limit?: number;
}

interface Segment {
  file: string;
  start: number;
  end: number;
}

function gapOf(bytes: number): string {
  const dropped = Math.ceil(bytes / 2 ** 20);
  return dropped ? `\n[Tether dropped ${dropped} MiB here, to cap this log.]\n` : '';
}

/** It stops at a gap. Elsewhere, it leaves a character that is cut short for the next read. */
function bytesAt(segments: Segment[], from: number, most: number): Buffer {
  let bytes = Buffer.alloc(0);
  for (const { file, start } of segments) {
    const at = from + bytes.length - start;
    if (at < 0 && bytes.length < most) {
      return bytes;
    }
    bytes = at < 0 ? bytes : Buffer.concat([bytes, readRange(file, at, most - bytes.length)]);
  }
  return bytes.subarray(0, wholeLength(bytes));
}

function readOn(segments: Segment[], offset: number, most: number): LogText {
  const start = Math.max(offset, segments.find(({ end }) => end > offset)?.start ?? 0);
  const bytes = bytesAt(segments, start, most);
  return { text: gapOf(start - offset) + bytes.toString(), start, next: start + bytes.length };
}

function readBack(segments: Segment[], before: number | undefined, most: number): LogText {
  const earlier = segments.filter(({ start }) => !start || start < (before ?? Infinity));
  const end = Math.min(before ?? Infinity, earlier.at(-1)!.end);
  const afterGaps = earlier.filter(({ start }, at) => start !== earlier[at - 1]?.end);
  const floor = afterGaps.at(-1)!.start;
  const from = Math.max(floor, end - most);
  const bytes = bytesAt(segments, from, end - from);
  const skipped = from > floor ? bytes.subarray(0, -1).indexOf('\n') + 1 : 0;
  const gap = earlier.length < segments.length ? gapOf(before! - end) : '';
  const text = bytes.toString('utf8', skipped) + gap;
  return { text, start: from + skipped, next: gap ? before! : from + bytes.length };
}

/** A log keeps its first segment and its last two. */
export function segmentBytes(source: string): number {
  return (FIRST_SOURCES.includes(source) ? 8 : 1) * 2 ** 20;
}

/** One kernel's logs. Each is `SOURCE.log`, then files in `SOURCE.more/` named by their offset. */
export class Logs {
  constructor(private readonly folder: string) {}

  sources(): string[] {
    const files = listFolder(this.folder).filter(file => file.endsWith('.log'));
    return inOrder(files.map(file => path.basename(file, '.log')));
  }

  append(source: string, content: string | Buffer): void {
    const starts = this.startsOf(source);
    let rest = typeof content === 'string' ? Buffer.from(content) : content;
    for (;;) {
      const file = this.fileOf(source, starts.at(-1)!);
      const room = Math.max(0, segmentBytes(source) - sizeOf(file));
      fs.appendFileSync(file, rest.subarray(0, room), { mode: 0o600 });
      rest = rest.subarray(room);
      if (!rest.length) {
        return;
      }
      starts.push(starts.at(-1)! + sizeOf(file));
      makePrivateFolder(path.join(this.folder, `${source}.more`));
      starts.splice(1, starts.length - 3).forEach(start => fs.rmSync(this.fileOf(source, start)));
    }
  }

  read(source: string, { offset, before, limit = CHUNK_BYTES }: Stretch = {}): LogText {
    if (!isSourceName(source) || !fs.existsSync(this.fileOf(source, 0))) {
      throw new NotFoundError(
        `This kernel has no log "${source}". ${suggest(source, this.sources())}`
      );
    }
    const segments = this.startsOf(source).map(start => {
      const file = this.fileOf(source, start);
      return { file, start, end: start + sizeOf(file) };
    });
    const most = Math.min(Math.max(limit, LEAST_BYTES), CHUNK_BYTES);
    return offset === undefined ? readBack(segments, before, most) : readOn(segments, offset, most);
  }

  endOf(source: string): number {
    const last = this.startsOf(source).at(-1)!;
    return last + sizeOf(this.fileOf(source, last));
  }

  /** The whole log, as far as it went at the start. Other work gets its turn between chunks. */
  async *chunks(source: string): AsyncGenerator<LogText> {
    const end = this.endOf(source);
    for (let offset = 0; offset < end; await setImmediate()) {
      const chunk = this.read(source, { offset });
      if (chunk.next === offset) {
        return;
      }
      yield chunk;
      offset = chunk.next;
    }
  }

  private startsOf(source: string): number[] {
    const more = path.join(this.folder, `${source}.more`);
    // It is mostly missing, and the error for that would cost more than the rest of an append.
    const later = fs.existsSync(more) ? listFolder(more).map(Number) : [];
    return [0, ...later.filter(Boolean).sort((a, b) => a - b)];
  }

  private fileOf(source: string, start: number): string {
    return path.join(this.folder, start ? `${source}.more/${start}` : `${source}.log`);
  }
}
