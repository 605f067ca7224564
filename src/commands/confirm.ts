import { Dialog, showDialog } from '@jupyterlab/apputils';

/** Asks before something is lost, and gives whether the user has pressed the button with this label. */
export async function confirm(title: string, body: string, label: string): Promise<boolean> {
  const buttons = [Dialog.cancelButton(), Dialog.warnButton({ label })];
  return (await showDialog({ title, body, buttons })).button.accept;
}
