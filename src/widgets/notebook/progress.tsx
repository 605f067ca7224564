import { ReactWidget } from '@jupyterlab/ui-components';
import type { PanelLayout } from '@lumino/widgets';
import * as React from 'react';
import type { KernelSummary, Tasks } from '../../../protocol/views';
import { CommandIDs } from '../../common/ids';
import { Link } from '../../components/elements';
import { summary } from '../../common/labels';
import type { BannerOptions } from './banner';
import type { Cell } from './pending-cells';

/**
 * Shows the engine's tasks, or the wait for the kernel, under the running cell. It is no output,
 * so it is not saved.
 */
export class CellProgress extends ReactWidget {
  private kernel: KernelSummary | undefined;

  constructor(private readonly options: Pick<BannerOptions, 'commands' | 'trans'>) {
    super();
  }

  /** Whether there is anything to say of a cell that this kernel has not answered. */
  static isDue(kernel: KernelSummary | undefined): kernel is KernelSummary {
    return (
      kernel !== undefined && !kernel.cause && (kernel.state !== 'running' || kernel.tasks !== null)
    );
  }

  showUnder(cell: Cell, kernel: KernelSummary): void {
    this.kernel = kernel;
    if (this.parent !== cell) {
      (cell.layout as PanelLayout).addWidget(this);
    }
    this.update();
  }

  render(): React.ReactElement | null {
    const { kernel } = this;
    const { trans } = this.options;
    if (!kernel) {
      return null;
    }
    return (
      <div className="jp-tether-cell-progress">
        {kernel.state === 'running' && kernel.tasks
          ? this.renderTasks(kernel, kernel.tasks)
          : trans.__('Waiting for the kernel. %1', summary(trans, kernel))}
      </div>
    );
  }

  private renderTasks(
    kernel: KernelSummary,
    { done, running, failed, left }: Tasks
  ): React.ReactElement {
    const { commands, trans } = this.options;
    const { id, takesTasks, workersWanted, wait } = kernel;
    const isStarved = left > 0 && !takesTasks;
    const isComing =
      workersWanted > 0 || kernel.scaling?.isResting || kernel.scaling?.isFollowing !== false;
    return (
      <>
        <progress value={done} max={done + left || 1} aria-label={trans.__('Tasks done')} />
        <span>{trans.__('%1 of %2 tasks done', done, done + left)}</span>
        {running > 0 && <span>{trans.__('%1 running', running)}</span>}
        {failed > 0 && <strong>{trans.__('%1 failed', failed)}</strong>}
        {isStarved && (
          <strong>
            {isComing
              ? trans.__('Waiting for workers to start. %1', wait?.text ?? '')
              : trans.__('There is no worker. Add one in the Tether panel.')}
          </strong>
        )}
        <Link onClick={() => void commands.execute(CommandIDs.cancelWork, { id })}>
          {trans.__('Cancel')}
        </Link>
      </>
    );
  }
}
