import { Dialog, showDialog } from '@jupyterlab/apputils';
import * as React from 'react';
import { CommandIDs } from '../../common/ids';
import { contextInternals } from '../../common/internals';
import { isTethers } from '../../common/kernelspecs';
import { Prose } from '../../components/elements';
import { Explanation } from '../../components/explanation';
import type { SessionWidget } from '../../models/open-sessions';
import type { BannerOptions } from './banner';

/** Shows why a kernel of Tether's did not start. JupyterLab's own dialog would cut that off at its edge. */
export function explainFailedStarts(
  widget: SessionWidget,
  { model, sessions, commands, trans }: BannerOptions
): void {
  const context = contextInternals(widget.sessionContext);
  const usual = context._displayKernelError?.bind(context);
  context._displayKernelError = async (message, traceback) => {
    await model.refresh().catch(() => undefined);
    const last = sessions.kernelOf(widget)?.trouble;
    const trouble = last && message.includes(last.summary) ? last : undefined;
    if (!trouble && !isTethers(widget.sessionContext.kernelPreference.name)) {
      return usual(message, traceback);
    }
    const help = Dialog.cancelButton({ label: trans.__('Help'), actions: ['help'] });
    const { button } = await showDialog({
      title: trans.__('Error Starting Kernel'),
      body: (
        <div className="jp-tether-failure">
          {trouble ? <Explanation diagnosis={trouble} /> : <Prose text={message} />}
          {!trouble && traceback && (
            <details>
              <summary>{trans.__('Details')}</summary>
              <pre>{traceback}</pre>
            </details>
          )}
        </div>
      ),
      buttons: [...(trouble ? [help] : []), Dialog.okButton()]
    });
    if (button.actions.length) {
      await commands.execute(CommandIDs.showManual, { cause: trouble!.cause });
    }
  };
}
