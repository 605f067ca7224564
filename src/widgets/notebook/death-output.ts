import type { IOutput } from '@jupyterlab/nbformat';
import { deathOutput } from '../../../protocol/executions';
import type { KernelSummary } from '../../../protocol/views';
import type { PendingCells } from './pending-cells';

/** Gives the cell that a kernel's death cut short the reason, as its output. Returns whether there was one. */
export function explainInCell(
  { trouble, cause: ending }: KernelSummary,
  pending: PendingCells
): boolean {
  if (!trouble || (ending === null && trouble.subject !== 'kernel')) {
    return false;
  }
  const cell = pending.interrupted?.model.sharedModel;
  pending.keep([]);
  if (cell?.cell_type !== 'code' || !('updateOutputs' in cell)) {
    return false;
  }
  const outputs = cell.getOutputs();
  // The journal may have brought it already.
  if (outputs[outputs.length - 1]?.evalue !== trouble.summary) {
    cell.updateOutputs(outputs.length, outputs.length, [deathOutput(trouble) as IOutput]);
  }
  return true;
}
