import type { CodeCell } from '@jupyterlab/cells';
import type { Kernel } from '@jupyterlab/services';
import { isFinished, joinOutputs, type Execution, type Output } from '../../protocol/executions';
import type { TetherClient } from '../rest/client';
import { isSame, outputsOf, showOutputs, showQuestion, showState, withdrawQuestion } from './cells';
import type { KnownExecution } from './journals';

/** An answer that the kernel has not had after so long was lost, and the question is asked again. */
const ANSWER_MS = 10_000;
const CHECK_MS = 1000;
const CHECKS = 4;

const versionOf = ({ revision, state }: Execution) => `${revision} ${state}`;

/** An execution whose output a cell gets from the journal. */
export class FollowedCell {
  /** The execution as the cell shows it. */
  shown: Execution | undefined;
  private parts = new Map<number, Output>();
  private fetched: Execution | undefined;
  private written: { cell: CodeCell; outputs: Output[] } | undefined;
  /** In a shared document, another page may be filling the cell too. */
  private hasOtherWriter = false;
  private answered = { id: '', at: 0 };

  /** `notes` go above the outputs. A page that has shown so many `messages` keeps them until the journal has as many. */
  constructor(
    readonly cellId: string,
    private notes: Output[] = [],
    private readonly messages = 0
  ) {}

  get outputs(): Output[] {
    return [...this.notes, ...joinOutputs([...this.parts.values()])];
  }

  /** The user has cleared the cell, so all that was fetched is out of date. */
  reset(): void {
    [this.parts, this.notes] = [new Map<number, Output>(), []];
    this.fetched = this.written = undefined;
  }

  /** Fetches the parts that have changed. */
  async fetch(client: TetherClient, execution: KnownExecution): Promise<void> {
    const { fetched, parts: before } = this;
    if (fetched && versionOf(fetched) === versionOf(execution)) {
      return;
    }
    const answer = await client.outputs(execution.kernelId, execution.id, fetched?.revision ?? 0);
    if (before === this.parts) {
      this.fetched = answer.execution;
      this.parts = new Map(
        answer.parts.map(({ key, output }) => [key, output ?? before.get(key)!])
      );
    }
  }

  /** Shows what has been fetched. `kernel` is the execution's, if the notebook still has that. */
  show(cell: CodeCell, kernel: Kernel.IKernelConnection | undefined, isShared: boolean): void {
    const { fetched: execution, written } = this;
    if (!execution) {
      return;
    }
    // A cell that is moved is made anew. One that had finished brings its outputs along.
    if (execution !== this.shown || (cell !== written?.cell && !isFinished(execution))) {
      this.hasOtherWriter ||=
        isShared && written !== undefined && !isSame(outputsOf(cell), written.outputs);
      if (execution.messages >= this.messages && (!this.hasOtherWriter || isFinished(execution))) {
        showOutputs(cell, this.outputs, isShared);
      }
      showState(cell, execution);
      if (isShared && isFinished(execution)) {
        this.checkSoon(cell, execution, CHECKS);
      }
      this.written = { cell, outputs: isShared ? outputsOf(cell) : [] };
    }
    const { input } = execution;
    if (
      cell.outputArea.pendingInput &&
      (!input || (this.shown && this.shown.input?.id !== input.id))
    ) {
      withdrawQuestion(cell, kernel);
    }
    const isAnswered = input?.id === this.answered.id && Date.now() - this.answered.at < ANSWER_MS;
    if (input && kernel && !isAnswered) {
      showQuestion(cell, input, kernel, () => (this.answered = { id: input.id, at: Date.now() }));
    }
    this.shown = execution;
  }

  /** Pages that fill a shared cell at once double its outputs. Each waits a random time, so one mends that alone. */
  private checkSoon(cell: CodeCell, execution: Execution, checks: number): void {
    const check = () => {
      const isSameRun = !cell.isDisposed && cell.model.executionCount === execution.executionCount;
      if (isSameRun && this.fetched === execution && !isSame(outputsOf(cell), this.outputs)) {
        showOutputs(cell, this.outputs, true);
        this.checkSoon(cell, execution, checks - 1);
      }
    };
    if (checks && execution.executionCount !== null) {
      window.setTimeout(check, CHECK_MS * (1 + 2 * Math.random()));
    }
  }
}
