import type { KernelSummary } from '../../protocol/views';
import type { Unanswered } from './unanswered';

/** Gives the cell that a kernel's death cut short the reason, as its output. */
export function explainInCell(
  { trouble, cause: ending }: KernelSummary,
  unanswered: Unanswered
): void {
  if (!trouble || (ending === null && trouble.subject !== 'kernel')) {
    return;
  }
  const cell = unanswered.victim?.model.sharedModel;
  unanswered.keep([]);
  if (cell?.cell_type === 'code' && 'updateOutputs' in cell) {
    const { cause, summary, evidence, hint } = trouble;
    const traceback = [...new Set([summary, evidence ?? summary, hint])];
    const end = cell.getOutputs().length;
    cell.updateOutputs(end, end, [
      { output_type: 'error', ename: cause, evalue: summary, traceback }
    ]);
  }
}
