/** Reads and writes a kernel's record and its allocation's, as two versioned JSON files. */
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { checkShape, readChecked, type AllocationFolder } from '../../allocations/store/folder';
import { splitRecordV1 } from '../../migrations';
import { UserError } from '../../util/errors';
import { writeJson } from '../../util/files';
import type { Records } from '../state/record';

/** Raise it with any change to either record, and add a migration. */
export const RECORD_VERSION = 2;

const FILES = { allocation: 'allocation.json', kernel: 'record.json' };
const PARTS = ['allocation', 'kernel'] as const;
const anyObjects = z.record(z.string(), z.object({}));

/** These are enough to tell a record from a file that has been cut short, emptied or overwritten. */
const OUTLINES = {
  kernel: z.object({ id: z.string(), allocation: z.string(), process: z.object({}).nullable() }),
  allocation: z.object({
    id: z.string(),
    tag: z.string(),
    profile: z.object({ name: z.string(), scheduler: z.string(), engine: z.string() }),
    environment: z.object({}),
    createdAt: z.number(),
    endedAt: z.number().nullable(),
    output: z.object({ read: z.number() }),
    submissions: z.array(z.object({ name: z.string(), jobs: z.array(z.object({})) })),
    agents: z.record(z.string(), z.object({ facts: z.object({}) })),
    workers: z.array(z.object({ agent: z.string() })),
    workerFailures: anyObjects,
    workerRestarts: anyObjects,
    processes: anyObjects
  })
};

async function readVersioned(file: string): Promise<{ version: number } | undefined> {
  const json = await readChecked(file, z.object({ version: z.int() }));
  if (json && json.version > RECORD_VERSION) {
    throw new UserError(`${file} is from a later version of Tether. Upgrade this one.`);
  }
  return json;
}

/** The records in this folder, migrated in memory if they are old. Throws if one is damaged. */
export async function readRecords({ location }: AllocationFolder): Promise<Records | undefined> {
  const kernelFile = path.join(location, FILES.kernel);
  const json = await readVersioned(kernelFile);
  if (!json) {
    return undefined;
  }
  const isOld = json.version === 1;
  const allocationFile = isOld ? kernelFile : path.join(location, FILES.allocation);
  const found = isOld
    ? splitRecordV1(json)
    : { kernel: json, allocation: await readVersioned(allocationFile) };
  const kernel = checkShape(kernelFile, found?.kernel, OUTLINES.kernel);
  const allocation = checkShape(allocationFile, found?.allocation, OUTLINES.allocation);
  if (kernel.id !== path.basename(location) || allocation.id !== kernel.allocation) {
    throw new UserError(`${location} holds the record of another kernel.`);
  }
  return { kernel, allocation } as unknown as Records;
}

/**
 * Writes each record that differs from `saved`. The kernel's comes last, so a crash leaves no kernel
 * without its allocation, and no migration half done. It stops between the two if `isSuperseded`.
 */
export async function writeRecords(
  folder: AllocationFolder,
  records: Records,
  saved?: Records,
  isSuperseded?: () => Promise<boolean>
): Promise<void> {
  const changed = PARTS.filter(part => !isDeepStrictEqual(records[part], saved?.[part]));
  try {
    for (const part of changed) {
      if (part !== changed[0] && (await isSuperseded?.())) {
        return;
      }
      const file = path.join(folder.location, FILES[part]);
      await writeJson(file, { version: RECORD_VERSION, ...records[part] });
    }
  } finally {
    if (records.allocation.endedAt !== null) {
      await folder.revoke();
    }
  }
}
