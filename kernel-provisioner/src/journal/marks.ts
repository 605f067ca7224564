/** What a notebook has done with each execution's output, so that none comes back unwanted. */
import * as z from 'zod';
import { KeyedQueue } from '../util/async';
import { readJson, writeJson } from '../util/files';

const marksFile = z.object({
  version: z.literal(1),
  marks: z.record(
    z.string(),
    z.object({
      /** Up to this revision, the notebook has no use for it any more. */
      settled: z.number().optional(),
      /** The user has cleared the parts before this one, and so many characters of it. */
      cleared: z.object({ key: z.int(), characters: z.int() }).optional()
    })
  )
});

/** The marks of a kernel's executions, by their ids. */
export type Marks = Partial<z.infer<typeof marksFile>['marks']>;

const updates = new KeyedQueue();

/** The marks in this file. A missing or damaged one has none. */
export async function readMarks(file: string): Promise<Marks> {
  return marksFile.safeParse(await readJson(file)).data?.marks ?? {};
}

/** Adds to the marks in this file, and keeps only those of executions that are still `known`. */
export function addMarks(file: string, more: Marks, known: Set<string>): Promise<void> {
  return updates.run(file, async () => {
    const marks = await readMarks(file);
    const kept = Object.entries(marks).filter(([id]) => known.has(id));
    const added = Object.entries(more).map(([id, mark]) => {
      const settled = Math.max(mark?.settled ?? -1, marks[id]?.settled ?? -1);
      return [id, { ...marks[id], ...mark, settled }] as const;
    });
    await writeJson(file, { version: 1, marks: Object.fromEntries([...kept, ...added]) });
  });
}
