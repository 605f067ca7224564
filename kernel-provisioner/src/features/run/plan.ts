/** What a batch job is to do, as its kernel's folder keeps that for any later service. */
import fs from 'node:fs/promises';
import path from 'node:path';
import type { RunView } from '../../../../protocol/views';
import { readNotebook, sourceOf, type Cell, type Notebook } from '../../journal/notebook';
import { UserError, writeErrorMessage } from '../../util/errors';
import { statOf } from '../../util/files';
import { compose } from '../../zmq-proxy/messages';

/** The journal keeps 5,000 executions, and begins to forget before that. */
const MOST_CELLS = 4000;

/** The content of `run.json`. */
export interface RunPlan {
  version: 1;
  /** The notebook as it was at the start, with no outputs. It goes once there is an outcome. */
  notebook?: Notebook;
  /** The mode of the notebook's file, for the new one. */
  mode: number;
  /** When the output file had last been changed, if it was there. */
  outputChangedAt: number | null;
  outcome?: Pick<RunView, 'state' | 'message' | 'output' | 'done' | 'isWritten'>;
}

/** The file in a kernel's folder that holds its plan. */
export const planFile = (folder: string): string => path.join(folder, 'run.json');

const hasTag = (cell: Cell, tag: string) => cell.metadata?.tags?.includes(tag) ?? false;

/** Whether a cell's error is meant. The tags are those that nbclient obeys. */
export const mayRaise = (cell: Cell): boolean => hasTag(cell, 'raises-exception');

/** The cells to run, by the ids of their requests. */
export function cellsToRun({ cells }: Notebook): Map<string, Cell> {
  const runs = (cell: Cell) =>
    cell.cell_type === 'code' && sourceOf(cell).trim() && !hasTag(cell, 'skip-execution');
  return new Map(cells.flatMap((cell, index) => (runs(cell) ? [[`run-${index}`, cell]] : [])));
}

/** The request that runs one cell. */
export function requestFor(id: string, cell: Cell, key: string): Buffer[] {
  const content = {
    code: sourceOf(cell),
    silent: false,
    store_history: true,
    user_expressions: {},
    allow_stdin: false,
    stop_on_error: !mayRaise(cell)
  };
  return compose(key, { msg_id: id, msg_type: 'execute_request' }, {}, content, {
    cellId: cell.id
  });
}

/** Reads the notebook, and throws a `UserError` now if the result could not be written later. */
export async function planRun(
  file: string,
  output: string
): Promise<Required<Omit<RunPlan, 'outcome'>>> {
  const notebook = await readNotebook(file);
  const { size } = cellsToRun(notebook);
  if (!size || size > MOST_CELLS) {
    throw new UserError(
      size
        ? `${file} has ${size} cells to run. Split it into notebooks of at most ${MOST_CELLS}.`
        : `${file} has no code to run.`
    );
  }
  const present = await statOf(output);
  if (present && !present.isFile()) {
    throw new UserError(`${output} is not a file. Name the notebook to write.`);
  }
  if (!(await statOf(path.dirname(output)))?.isDirectory()) {
    throw new UserError(`There is no folder ${path.dirname(output)}. Make it first.`);
  }
  for (const each of present ? [path.dirname(output), output] : [path.dirname(output)]) {
    await fs.access(each, fs.constants.W_OK).catch((error: unknown) => {
      throw new UserError(writeErrorMessage(each, error));
    });
  }
  for (const cell of notebook.cells.filter(({ cell_type }) => cell_type === 'code')) {
    Object.assign(cell, { outputs: [], execution_count: null });
  }
  const mode = (await fs.stat(file)).mode | 0o600;
  return { version: 1, notebook, mode, outputChangedAt: present?.mtimeMs ?? null };
}
