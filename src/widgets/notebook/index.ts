import { NotebookPanel } from '@jupyterlab/notebook';
import { OutputRestorer } from '../../outputs/restorer';
import type { TetherClient } from '../../rest/client';
import { FinishedNotifications } from '../notifications/finished';
import { Offer } from './offer';
import { Banner, type BannerOptions } from './banner';
import { explainInCell } from './death-output';
import { CellProgress } from './progress';
import { PendingCells, type Cell } from './pending-cells';
import { QueueStrip } from './queue';
import { RestartDialog } from './restart-dialog';
import { explainFailedStarts } from './start-failure';
import { VariablesStrip } from './variables';

function followCells(
  panel: NotebookPanel,
  onRun: () => void,
  firstRestored: () => Cell | undefined,
  options: BannerOptions
): void {
  const { model, sessions } = options;
  const pending = new PendingCells(panel);
  const restartDialog = new RestartDialog(panel, model);
  let progress: CellProgress | undefined;
  const clear = () => {
    progress?.dispose();
    progress = undefined;
  };
  pending.changed.connect((_, what) => (what === 'run' ? onRun() : clear()));
  model.troubled.connect((_, kernel) => {
    if (kernel === sessions.kernelOf(panel) && explainInCell(kernel, pending)) {
      restartDialog.noteExplanation();
    }
  }, panel);
  model.changed.connect(() => {
    const [cell, kernel] = [firstRestored() ?? pending.first, sessions.kernelOf(panel)];
    if (cell && CellProgress.isDue(kernel)) {
      progress = progress?.isDisposed === false ? progress : new CellProgress(options);
      progress.showUnder(cell, kernel);
    } else {
      clear();
    }
  }, panel);
}

/** Gives each notebook and console strips for the queue, failures and moves, each running cell its progress, and each notebook its missed outputs. */
export function addNotebookWidgets(options: BannerOptions, client: TetherClient): void {
  const { model, commands, trans } = options;
  const notifications = new FinishedNotifications(model, client, commands, trans);
  // Several views of one document share its cells. When the first is closed, another takes its place.
  const views = new Map<unknown, NotebookPanel[]>();
  const restorers = new WeakMap<NotebookPanel, OutputRestorer>();
  const restore = (panel: NotebookPanel) => {
    const restorer = new OutputRestorer(panel, client, model);
    restorers.set(panel, restorer);
    notifications.watch(panel, restorer);
    new Offer(panel, restorer, trans);
  };
  const addView = (panel: NotebookPanel) => {
    const { context } = panel;
    views.set(context, [...(views.get(context) ?? []), panel]);
    if (views.get(context)?.length === 1) {
      restore(panel);
    }
    panel.disposed.connect(() => {
      const others = views.get(context)?.filter(each => each !== panel) ?? [];
      views.set(context, others);
      if (!others.length) {
        views.delete(context);
        restorers.get(panel)?.marks.discard();
      } else if (restorers.has(panel)) {
        restore(others[0]);
      }
    });
  };
  options.sessions.each(widget => {
    const banner = new Banner(widget, options);
    new QueueStrip(widget, options, client);
    explainFailedStarts(widget, options);
    const variables = new VariablesStrip(widget, options);
    const onRun = () => {
      banner.dismissIfOutlived();
      variables.dismissIfAllIsWell();
    };
    if (widget instanceof NotebookPanel) {
      addView(widget);
      followCells(widget, onRun, () => restorers.get(widget)?.firstUnfinished, options);
    }
  });
}
