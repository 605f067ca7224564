import type { KernelSummary } from '../../../protocol/views';
import type { PendingCells } from './pending-cells';

/** Gives the cell that a kernel's death cut short the reason, as its output. */
export function explainInCell(
  { trouble, cause: ending }: KernelSummary,
  pending: PendingCells
): void {
  if (!trouble || (ending === null && trouble.subject !== 'kernel')) {
    return;
  }
  const cell = pending.interrupted?.model.sharedModel;
  pending.keep([]);
  if (cell?.cell_type === 'code' && 'updateOutputs' in cell) {
    const { cause, summary, evidence, hint } = trouble;
    const traceback = [...new Set([summary, evidence ?? summary, hint])];
    const end = cell.getOutputs().length;
    cell.updateOutputs(end, end, [
      { output_type: 'error', ename: cause, evalue: summary, traceback }
    ]);
  }
}
