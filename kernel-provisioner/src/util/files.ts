import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { codeOf } from './errors';

export function makePrivateFolder(folder: string): void {
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
}

/** Whether it is the user's own and closed to others. In /tmp, anyone may have made one of that name. */
export function isPrivateFolder(folder: string): boolean {
  const stat = fs.lstatSync(folder, { throwIfNoEntry: false });
  return Boolean(stat?.isDirectory() && stat.uid === process.getuid?.() && !(stat.mode & 0o077));
}

function throughDraft(
  file: string,
  content: string,
  mode: number,
  place: (draft: string) => void
): void {
  const draft = path.join(
    path.dirname(file),
    `.${path.basename(file)}.${randomBytes(4).toString('hex')}`
  );
  try {
    fs.writeFileSync(draft, content, { mode, flush: true });
    place(draft);
  } finally {
    fs.rmSync(draft, { force: true });
  }
}

/** Readers see the old content or the new, never a part: also after a crash, and on NFS. */
export function replaceFile(file: string, content: string, mode = 0o600): void {
  throughDraft(file, content, mode, draft => fs.renameSync(draft, file));
}

/** Fails with EEXIST if it is there. On a full disk it leaves no empty file. */
export function createFile(file: string, content: string): void {
  throughDraft(file, content, 0o600, draft => {
    try {
      fs.linkSync(draft, file);
    } catch {
      // Some file systems have no hard links.
      fs.copyFileSync(draft, file, fs.constants.COPYFILE_EXCL);
    }
  });
}

export function writeJson(file: string, value: unknown): void {
  replaceFile(file, JSON.stringify(value, null, 2) + '\n');
}

/** Runs a file operation, and gives `fallback` if the file is not there. */
function ifMissing<T>(fallback: T, operation: () => T): T {
  try {
    return operation();
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') {
      return fallback;
    }
    throw error;
  }
}

export function readText(file: string): string | undefined {
  return ifMissing(undefined, () => fs.readFileSync(file, 'utf8'));
}

export function readJson(file: string): unknown {
  const text = readText(file);
  return text === undefined ? undefined : JSON.parse(text);
}

export function listFolder(folder: string): string[] {
  return ifMissing([], () => fs.readdirSync(folder).sort());
}

export function sizeOf(file: string): number {
  return ifMissing(0, () => fs.statSync(file).size);
}

/** Up to `length` bytes from `offset`. A missing file is empty. */
export function readRange(file: string, offset: number, length: number): Buffer {
  return ifMissing(Buffer.alloc(0), () => {
    const descriptor = fs.openSync(file, 'r');
    try {
      const available = Math.max(0, fs.fstatSync(descriptor).size - offset);
      const buffer = Buffer.alloc(Math.min(length, available));
      return buffer.subarray(0, fs.readSync(descriptor, buffer, 0, buffer.length, offset));
    } finally {
      fs.closeSync(descriptor);
    }
  });
}

/** Undefined for text that is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Writes nothing if the file says so already, so that it works on a full disk. */
export function ensureJson(file: string, value: unknown): void {
  if (!isDeepStrictEqual(parseJson(readText(file) ?? ''), value)) {
    writeJson(file, value);
  }
}
