import { Notification } from '@jupyterlab/apputils';
import type { TranslationBundle } from '@jupyterlab/translation';
import type { CommandRegistry } from '@lumino/commands';
import type { TetherModel } from '../client/model';
import type { KernelSummary } from '../../protocol/views';
import { CommandIDs } from '../ids';
import { isFailure } from '../wording';

/** A kernel has one notification at a time, so that a bad hour does not leave a pile of them. */
export class TroubleNotifications {
  isOn = true;
  private readonly shown = new Map<string, string>();

  constructor(
    model: TetherModel,
    private readonly commands: CommandRegistry,
    private readonly trans: TranslationBundle
  ) {
    model.troubled.connect((_, kernel) => this.tell(kernel));
  }

  private tell({ id, displayName, trouble }: KernelSummary): void {
    const { trans, shown } = this;
    const earlier = shown.get(id);
    shown.delete(id);
    if (earlier) {
      Notification.dismiss(earlier);
    }
    if (!trouble || !this.isOn) {
      return;
    }
    const [milder, graver] =
      trouble.subject === 'worker'
        ? (['info', 'warning'] as const)
        : (['warning', 'error'] as const);
    const callback = () => void this.commands.execute(CommandIDs.showEvidence, { id });
    const notification = Notification.emit(
      trans.__('%1: %2', displayName, trouble.summary),
      isFailure(trouble.cause) ? graver : milder,
      { autoClose: false, actions: [{ label: trans.__('Show'), callback }] }
    );
    shown.set(id, notification);
  }
}
