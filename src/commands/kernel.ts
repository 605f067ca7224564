import { KernelAPI } from '@jupyterlab/services';
import { refreshIcon, stopIcon } from '@jupyterlab/ui-components';
import { CommandIDs } from '../common/ids';
import { confirm } from './confirm';
import { KERNEL_ARGS, kernelIn, onKernel, type CommandContext } from './context';

/** Adds the commands that restart and stop a kernel. */
export function addKernelCommands({ app, client, model, sessions, trans }: CommandContext): void {
  const { commands, serviceManager } = app;
  const isThisServers = (id: string) =>
    [...serviceManager.kernels.running()].some(kernel => kernel.id === id);

  commands.addCommand(CommandIDs.restart, {
    label: trans.__('Restart Tether Kernel…'),
    caption: trans.__('Restart the kernel, and keep its job and workers'),
    icon: refreshIcon,
    describedBy: KERNEL_ARGS,
    isEnabled: args => {
      const kernel = kernelIn(model, args);
      return kernel?.state === 'running' && isThisServers(kernel.id);
    },
    execute: onKernel(
      model,
      trans.__('The kernel did not restart'),
      async ({ id, displayName }) => {
        const body = trans.__(
          'All variables in %1 will be lost. It keeps its job and its workers.',
          displayName
        );
        if (await confirm(trans.__('Restart Kernel?'), body, trans.__('Restart'))) {
          // A notebook that restarts its own kernel also gives up the cells that it waits for.
          await (sessions.using(id)?.restartKernel() ??
            KernelAPI.restartKernel(id, serviceManager.serverSettings));
        }
      }
    )
  });

  commands.addCommand(CommandIDs.stop, {
    label: trans.__('Stop Tether Kernel…'),
    caption: trans.__('Stop the kernel, and end its job if nothing else uses it'),
    icon: stopIcon,
    describedBy: KERNEL_ARGS,
    isEnabled: args => kernelIn(model, args)?.cause === null,
    execute: onKernel(model, trans.__('The kernel did not stop'), async ({ id, displayName }) => {
      const { kernels = [], terminals = 0, isBorrowed = false } = model.allocationOf(id) ?? {};
      const body =
        isBorrowed || kernels.length + terminals > 1
          ? trans.__('All variables in %1 will be lost. Its job goes on.', displayName)
          : trans.__('The job of %1 will end, and all variables will be lost.', displayName);
      if (await confirm(trans.__('Stop Kernel?'), body, trans.__('Stop'))) {
        await (sessions.using(id)?.shutdown() ??
          (isThisServers(id) ? serviceManager.kernels.shutdown(id) : client.stop(id)));
      }
    })
  });
}
