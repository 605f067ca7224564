import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { codeOf } from './errors';

export function makePrivateFolder(folder: string): void {
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
}

/** Readers see the old content or the new, never a part: also after a crash, and on NFS. */
export function replaceFile(file: string, content: string, mode = 0o600): void {
  const draft = path.join(
    path.dirname(file),
    `.${path.basename(file)}.${randomBytes(4).toString('hex')}`
  );
  try {
    fs.writeFileSync(draft, content, { mode, flush: true });
    fs.renameSync(draft, file);
  } catch (error) {
    fs.rmSync(draft, { force: true });
    throw error;
  }
}

export function writeJson(file: string, value: unknown): void {
  replaceFile(file, JSON.stringify(value, null, 2) + '\n');
}

/** Runs a file operation, and gives `fallback` if the file is not there. */
export function ifMissing<T>(fallback: T, operation: () => T): T {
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
