/** Reads the file to which the scheduler sends a job's own output. */
import fs from 'node:fs/promises';
import { readRange, sizeOf } from '../../util/files';

const LONGEST_LINE = 2 ** 20;
/** The job's output is emptied once this much of it has been copied to the job log. */
export const OUTPUT_BYTES = 8 * 2 ** 20;

/**
 * The output after offset `from`, and the offset to read on from. It gives whole lines only, so that
 * an error is never read in halves.
 */
export async function readJobOutput(
  file: string,
  from: number
): Promise<{ lines: Buffer; read: number } | undefined> {
  const size = await sizeOf(file);
  // The job log would keep only the end of a flood anyway.
  const start = size < from ? 0 : Math.max(from, size - OUTPUT_BYTES);
  const bytes = start < size ? await readRange(file, start, OUTPUT_BYTES) : Buffer.alloc(0);
  const end = bytes.lastIndexOf('\n') + 1;
  const lines = bytes.length - end < LONGEST_LINE ? bytes.subarray(0, end) : bytes;
  if (!lines.length) {
    return undefined;
  }
  const isFull = start + lines.length >= OUTPUT_BYTES;
  if (isFull) {
    await fs.truncate(file);
  }
  return { lines, read: isFull ? 0 : start + lines.length };
}
