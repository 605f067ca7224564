import type { JupyterFrontEnd } from '@jupyterlab/application';
import { Dialog, showDialog, showErrorMessage } from '@jupyterlab/apputils';
import { KernelAPI } from '@jupyterlab/services';
import type { TranslationBundle } from '@jupyterlab/translation';
import { downloadIcon, moveDownIcon, refreshIcon, stopIcon } from '@jupyterlab/ui-components';
import type { LogModel } from './client/log-model';
import type { TetherModel } from './client/model';
import type { TetherClient } from './client/requests';
import type { KernelView } from './client/types';
import { CommandIDs } from './ids';
import type { OpenSessions } from './sessions';

interface Options {
  app: JupyterFrontEnd;
  client: TetherClient;
  model: TetherModel;
  log: LogModel;
  sessions: OpenSessions;
  trans: TranslationBundle;
  showPanel: () => void;
}

const describedBy = { args: { type: 'object', properties: {} } };

function save(parts: string[], fileName: string): void {
  const href = URL.createObjectURL(new Blob(parts, { type: 'text/plain' }));
  Object.assign(document.createElement('a'), { href, download: fileName }).click();
  URL.revokeObjectURL(href);
}

export function addCommands({
  app,
  client,
  model,
  log,
  sessions,
  trans,
  showPanel
}: Options): void {
  const { commands, serviceManager } = app;
  const isThisServers = (id: string) =>
    [...serviceManager.kernels.running()].some(kernel => kernel.id === id);

  async function confirm(title: string, body: string, label: string): Promise<boolean> {
    const buttons = [Dialog.cancelButton(), Dialog.warnButton({ label })];
    return (await showDialog({ title, body, buttons })).button.accept;
  }

  /** A command that acts on the kernel selected in the panel. */
  function onSelected(
    failure: string,
    act: (kernel: KernelView) => Promise<void>
  ): () => Promise<void> {
    return async () => {
      try {
        await (model.selected && act(model.selected));
      } catch (error) {
        await showErrorMessage(failure, error as Error);
      }
      await model.refresh();
    };
  }

  commands.addCommand(CommandIDs.showPanel, {
    label: trans.__('Show Tether Panel'),
    describedBy,
    execute: showPanel
  });

  commands.addCommand(CommandIDs.restart, {
    label: trans.__('Restart Tether Kernel…'),
    caption: trans.__('Restart the kernel, and keep its job and workers'),
    icon: refreshIcon,
    describedBy,
    isEnabled: () => model.selected?.state === 'running' && isThisServers(model.selected.id),
    execute: onSelected(trans.__('The kernel did not restart'), async ({ id, displayName }) => {
      const body = trans.__(
        'All variables in %1 will be lost. It keeps its job and its workers.',
        displayName
      );
      if (await confirm(trans.__('Restart Kernel?'), body, trans.__('Restart'))) {
        // A notebook that restarts its own kernel also gives up the cells that it waits for.
        await (sessions.using(id)?.restartKernel() ??
          KernelAPI.restartKernel(id, serviceManager.serverSettings));
      }
    })
  });

  commands.addCommand(CommandIDs.stop, {
    label: trans.__('Stop Tether Kernel…'),
    caption: trans.__('Stop the kernel, and end its job'),
    icon: stopIcon,
    describedBy,
    isEnabled: () => model.selected?.cause === null,
    execute: onSelected(trans.__('The kernel did not stop'), async ({ id, displayName }) => {
      const body = trans.__('The job of %1 will end, and all variables will be lost.', displayName);
      if (await confirm(trans.__('Stop Kernel?'), body, trans.__('Stop'))) {
        await (sessions.using(id)?.shutdown() ??
          (isThisServers(id) ? serviceManager.kernels.shutdown(id) : client.stop(id)));
      }
    })
  });

  commands.addCommand(CommandIDs.followLog, {
    label: trans.__('Follow Tether Log'),
    caption: trans.__('Follow new lines'),
    icon: moveDownIcon,
    describedBy,
    isEnabled: () => model.selected !== undefined,
    isToggled: () => log.following,
    execute: () => log.follow(!log.following)
  });

  commands.addCommand(CommandIDs.downloadLog, {
    label: trans.__('Download Tether Log'),
    caption: trans.__('Download the whole log'),
    icon: downloadIcon,
    describedBy,
    isEnabled: () => model.selected !== undefined,
    execute: onSelected(trans.__('The log was not downloaded'), async ({ id, profile }) => {
      const { source } = log;
      save(await client.wholeLog(id, source), `${profile}-${id.slice(0, 8)}-${source}.log`);
    })
  });

  log.changed.connect(() =>
    Object.values(CommandIDs).forEach(id => commands.notifyCommandChanged(id))
  );
}
