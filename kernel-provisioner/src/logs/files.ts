import fs from 'node:fs';
import path from 'node:path';
import type { LogChunk } from '../../../src/client/types';
import { NotFoundError } from '../util/errors';
import { listFolder, readRange, sizeOf } from '../util/files';
import { suggest } from '../util/suggest';

const CHUNK_BYTES = 256 * 1024;
const FIRST_SOURCES = ['job', 'kernel', 'engine'];

export function isSourceName(name: string): boolean {
  return /^[a-z][a-z0-9-]{0,40}$/.test(name);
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

/** One kernel's logs: a file for each source. */
export class Logs {
  constructor(private readonly folder: string) {}

  sources(): string[] {
    const found = listFolder(this.folder).map(file => path.basename(file, '.log'));
    const workers = found.filter(source => !FIRST_SOURCES.includes(source));
    return [
      ...FIRST_SOURCES.filter(source => found.includes(source)),
      ...workers.sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))
    ];
  }

  append(source: string, content: string | Buffer): void {
    fs.appendFileSync(this.fileOf(source), content, { mode: 0o600 });
  }

  /** Reads on from `offset`. With none, it gives the last lines. */
  read(source: string, offset?: number): LogChunk {
    const sources = this.sources();
    if (!sources.includes(source)) {
      throw new NotFoundError(`This kernel has no log "${source}". ${suggest(source, sources)}`);
    }
    const file = this.fileOf(source);
    const from = offset ?? Math.max(0, sizeOf(file) - CHUNK_BYTES);
    const bytes = readRange(file, from, CHUNK_BYTES);
    const skipped = offset === undefined && from > 0 ? bytes.subarray(0, -1).indexOf('\n') + 1 : 0;
    const end = wholeLength(bytes);
    return { text: bytes.toString('utf8', skipped, end), start: from + skipped, next: from + end };
  }

  private fileOf(source: string): string {
    return path.join(this.folder, `${source}.log`);
  }
}
