import { Dialog, type ISessionContextDialogs } from '@jupyterlab/apputils';
import type { TranslationBundle } from '@jupyterlab/translation';
import { specNameOf } from '../common/kernelspecs';
import { allocationLabel } from '../common/labels';
import type { TetherModel } from '../models/tether-model';
import type { KernelChoice } from './consent';

/** Adds the allocations to JupyterLab's kernel picker, which has no hook for further choices. */
export function offerJobsInPicker(
  dialogs: ISessionContextDialogs,
  model: TetherModel,
  trans: TranslationBundle
): void {
  function addChoices(_: unknown, dialog: Dialog<unknown>): void {
    Dialog.tracker.widgetAdded.disconnect(addChoices);
    const group = document.createElement('optgroup');
    group.label = trans.__('Start a Kernel in a Job');
    for (const allocation of model.joinable) {
      const choice: KernelChoice = {
        name: specNameOf(allocation.profile),
        allocation: allocation.id
      };
      const label = allocationLabel(trans, allocation, model.overview?.now ?? 0);
      group.append(new Option(label, JSON.stringify(choice)));
    }
    if (group.children.length) {
      dialog.node.querySelector('select > optgroup')?.after(group);
    }
  }

  const select = dialogs.selectKernel.bind(dialogs);
  dialogs.selectKernel = context => {
    Dialog.tracker.widgetAdded.connect(addChoices);
    return select(context).finally(() => Dialog.tracker.widgetAdded.disconnect(addChoices));
  };
}
