/** Writes an execution into a cell of the open document. */
import type { CodeCell } from '@jupyterlab/cells';
import type { IOutput } from '@jupyterlab/nbformat';
import type { NotebookPanel } from '@jupyterlab/notebook';
import { KernelMessage, type Kernel } from '@jupyterlab/services';
import { JSONExt, type ReadonlyJSONValue } from '@lumino/coreutils';
import {
  isFinished,
  joinOutputs,
  type Execution,
  type InputRequest,
  type Output
} from '../../protocol/executions';
import { outputAreaInternals } from '../common/internals';

/** A notebook's code cells. */
export function codeCellsOf(panel: NotebookPanel): CodeCell[] {
  return panel.content.widgets.filter((cell): cell is CodeCell => cell.model.type === 'code');
}

/** Whether two outputs, or lists of them, are the same. */
export function isSame(a: Output | Output[], b: Output | Output[]): boolean {
  return JSONExt.deepEqual(a as ReadonlyJSONValue, b as ReadonlyJSONValue);
}

/** What a cell shows, without the echo of `input()`, which only the page has. */
export function outputsOf({ model }: CodeCell): Output[] {
  return joinOutputs(model.outputs.toJSON().filter(({ name }) => name !== 'stdin'));
}

const listOf = ({ model }: CodeCell) => model.outputs.toJSON().map(each => joinOutputs([each])[0]);

/** Adds the text that a stream at the cell's end lacks. */
function extendStream(cell: CodeCell, outputs: Output[]): void {
  const shown = listOf(cell);
  const [last, whole] = [shown[shown.length - 1], outputs[shown.length - 1]];
  if (last?.output_type === 'stream' && last.name === whole?.name && last.text !== whole.text) {
    const text = (whole.text as string).slice((last.text as string).length);
    cell.model.outputs.add({ ...whole, text });
  }
}

/**
 * Changes only the outputs that differ, so that a widget or a plot is not drawn anew. A document that
 * `isShared` is only added to or cleared, since other pages garble an output that is replaced.
 */
export function showOutputs(cell: CodeCell, outputs: Output[], isShared = false): void {
  const { model } = cell;
  if (isShared) {
    extendStream(cell, outputs);
  }
  let shown = listOf(cell);
  const isInTheWay = (output: Output, index: number) =>
    output.output_type !== outputs[index]?.output_type ||
    output.name !== outputs[index].name ||
    (isShared && !isSame(output, outputs[index]));
  // These come from the user's own kernel, so they are trusted as live ones are. What was there is not.
  if (!model.trusted || shown.some(isInTheWay)) {
    model.outputs.clear();
    model.trusted = true;
    shown = [];
  }
  outputs.forEach((output, index) => {
    if (index >= shown.length) {
      model.outputs.add(output as IOutput);
    } else if (!isSame(shown[index], output)) {
      model.outputs.set(index, output as IOutput);
    }
  });
}

/** Shows `[*]`, or the count. */
export function showState({ model }: CodeCell, execution: Execution): void {
  const count = isFinished(execution) ? execution.executionCount : null;
  const state = isFinished(execution) ? 'idle' : 'running';
  if (model.executionCount !== count) {
    model.executionCount = count;
  }
  if (model.executionState !== state) {
    model.executionState = state;
  }
}

const questionsIn = ({ outputArea }: CodeCell) =>
  outputArea.widgets.filter(({ node }) =>
    node.matches('.jp-OutputArea-stdin-item:not(.jp-OutputArea-stdin-hiding)')
  );

/** Takes away a question that no longer waits. */
export function withdrawQuestion(cell: CodeCell, kernel?: Kernel.IKernelConnection): void {
  questionsIn(cell).forEach(widget => widget.dispose());
  outputAreaInternals(cell)._pendingInput = false;
  if (kernel) {
    kernel.hasPendingInput = false;
  }
}

/** Asks as JupyterLab would, unless the cell shows a question already. */
export function showQuestion(
  cell: CodeCell,
  { id, prompt, password }: InputRequest,
  kernel: Kernel.IKernelConnection,
  onAnswer: () => void
): void {
  if (questionsIn(cell).length) {
    return;
  }
  const message = KernelMessage.createMessage<KernelMessage.IInputRequestMsg>({
    msgType: 'input_request',
    channel: 'stdin',
    msgId: id,
    session: kernel.clientId,
    content: { prompt, password }
  });
  const sendInputReply: Kernel.IKernelConnection['sendInputReply'] = (content, parent) => {
    onAnswer();
    kernel.sendInputReply(content, parent);
  };
  kernel.hasPendingInput = true;
  outputAreaInternals(cell).onInputRequest(message, { sendInputReply });
}
