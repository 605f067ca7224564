import { Notification } from '@jupyterlab/apputils';
import type { TranslationBundle } from '@jupyterlab/translation';
import type { CommandRegistry } from '@lumino/commands';
import type { OpenSessions } from '../../models/open-sessions';
import type { TetherModel } from '../../models/tether-model';
import type { KernelSummary } from '../../../protocol/views';
import { CommandIDs } from '../../common/ids';
import { isFailure } from '../../common/labels';

/**
 * Shows a notification when something fails, unless it is the death of a kernel that is in sight.
 * A kernel has one at a time, so they do not pile up.
 */
export class TroubleNotifications {
  isOn = true;
  private readonly shown = new Map<string, string>();

  constructor(
    model: TetherModel,
    private readonly sessions: OpenSessions,
    private readonly commands: CommandRegistry,
    private readonly trans: TranslationBundle
  ) {
    model.troubled.connect((_, kernel) => this.tell(kernel));
    model.changed.connect(() => this.dismissOutdated(model.kernels));
  }

  /** A failure is old news once a later kernel of its profile runs. */
  private dismissOutdated(kernels: KernelSummary[]): void {
    for (const { id, profile, endedAt } of kernels.filter(each => this.shown.has(each.id))) {
      const isLater = (other: KernelSummary) =>
        other.profile === profile && other.createdAt > (endedAt ?? Infinity);
      if (kernels.some(other => other.state === 'running' && isLater(other))) {
        Notification.dismiss(this.shown.get(id));
        this.shown.delete(id);
      }
    }
  }

  private tell(kernel: KernelSummary): void {
    const { id, displayName, trouble } = kernel;
    const { trans, shown } = this;
    const earlier = shown.get(id);
    shown.delete(id);
    if (earlier) {
      Notification.dismiss(earlier);
    }
    // A worker's or an engine's failure has only the banner there, which goes with the next cell.
    const hasDied = kernel.cause !== null || trouble?.subject === 'kernel';
    if (!trouble || !this.isOn || (hasDied && this.sessions.isInSight(kernel))) {
      return;
    }
    const [milder, graver] =
      trouble.subject === 'worker'
        ? (['info', 'warning'] as const)
        : (['warning', 'error'] as const);
    const callback = () => void this.commands.execute(CommandIDs.showEvidence, { id });
    const notification = Notification.emit(
      trans.__('%1: %2', displayName, trouble.summary.replaceAll('`', '')),
      isFailure(trouble.cause) ? graver : milder,
      { autoClose: false, actions: [{ label: trans.__('Show'), callback }] }
    );
    shown.set(id, notification);
  }
}
