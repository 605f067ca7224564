/** Reads and writes a user's notebook file. All that Tether does not change is kept as it is. */
import fs from 'node:fs/promises';
import * as z from 'zod';
import type { Output } from '../../../protocol/executions';
import { codeOf, messageOf, UserError, writeErrorMessage } from '../util/errors';
import { parseJson, replaceFile, statOf } from '../util/files';
import { decodeText } from '../util/text';

const LARGEST_BYTES = 400 * 2 ** 20;

const outline = z.object({
  nbformat: z.literal(4),
  nbformat_minor: z.int().optional(),
  cells: z.array(
    z.object({
      cell_type: z.string(),
      id: z.string().optional(),
      source: z.union([z.string(), z.array(z.string())]),
      metadata: z.object({ tags: z.array(z.string()).optional() }).optional(),
      execution_count: z.int().nullish(),
      outputs: z.array(z.custom<Output>()).optional()
    })
  )
});

/** A notebook of nbformat 4. It has further keys, which are not read. */
export type Notebook = z.infer<typeof outline>;
/** One cell of a notebook. */
export type Cell = Notebook['cells'][number];

/** A cell's source, which a file may hold as lines. */
export const sourceOf = ({ source }: Cell): string => [source].flat().join('');

/** Throws a `UserError` that names the file, unless it is a notebook of nbformat 4. */
export async function readNotebook(file: string): Promise<Notebook> {
  let text;
  try {
    if ((await fs.stat(file)).size > LARGEST_BYTES) {
      throw new UserError(`It is over ${LARGEST_BYTES / 2 ** 20} MiB. Clear its outputs first.`);
    }
    text = decodeText(await fs.readFile(file));
  } catch (error) {
    const reason = codeOf(error) === 'ENOENT' ? 'There is no such file.' : messageOf(error);
    throw new UserError(`${file} cannot be read. ${reason}`);
  }
  const json = parseJson(text) as { nbformat?: unknown } | null | undefined;
  const issue = outline.safeParse(json).error?.issues[0];
  if (!issue) {
    return json as Notebook;
  }
  const reason =
    json === undefined
      ? 'It is not JSON. It may be empty, cut short, or hold a merge conflict. Mend it, and see that JupyterLab opens it.'
      : json?.nbformat === 3
        ? 'It is of nbformat 3. Open it in JupyterLab, and save it.'
        : `"${issue.path.join('.')}" is missing or wrong. Name an .ipynb file that JupyterLab opens.`;
  throw new UserError(`${file} is not a notebook that Tether can read. ${reason}`);
}

/** Replaces a notebook atomically. A link is followed, and a file that is there keeps its mode. */
export async function writeNotebook(file: string, notebook: Notebook, mode = 0o600): Promise<void> {
  try {
    const target = await fs.realpath(file).catch(() => file);
    const text = `${JSON.stringify(notebook, null, 1)}\n`;
    await replaceFile(target, text, ((await statOf(target))?.mode ?? mode) & 0o777);
  } catch (error) {
    throw new UserError(writeErrorMessage(file, error));
  }
}
