/** A kernel's executions, as its journal has them, and how they return to a notebook's cells. */

/** The `username` in the Jupyter messages that Tether makes itself. No login has such a name. */
export const OWN_USERNAME = 'by tether';

/**
 * How far an execution has come. One that never ran, or was stopped by a restart, is `aborted`,
 * unless it carries the reason for the kernel's death as its `error`.
 */
export type ExecutionState = 'queued' | 'running' | 'ok' | 'error' | 'aborted';

/** An output as nbformat defines it. */
export interface Output {
  output_type: string;
  [key: string]: unknown;
}

/** What a cell's `input()` waits on. */
export interface InputRequest {
  id: string;
  prompt: string;
  password: boolean;
}

/** One execution without its outputs. Times are milliseconds since the epoch. */
export interface Execution {
  /** The message id of its request. */
  id: string;
  cellId: string | null;
  /** Whether a notebook in JupyterLab has sent it, and not a console or a script. */
  hasNotebook: boolean;
  /** It is left out if it has not changed since the revision that the caller has named. */
  code?: string;
  state: ExecutionState;
  executionCount: number | null;
  requestedAt: number;
  startedAt: number | null;
  finishedAt: number | null;
  changedAt: number;
  /** It grows with each change on the node, and is 0 for a cell that has not got there. */
  revision: number;
  /** How many messages of output the kernel has sent for it. */
  messages: number;
  input: InputRequest | null;
  /** Whether another cell has updated one of its displays. */
  isUpdatedLater: boolean;
  /** Whether its notebook has saved, cleared or replaced all of its output. */
  isSettled: boolean;
  /** Whether that was by clearing or discarding it. */
  isUnwanted: boolean;
}

/** A kernel's executions that may have changed since the revision that the caller has named. */
export interface ExecutionList {
  revision: number;
  /** A job that an earlier release submitted has no journal. */
  isJournaled: boolean;
  endedAt: number | null;
  executions: Execution[];
}

/** One output, or a stretch of a stream. */
export interface OutputPart {
  key: number;
  /** It is left out if it has not changed since the revision that the caller has named. */
  output?: Output;
}

/** An execution with the parts of its output, as they were at one moment. */
export interface ExecutionOutputs {
  execution: Execution;
  parts: OutputPart[];
}

/** What `jupyter tether outputs --json` gives for each execution. */
export interface CellResult {
  cellId: string | null;
  code: string;
  state: ExecutionState;
  executionCount: number | null;
  outputs: Output[];
}

/** Whether nothing more is to be waited for. A thread may still print. */
export function isFinished({ state }: { state: ExecutionState }): boolean {
  return state !== 'queued' && state !== 'running';
}

/** Outputs as a notebook holds them: with each stream in one piece, and no keys but nbformat's. */
export function joinOutputs(parts: readonly Output[]): Output[] {
  const outputs: Output[] = [];
  for (const { output_type, name, text, data, metadata = {}, ...rest } of parts) {
    const last = outputs[outputs.length - 1];
    if (output_type === 'stream') {
      const whole = [text as string | string[]].flat().join('');
      if (last?.output_type === 'stream' && last.name === name) {
        last.text = (last.text as string) + whole;
      } else {
        outputs.push({ output_type, name, text: whole });
      }
    } else if (output_type === 'error') {
      const { ename, evalue, traceback } = rest;
      outputs.push({ output_type, ename, evalue, traceback });
    } else {
      const { execution_count = null } = rest;
      const count = output_type === 'execute_result' && { execution_count };
      outputs.push({ output_type, data, metadata, ...count });
    }
  }
  return outputs;
}

/** Why a kernel died, as the output of the cell that it cut short. */
export function deathOutput(diagnosis: {
  cause: string;
  summary: string;
  evidence: string | null;
  hint: string;
}): Output {
  const { cause, summary, evidence, hint } = diagnosis;
  // A traceback has no Markdown, but it has a terminal's bold.
  const formatted = (text: string) => text.replace(/`([^`\n]+)`/g, '\x1b[1m$1\x1b[0m');
  const quoted = evidence && evidence !== summary && evidence !== hint ? [evidence] : [];
  const traceback = [formatted(summary), ...quoted, formatted(hint)];
  return { output_type: 'error', ename: cause, evalue: summary, traceback };
}

/** What goes above an execution's outputs in a cell that has this source now. */
export function editedNotes(code: string, source: string): Output[] {
  const text = `Tether: this cell has been edited. The output below is from this code:\n\n${code}`;
  return code.trim() === source.trim()
    ? []
    : [{ output_type: 'display_data', data: { 'text/plain': text }, metadata: {} }];
}

/**
 * Whether a cell may have been run elsewhere since. A cell that waits for this execution has no
 * count, so a file that was saved later, and has one there, has another run's.
 */
export function mayBeNewer(execution: Execution, hasCount: boolean, savedAt: number): boolean {
  return hasCount && isFinished(execution) && savedAt > execution.changedAt;
}

/**
 * Pairs each cell with its latest execution, and gives the latest of each cell that the notebook
 * lacks. A file of nbformat 4.4 loses its ids, so unless it `hasIds`, the rest are paired by code.
 */
export function matchCells<
  Cell extends { id: string | undefined; source: string },
  E extends Execution
>(
  cells: readonly Cell[],
  executions: readonly E[],
  hasIds: boolean
): { matched: Map<E, Cell>; homeless: E[] } {
  const latest = new Map<string, E>();
  for (const execution of executions) {
    const name = execution.cellId ?? execution.id;
    latest.delete(name);
    latest.set(name, execution);
  }
  const matched = new Map<E, Cell>();
  const free = new Map<string, { cells: Cell[]; executions: E[] }>();
  for (const cell of cells) {
    const execution = latest.get(cell.id ?? '');
    if (execution) {
      matched.set(execution, cell);
    } else if (!hasIds) {
      const alike = free.get(cell.source.trim()) ?? { cells: [], executions: [] };
      alike.cells.push(cell);
      free.set(cell.source.trim(), alike);
    }
  }
  const rest = new Set([...latest.values()].filter(each => !matched.has(each)));
  rest.forEach(execution => free.get(execution.code?.trim() ?? '')?.executions.push(execution));
  for (const { cells, executions } of free.values()) {
    // If only some of several like cells have run, nothing says which.
    if (executions.length >= cells.length) {
      executions.slice(-cells.length).forEach((each, index) => matched.set(each, cells[index]));
      executions.forEach(each => rest.delete(each));
    }
  }
  return { matched, homeless: [...rest].filter(({ cellId }) => cellId) };
}
