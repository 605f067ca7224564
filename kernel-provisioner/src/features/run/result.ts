/** Writes a batch job's executed notebook, and says how the job went. */
import path from 'node:path';
import { joinOutputs } from '../../../../protocol/executions';
import type { KernelView } from '../../../../protocol/views';
import { writeNotebook, type Notebook } from '../../journal/notebook';
import type { KernelExecutions } from '../../kernels/runtime/executions';
import { messageOf } from '../../util/errors';
import { statOf } from '../../util/files';
import { cellsToRun, mayRaise, type RunPlan } from './plan';

/** Fills the notebook's cells from the journal. Gives how many went well, and why the next did not. */
async function fill(
  notebook: Notebook,
  { id, trouble, stoppedByUser, message }: KernelView,
  executions: KernelExecutions
): Promise<{ done: number; failure: string | null }> {
  const known = new Map((await executions.list(id)).executions.map(each => [each.id, each]));
  let [done, failure] = [0, null as string | null];
  for (const [request, cell] of cellsToRun(notebook)) {
    const execution = known.get(request);
    const parts = execution ? (await executions.outputs(id, request)).parts : [];
    cell.outputs = joinOutputs(parts.map(({ output }) => output!));
    cell.execution_count = execution?.executionCount ?? null;
    const error = cell.outputs.findLast(({ output_type }) => output_type === 'error');
    const isOwnError = execution?.state === 'error' && error?.evalue !== trouble?.summary;
    const place = `Cell ${notebook.cells.indexOf(cell) + 1}`;
    if (execution?.state === 'ok' || (isOwnError && mayRaise(cell))) {
      done++;
    } else if (isOwnError) {
      failure ??= `${place} failed. ${String(error?.ename)}: ${String(error?.evalue).trim()}`;
    } else {
      const ending = stoppedByUser ? 'The run was stopped.' : (message ?? 'The kernel has exited.');
      const reason =
        trouble && trouble.subject !== 'worker' ? `${trouble.summary} ${trouble.hint}` : ending;
      failure ??= `${place} did not ${execution?.startedAt ? 'finish' : 'run'}. ${reason}`;
    }
  }
  return { done, failure };
}

/** Someone's changes since the start are not overwritten: the result then gets a name beside theirs. */
async function targetOf(output: string, { outputChangedAt }: RunPlan): Promise<string> {
  const { dir, name, ext } = path.parse(output);
  let target = output;
  for (let copy = 1, found; (found = await statOf(target).catch(() => undefined)); copy++) {
    if (target === output && found.mtimeMs === outputChangedAt) {
      break;
    }
    target = path.join(dir, `${name}-${copy}${ext}`);
  }
  return target;
}

/** Call once the kernel has ended, or all its cells have. A file that cannot be written is an outcome too. */
export async function writeResult(
  kernel: KernelView,
  plan: RunPlan,
  executions: KernelExecutions
): Promise<NonNullable<RunPlan['outcome']>> {
  const notebook = structuredClone(plan.notebook!);
  const { done, failure } = await fill(notebook, kernel, executions);
  const asked = kernel.run!.output;
  const output = await targetOf(asked, plan);
  const unwritten = await writeNotebook(output, notebook, plan.mode).then(
    () => null,
    (error: unknown) =>
      `${messageOf(error)} The outputs are kept: jupyter tether outputs ${kernel.id} --into NOTEBOOK`
  );
  const renamed = output !== asked && `${asked} was changed during the run, and is left as it is.`;
  const message = [failure, renamed, unwritten].filter(Boolean).join('\n') || null;
  const state = (failure ?? unwritten) ? 'error' : 'ok';
  return { state, message, output, done, isWritten: !unwritten };
}
