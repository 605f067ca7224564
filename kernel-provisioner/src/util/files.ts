/** File operations. All are asynchronous, since a home may be slow and cells share this thread. */
import { randomBytes } from 'node:crypto';
import type { Stats } from 'node:fs';
import fs, { type FileHandle } from 'node:fs/promises';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { codeOf } from './errors';

/** Makes a folder, and any above it, that only the user can enter. */
export async function makePrivateFolder(folder: string): Promise<void> {
  await fs.mkdir(folder, { recursive: true, mode: 0o700 });
}

async function throughDraft(
  file: string,
  content: string,
  mode: number,
  place: (draft: string) => Promise<void>
): Promise<void> {
  const draft = path.join(
    path.dirname(file),
    `.${path.basename(file)}.${randomBytes(4).toString('hex')}`
  );
  try {
    await fs.writeFile(draft, content, { mode, flush: true });
    await place(draft);
  } catch (error) {
    await fs.rm(draft, { force: true });
    throw error;
  }
}

/** Replaces a file so that readers see the old content or the new, also after a crash and on NFS. */
export function replaceFile(file: string, content: string, mode = 0o600): Promise<void> {
  return throughDraft(file, content, mode, draft => fs.rename(draft, file));
}

/** Creates a file, and fails with EEXIST if it is there. On a full disk it leaves no empty file. */
export function createFile(file: string, content: string): Promise<void> {
  return throughDraft(file, content, 0o600, async draft => {
    // Some file systems have no hard links.
    await fs.link(draft, file).catch(() => fs.copyFile(draft, file, fs.constants.COPYFILE_EXCL));
    await fs.unlink(draft);
  });
}

/** Replaces a private file with a value's JSON. */
export function writeJson(file: string, value: unknown): Promise<void> {
  return replaceFile(file, JSON.stringify(value, null, 2) + '\n');
}

/** The result of a file operation, or `fallback` if the file is not there. */
function ifMissing<T, Fallback>(fallback: Fallback, operation: Promise<T>): Promise<T | Fallback> {
  return operation.catch((error: unknown) => {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') {
      return fallback;
    }
    throw error;
  });
}

/** A file's text, or undefined if it is missing. */
export function readText(file: string): Promise<string | undefined> {
  return ifMissing(undefined, fs.readFile(file, 'utf8'));
}

/** A file's JSON value, or undefined if it is missing or holds no JSON. */
export async function readJson(file: string): Promise<unknown> {
  return parseJson((await readText(file)) ?? '');
}

/** The sorted names in a folder. A missing folder is empty. */
export async function listFolder(folder: string): Promise<string[]> {
  return (await ifMissing([], fs.readdir(folder))).sort();
}

/** A file's status, or undefined if it is missing. */
export function statOf(file: string): Promise<Stats | undefined> {
  return ifMissing(undefined, fs.stat(file));
}

/** Whether a file is there and can be seen. */
export function exists(file: string): Promise<boolean> {
  return fs.access(file).then(
    () => true,
    () => false
  );
}

/** A file's size in bytes. A missing file is empty. */
export async function sizeOf(file: string): Promise<number> {
  return (await statOf(file))?.size ?? 0;
}

/** A file opened for reading, or undefined if it is missing. */
export function openIfPresent(file: string): Promise<FileHandle | undefined> {
  return ifMissing(undefined, fs.open(file, 'r'));
}

/** Up to `length` bytes from `offset`. A missing file is empty. */
export async function readRange(file: string, offset: number, length: number): Promise<Buffer> {
  const handle = await openIfPresent(file);
  if (!handle) {
    return Buffer.alloc(0);
  }
  try {
    const available = Math.max(0, (await handle.stat()).size - offset);
    const buffer = Buffer.alloc(Math.min(length, available));
    return buffer.subarray(0, (await handle.read(buffer, 0, buffer.length, offset)).bytesRead);
  } finally {
    await handle.close();
  }
}

/** The value of JSON text, or undefined for other text. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Writes a value's JSON unless the file holds it already, so that it works on a full disk. */
export async function ensureJson(file: string, value: unknown): Promise<void> {
  if (!isDeepStrictEqual(await readJson(file), value)) {
    await writeJson(file, value);
  }
}
