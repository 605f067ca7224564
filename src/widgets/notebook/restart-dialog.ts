import type { NotebookPanel } from '@jupyterlab/notebook';
import { panelInternals } from '../../common/internals';
import { isTethers } from '../../common/kernelspecs';
import type { TetherModel } from '../../models/tether-model';

/**
 * Leaves out JupyterLab's "Kernel Restarting" where a cell says why the kernel died. That dialog names
 * no cause, and would cover the banner. It still shows if the kernel was idle, or Tether has no reason.
 */
export class RestartDialog {
  /** How many deaths a cell has explained, and how many it had when the kernel last answered. */
  private explained = 0;
  private outlived = 0;

  constructor(
    panel: NotebookPanel,
    private readonly model: TetherModel
  ) {
    const { statusChanged } = panel.sessionContext;
    const usual = panelInternals(panel)._onSessionStatusChanged;
    if (!usual || !statusChanged.disconnect(usual, panel)) {
      return;
    }
    statusChanged.connect((context, status) => {
      const passOn = () => panel.isDisposed || usual.call(panel, context, status);
      if (status === 'autorestarting' && isTethers(context.session?.kernel?.name)) {
        void this.isExplained().then(isSaid => isSaid || passOn());
        return;
      }
      if (status === 'idle' || status === 'busy') {
        this.outlived = this.explained;
      }
      passOn();
    }, panel);
  }

  /** Call when a cell has been given the reason for its kernel's death. */
  noteExplanation(): void {
    this.explained++;
  }

  private async isExplained(): Promise<boolean> {
    const before = this.outlived;
    // A hidden page does not ask for news.
    if (document.hidden) {
      await new Promise(shown =>
        document.addEventListener('visibilitychange', shown, { once: true })
      );
    }
    // The first refresh may join a request that left before the death.
    for (let asked = 0; asked < 2 && this.explained === before; asked++) {
      await this.model.refresh().catch(() => undefined);
    }
    return this.explained > before;
  }
}
