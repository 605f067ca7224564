import { NotebookActions, type NotebookPanel } from '@jupyterlab/notebook';
import { Signal } from '@lumino/signaling';

/** A cell's widget in a notebook. */
export type Cell = NotebookPanel['content']['widgets'][number];

/** The cells that have been run and have had no answer. JupyterLab forgets them as their kernel dies. */
export class PendingCells {
  readonly changed = new Signal<this, 'run' | 'answered'>(this);
  private cells: Cell[] = [];
  private crashed: Cell | undefined;

  constructor(panel: NotebookPanel) {
    NotebookActions.executionScheduled.connect((_, { notebook, cell }) => {
      if (notebook === panel.content && cell.model.sharedModel.getSource().trim()) {
        this.cells.push(cell);
        this.crashed = undefined;
        this.changed.emit('run');
      }
    }, panel);
    NotebookActions.executed.connect((_, { cell, success }) => {
      const at = this.cells.lastIndexOf(cell);
      // A failure aborts the cells that follow.
      if (at >= 0) {
        this.keep(success ? this.cells.slice(at + 1) : []);
      }
    }, panel);
    // After a crash, "autorestarting" follows "restarting". Both may come before Tether's reason.
    let interrupted: Cell | undefined;
    panel.sessionContext.statusChanged.connect((_, status) => {
      if (status === 'restarting') {
        interrupted = this.first;
        this.keep([]);
      } else if (status === 'autorestarting') {
        this.crashed = interrupted;
      }
    }, panel);
    panel.sessionContext.kernelChanged.connect(
      (_, { newValue }) => newValue && this.keep([]),
      panel
    );
  }

  /** The one that runs, or is the next to. */
  get first(): Cell | undefined {
    return this.cells.find(({ isDisposed }) => !isDisposed);
  }

  /** The one that its kernel's death has cut short. */
  get interrupted(): Cell | undefined {
    return this.crashed?.isDisposed === false ? this.crashed : this.first;
  }

  keep(cells: Cell[]): void {
    this.cells = cells;
    this.crashed = undefined;
    this.changed.emit('answered');
  }
}
