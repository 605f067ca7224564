import { randomBytes } from 'node:crypto';
import fs from 'node:fs/promises';
import { isDeepStrictEqual, stripVTControlCharacters } from 'node:util';
import {
  editedNotes,
  joinOutputs,
  matchCells,
  mayBeNewer,
  type CellResult,
  type Execution,
  type ExecutionList,
  type ExecutionOutputs,
  type Output
} from '../../../protocol/executions';
import { readNotebook, sourceOf, writeNotebook, type Cell } from '../journal/notebook';
import { UserError } from '../util/errors';
import { printJson } from './print';
import { call, findKernel } from './service';

/** The query that leaves out what the user has cleared. */
const UNCLEARED = '?shown';

async function resultOf(
  kernelId: string,
  { id, code = '' }: Execution,
  query = ''
): Promise<CellResult> {
  const path = `/kernels/${kernelId}/executions/${encodeURIComponent(id)}${query}`;
  const { execution, parts } = await call<ExecutionOutputs>('GET', path);
  const { cellId, state, executionCount } = execution;
  const outputs = joinOutputs(parts.map(({ output }) => output!));
  return { cellId, code, state, executionCount, outputs };
}

function textOf({ output_type, text, data = {}, traceback }: Output): string {
  if (output_type === 'stream' || output_type === 'error') {
    return (text as string | undefined) ?? ((traceback ?? []) as string[]).join('\n');
  }
  const { 'text/plain': plain, ...others } = data as Record<string, string | undefined>;
  const kinds = Object.keys(others).map(kind => `[${kind}]`);
  return [...(plain ? [[plain].flat().join('')] : []), ...kinds].join(' ');
}

function print({ code, state, executionCount, outputs }: CellResult): void {
  const lines = [
    `In [${executionCount ?? (state === 'aborted' ? ' ' : '*')}]: ${state}`,
    ...code
      .trimEnd()
      .split('\n')
      .map(line => `  | ${line}`),
    ...outputs.map(output => textOf(output).replace(/\n$/, ''))
  ];
  console.log(`${stripVTControlCharacters(lines.join('\n'))}\n`);
}

/** Puts each cell's latest outputs into a notebook, and says what it did. */
async function writeInto(
  file: string,
  kernelId: string,
  executions: Execution[]
): Promise<string[]> {
  const notebook = await readNotebook(file);
  const savedAt = (await fs.stat(file)).mtimeMs;
  const cells = notebook.cells
    .filter(({ cell_type }) => cell_type === 'code')
    .map(cell => ({ id: cell.id, source: sourceOf(cell), cell }));
  const hasIds = cells.some(({ id }) => executions.some(({ cellId }) => cellId === id));
  const { matched, homeless } = matchCells(cells, executions, hasIds);
  let [filled, kept] = [0, 0];
  for (const [execution, { cell, source }] of [...matched].filter(([each]) => !each.isUnwanted)) {
    const { code, executionCount, outputs } = await resultOf(kernelId, execution, UNCLEARED);
    const whole = [...editedNotes(code, source), ...outputs];
    if (!mayBeNewer(execution, typeof cell.execution_count === 'number', savedAt)) {
      Object.assign(cell, { outputs: whole, execution_count: executionCount });
      filled++;
    } else if (!isDeepStrictEqual(joinOutputs(cell.outputs ?? []), whole)) {
      kept++;
    }
  }
  const added: Cell[] = [];
  for (const execution of homeless.filter(each => each.hasNotebook && !each.isUnwanted)) {
    const { code, executionCount, outputs } = await resultOf(kernelId, execution, UNCLEARED);
    const id = (notebook.nbformat_minor ?? 0) >= 5 && { id: randomBytes(4).toString('hex') };
    added.push({
      cell_type: 'code',
      ...id,
      metadata: {},
      source: code,
      execution_count: executionCount,
      outputs
    });
  }
  if (filled || added.length) {
    await writeNotebook(file, { ...notebook, cells: [...notebook.cells, ...added] });
  }
  return [
    `Cells of ${file} that got their outputs: ${filled}.`,
    ...(added.length
      ? [`Cells that it lacked, and that are now at its end: ${added.length}.`]
      : []),
    ...(kept ? [`Cells that were left, since they were saved with a later output: ${kept}.`] : [])
  ];
}

/** `outputs`: prints a kernel's executions, or puts their outputs into a notebook. */
export async function outputs(
  written: string,
  { json, into }: { json?: boolean; into?: string }
): Promise<void> {
  const { id } = await findKernel(written);
  const { isJournaled, executions } = await call<ExecutionList>('GET', `/kernels/${id}/executions`);
  if (!isJournaled) {
    throw new UserError(
      `An earlier release of Tether started this kernel, and kept no outputs. See: jupyter tether logs ${id}`
    );
  }
  const report = into === undefined ? [] : await writeInto(into, id, executions);
  report.forEach(line => (json ? console.error(line) : console.log(line)));
  const results: CellResult[] = [];
  for (const execution of json || into === undefined ? executions : []) {
    const result = await resultOf(id, execution);
    if (json) {
      results.push(result);
    } else {
      print(result);
    }
  }
  if (json) {
    printJson(results);
  } else if (!executions.length && into === undefined) {
    console.log('This kernel has run no cell.');
  }
}
