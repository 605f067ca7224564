import type { NotebookPanel } from '@jupyterlab/notebook';
import { panelInternals } from '../../common/internals';
import { isTethers } from '../../common/kernelspecs';
import type { BannerOptions } from './banner';

/**
 * Leaves out JupyterLab's "Kernel Restarting" where the banner says why the kernel died. That dialog
 * names no cause, and would cover the banner. It still shows if Tether has no reason to give.
 */
export function skipExplainedRestarts(
  panel: NotebookPanel,
  { model, sessions }: BannerOptions
): void {
  const { statusChanged } = panel.sessionContext;
  const usual = panelInternals(panel)._onSessionStatusChanged;
  if (!usual || !statusChanged.disconnect(usual, panel)) {
    return;
  }
  let crashes = 0;
  /** How many there had been when the kernel was last known to be alive. */
  let outlived = 0;
  model.troubled.connect((_, kernel) => {
    if (kernel === sessions.kernelOf(panel) && kernel.trouble?.subject === 'kernel') {
      crashes++;
    }
  }, panel);

  /** The first refresh may join a request that left before the crash. */
  const isExplained = async () => {
    const before = outlived;
    for (let asked = 0; asked < 2 && crashes === before; asked++) {
      await model.refresh().catch(() => undefined);
    }
    return crashes > before;
  };
  statusChanged.connect((context, status) => {
    const show = () => panel.isDisposed || usual.call(panel, context, status);
    if (status === 'autorestarting' && isTethers(context.session?.kernel?.name)) {
      void isExplained().then(isSaid => isSaid || show());
      return;
    }
    if (status === 'idle') {
      outlived = crashes;
    }
    show();
  }, panel);
}
