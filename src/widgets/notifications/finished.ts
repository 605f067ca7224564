import { Notification } from '@jupyterlab/apputils';
import { PathExt } from '@jupyterlab/coreutils';
import type { NotebookPanel } from '@jupyterlab/notebook';
import type { TranslationBundle } from '@jupyterlab/translation';
import type { CommandRegistry } from '@lumino/commands';
import { isFinished, type Execution } from '../../../protocol/executions';
import type { KernelSummary } from '../../../protocol/views';
import { duration } from '../../common/labels';
import type { TetherModel } from '../../models/tether-model';
import type { OutputRestorer } from '../../outputs/restorer';
import type { TetherClient } from '../../rest/client';

const LONG_MS = 60_000;
/** Under this key, the browser remembers what the user has been told of, or has seen. */
const STORAGE_KEY = 'jupyterlab-tether:finished';
const REMEMBERED = 500;

function isNews(id: string): boolean {
  const known = (localStorage.getItem(STORAGE_KEY) ?? '').split(' ');
  if (!known.includes(id)) {
    localStorage.setItem(STORAGE_KEY, [...known, id].slice(-REMEMBERED).join(' '));
  }
  return !known.includes(id);
}

/** Says when a long cell has ended out of the user's sight, and when a batch job has. */
export class FinishedNotifications {
  private readonly open = new Set<NotebookPanel>();
  private readonly states = new Map<string, string>();
  private readonly shown = new Map<string, string>();
  private visibleSince = 0;

  constructor(
    private readonly model: TetherModel,
    private readonly client: TetherClient,
    private readonly commands: CommandRegistry,
    private readonly trans: TranslationBundle
  ) {
    document.addEventListener('visibilitychange', () => (this.visibleSince = Date.now()));
    model.changed.connect(() =>
      model.kernels.forEach(
        kernel => void this.lookAt(kernel).catch(() => this.states.delete(kernel.id))
      )
    );
  }

  /** An open notebook knows of its own cells. */
  watch(panel: NotebookPanel, restorer: OutputRestorer): void {
    this.open.add(panel);
    panel.disposed.connect(() => this.open.delete(panel));
    restorer.finished.connect((_, { execution, wasMissed }) => {
      const wasHidden =
        document.hidden || !panel.isVisible || (execution.finishedAt ?? 0) < this.visibleSince;
      this.tellOfCell(
        panel.context.path,
        execution,
        !execution.isSettled && (wasMissed || wasHidden)
      );
    });
  }

  /** Asks about a kernel with no open notebook when it is first seen, and whenever it has come to rest. */
  private async lookAt(kernel: KernelSummary): Promise<void> {
    const { id, state, busy, run } = kernel;
    const now = `${state} ${!run && busy}`;
    const isSame = this.states.get(id) === now;
    this.states.set(id, now);
    const path = this.model.pathOf(kernel);
    if (isSame) {
      return;
    }
    if (run && state === 'ended') {
      await this.tellOfRun(id);
    } else if (path && ![...this.open].some(({ context }) => context.path === path)) {
      const { executions } = await this.client.executions(id);
      executions.forEach(execution => this.tellOfCell(path, execution, !execution.isSettled));
    }
  }

  private tellOfCell(path: string, execution: Execution, wasUnseen: boolean): void {
    const { id, state, startedAt, finishedAt } = execution;
    const took = startedAt && finishedAt ? finishedAt - startedAt : 0;
    // A cell that was cut short has a notification of its own, with the reason.
    if (
      took <= LONG_MS ||
      !isFinished(execution) ||
      state === 'aborted' ||
      !isNews(id) ||
      !wasUnseen
    ) {
      return;
    }
    const { trans } = this;
    const words = [PathExt.basename(path), duration(trans, took)];
    const text =
      state === 'ok'
        ? trans.__('%1: a cell has finished, after %2.', ...words)
        : trans.__('%1: a cell has failed, after %2.', ...words);
    this.tell(path, text, state === 'ok', path);
  }

  private async tellOfRun(id: string): Promise<void> {
    const { trans } = this;
    const { state, notebook, output, message, isWritten } = await this.client.run(id);
    if ((state === 'ok' || state === 'error') && isNews(id)) {
      const lines = [
        state === 'ok'
          ? trans.__('%1 has run.', PathExt.basename(notebook))
          : trans.__('%1 has failed.', PathExt.basename(notebook)),
        isWritten && trans.__('The result is in %1.', PathExt.basename(output)),
        message
      ];
      const path = isWritten ? this.model.pathOf({ notebook: output }) : undefined;
      this.tell(id, lines.filter(Boolean).join(' '), state === 'ok', path, {
        kernelPreference: { shouldStart: false }
      });
    }
  }

  /** Each subject has one notification at a time. A hidden page also gives one on the desktop, if it may. */
  private tell(subject: string, text: string, isGood: boolean, path?: string, options = {}): void {
    const { trans, shown } = this;
    const desktop = window.Notification as typeof window.Notification | undefined;
    const open = () => void this.commands.execute('docmanager:open', { path, ...options });
    const actions = [
      ...(path ? [{ label: trans.__('Open'), callback: open }] : []),
      ...(desktop?.permission === 'default'
        ? [
            {
              label: trans.__('Notify on the Desktop Too'),
              callback: () => void desktop.requestPermission()
            }
          ]
        : [])
    ];
    if (shown.has(subject)) {
      Notification.dismiss(shown.get(subject));
    }
    shown.set(
      subject,
      Notification.emit(text, isGood ? 'success' : 'warning', { autoClose: false, actions })
    );
    if (document.hidden && desktop?.permission === 'granted') {
      new desktop('Tether', { body: text, tag: subject }).onclick = () => window.focus();
    }
  }
}
