/** Reads an archive's table of contents, and all its bytes, so that damage shows. */
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { extract } from 'tar-stream';
import yauzl from 'yauzl';
import { FailureError } from '../../model/failure';
import type { ArchiveFormat } from '../../model/shipment';
import { messageOf } from '../../util/errors';
import { readRange, sizeOf } from '../../util/files';

/** One file, folder or link in an archive. */
export interface ArchiveEntry {
  name: string;
  type: 'file' | 'directory' | 'symlink' | 'link' | 'other';
  /** A link's target, or all of a file that is short enough to have been one. */
  text?: string;
}

/** An archive's format, SHA-256 and entries. */
export interface ArchiveContents {
  format: ArchiveFormat;
  digest: string;
  entries: ArchiveEntry[];
}

/** Lets a caller follow a long read, and stop it. */
export interface ReadProgress {
  signal?: AbortSignal;
  onShare?: (share: number) => void;
}

const LINK_BYTES = 255;
const TAR_BLOCK = 512;
const MAGIC: [string, string][] = [
  ['1f8b', 'tar.gz'],
  ['504b', 'zip'],
  ['425a68', 'bzip2'],
  ['fd377a585a', 'xz'],
  ['28b52ffd', 'zstd'],
  ['68737173', 'SquashFS']
];

/** By its first bytes, since YARN goes by a name that Tether chooses. */
async function formatOf(file: string): Promise<ArchiveFormat> {
  const head = await readRange(file, 0, TAR_BLOCK);
  const isTar = head.toString('latin1', 257, 262) === 'ustar';
  const format = isTar ? 'tar' : MAGIC.find(([hex]) => head.toString('hex').startsWith(hex))?.[1];
  if (format === 'tar' || format === 'tar.gz' || format === 'zip') {
    return format;
  }
  const what = format
    ? `a ${format} file, which YARN would leave packed`
    : head.length
      ? 'not an archive'
      : 'empty';
  throw new FailureError('bad-archive', `It is ${what}. Pack the environment as a .tar.gz.`);
}

async function shortText(
  content: AsyncIterable<Buffer>,
  size: number
): Promise<string | undefined> {
  const chunks: Buffer[] = [];
  for await (const chunk of content) {
    if (size <= LINK_BYTES) {
      chunks.push(chunk);
    }
  }
  return size <= LINK_BYTES ? Buffer.concat(chunks).toString() : undefined;
}

async function readTar(source: Readable, gzipped: boolean, entries: ArchiveEntry[]): Promise<void> {
  const bytes = gzipped ? createGunzip({ chunkSize: 2 ** 18 }) : source;
  const parser = extract();
  let last: Buffer = Buffer.alloc(0);
  bytes.on('data', (chunk: Buffer) => {
    last = (chunk.length < TAR_BLOCK ? Buffer.concat([last, chunk]) : chunk).subarray(-TAR_BLOCK);
  });
  parser.on('entry', ({ name, type, linkname, size = 0 }, content, next) => {
    const kind = (['file', 'directory', 'symlink', 'link'] as const).find(known => known === type);
    const entry: ArchiveEntry = { name, type: kind ?? 'other' };
    entries.push(entry);
    shortText(content as AsyncIterable<Buffer>, size).then(text => {
      entry.text = linkname ?? text;
      next();
    }, next);
  });
  await pipeline(gzipped ? [source, bytes, parser] : [source, parser]);
  // A tar that is cut between two entries reads well, but lacks its closing zeros.
  if (last.length < TAR_BLOCK || last.some(Boolean)) {
    throw new Error('it has no end marker');
  }
}

async function readZip(
  file: string,
  entries: ArchiveEntry[],
  { signal, onShare }: ReadProgress
): Promise<void> {
  const zip = await yauzl.openPromise(file, { decodeStrings: false });
  for await (const found of zip.eachEntry()) {
    signal?.throwIfAborted();
    const name = String(found.fileName);
    const isLink =
      ((found.externalFileAttributes >>> 16) & fs.constants.S_IFMT) === fs.constants.S_IFLNK;
    const entry: ArchiveEntry = {
      name,
      type: isLink ? 'symlink' : name.endsWith('/') ? 'directory' : 'file'
    };
    entries.push(entry);
    entry.text = await shortText(await zip.openReadStreamPromise(found), found.uncompressedSize);
    onShare?.(entries.length / zip.entryCount);
  }
}

/** Reads a whole archive. Throws a `FailureError` if it is damaged or of an unsupported format. */
export async function readContents(
  file: string,
  watch: ReadProgress = {}
): Promise<ArchiveContents> {
  const format = await formatOf(file);
  const size = await sizeOf(file);
  const hash = createHash('sha256');
  const entries: ArchiveEntry[] = [];
  const source = fs.createReadStream(file, { highWaterMark: 2 ** 18, signal: watch.signal });
  source.on('data', chunk => hash.update(chunk));
  try {
    if (format === 'zip') {
      await pipeline(
        source,
        async (bytes: AsyncIterable<Buffer>) => void (await shortText(bytes, Infinity))
      );
      await readZip(file, entries, watch);
    } else {
      source.on('data', () => watch.onShare?.(source.bytesRead / size));
      await readTar(source, format === 'tar.gz', entries);
    }
  } catch (error) {
    watch.signal?.throwIfAborted();
    const where = entries.length ? `, at or after the entry ${entries.at(-1)!.name}` : '';
    throw new FailureError(
      'bad-archive',
      `It is truncated or damaged${where} (${messageOf(error)}). Copy it or pack it again.`
    );
  }
  return { format, digest: hash.digest('hex'), entries };
}
