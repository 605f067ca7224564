/** Where a kernel's journal is kept, and how a copy of it says how far it goes. */
import type { FileHandle } from 'node:fs/promises';
import path from 'node:path';
import * as z from 'zod';
import { UserError } from '../util/errors';
import { parseJson } from '../util/files';

/** Raise it with any change to the records, which docs/protocol.md describes. */
const FORMAT_VERSION = 1;
const FIRST_LINE_BYTES = 128;

const firstLine = z.object({ journal: z.int(), generation: z.int() });

/** How far a copy goes. A later generation holds all that still counts of an earlier one. */
export interface Position {
  generation: number;
  size: number;
}

/** The files in a kernel's folder that hold its executions. */
export function journalFiles(folder: string) {
  return {
    /** The service's copy, which comes over the link. */
    copy: path.join(folder, 'journal.jsonl'),
    /** The next generation, until it is whole. */
    draft: path.join(folder, 'journal.draft'),
    /** What the agent has stored while it reached no service. It is in the allocation's folder, with the kernel's suffix. */
    fromNode: path.join(folder, 'journal-from-node.jsonl'),
    queue: path.join(folder, 'queue.json'),
    marks: path.join(folder, 'marks.json')
  };
}

/** The position of an open copy. One with no whole first line is of generation 0. */
export async function positionOf(file: FileHandle): Promise<Position> {
  const { buffer, bytesRead } = await file.read(Buffer.alloc(FIRST_LINE_BYTES), { position: 0 });
  const [line] = buffer.toString('utf8', 0, bytesRead).split('\n');
  const { journal = 0, generation = 0 } = firstLine.safeParse(parseJson(line)).data ?? {};
  if (journal > FORMAT_VERSION) {
    throw new UserError('This journal is from a later version of Tether. Upgrade this one.');
  }
  return { generation, size: (await file.stat()).size };
}
