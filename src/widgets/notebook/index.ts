import { NotebookPanel } from '@jupyterlab/notebook';
import { Banner, type BannerOptions } from './banner';
import { explainInCell } from './death-output';
import { CellProgress } from './progress';
import { PendingCells } from './pending-cells';

function followCells(panel: NotebookPanel, banner: Banner, options: BannerOptions): void {
  const { model, sessions } = options;
  const pending = new PendingCells(panel);
  let progress: CellProgress | undefined;
  const clear = () => {
    progress?.dispose();
    progress = undefined;
  };
  pending.changed.connect((_, what) => (what === 'run' ? banner.dismissIfOutlived() : clear()));
  model.troubled.connect(
    (_, kernel) => kernel === sessions.kernelOf(panel) && explainInCell(kernel, pending),
    panel
  );
  model.changed.connect(() => {
    const [cell, kernel] = [pending.first, sessions.kernelOf(panel)];
    if (cell && CellProgress.isDue(kernel)) {
      progress = progress?.isDisposed === false ? progress : new CellProgress(options);
      progress.showUnder(cell, kernel);
    } else {
      clear();
    }
  }, panel);
}

/** Gives each notebook and console a banner for failures, and each running cell its progress. */
export function addNotebookWidgets(options: BannerOptions): void {
  options.sessions.each(widget => {
    const banner = new Banner(widget, options);
    if (widget instanceof NotebookPanel) {
      followCells(widget, banner, options);
    }
  });
}
