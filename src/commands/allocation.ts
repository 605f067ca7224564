import { showErrorMessage } from '@jupyterlab/apputils';
import { notebookIcon, terminalIcon } from '@jupyterlab/ui-components';
import type { ReadonlyPartialJSONObject as Args } from '@lumino/coreutils';
import type { AllocationView } from '../../protocol/views';
import { CommandIDs } from '../common/ids';
import { allocationName } from '../common/labels';
import { confirm } from './confirm';
import type { CommandContext } from './context';

const ARGS = {
  args: {
    type: 'object',
    properties: {
      id: {
        type: 'string',
        description: "A kernel's or an allocation's. By default, the selected kernel's"
      },
      cwd: { type: 'string' },
      isLauncher: { type: 'boolean' }
    }
  }
};

/** Adds the commands that open a further notebook or a terminal in an allocation, and stop it. */
export function addAllocationCommands(context: CommandContext): void {
  const { app, client, model, starter, trans, currentFolder } = context;
  const { commands, serviceManager } = app;
  const idIn = ({ id }: Args) => (typeof id === 'string' ? id : model.selected?.id);
  const allocationIn = (args: Args) => model.allocationOf(idIn(args));

  /** Makes a command's `execute`. The second half of a double click does nothing. */
  function onAllocation(
    failure: string,
    act: (allocation: AllocationView, args: Args) => Promise<unknown>
  ) {
    let isUnderWay = false;
    return async (args: Args) => {
      if (isUnderWay) {
        return undefined;
      }
      isUnderWay = true;
      try {
        const allocation = allocationIn(args);
        if (!allocation) {
          throw new Error(trans.__('This job has ended.'));
        }
        return await act(allocation, args);
      } catch (error) {
        return await showErrorMessage(failure, error as Error);
      } finally {
        isUnderWay = false;
        void model.refresh();
      }
    };
  }

  commands.addCommand(CommandIDs.newNotebook, {
    label: args => (args.isLauncher ? trans.__('Notebook') : trans.__('New Notebook in This Job')),
    caption: trans.__('A notebook with a kernel of its own in this job'),
    icon: notebookIcon,
    describedBy: ARGS,
    isEnabled: args => allocationIn(args)?.isJoinable ?? false,
    execute: onAllocation(trans.__('The kernel was not launched'), async (allocation, args) => {
      const cwd = typeof args.cwd === 'string' ? args.cwd : currentFolder();
      const { id, name } = await starter.join(allocation.id, cwd);
      return commands.execute('notebook:create-new', { cwd, kernelId: id, kernelName: name });
    })
  });

  commands.addCommand(CommandIDs.openTerminal, {
    label: args =>
      args.isLauncher ? trans.__('Terminal') : trans.__('Open a Terminal in This Job'),
    caption: trans.__("A shell on this job's first node"),
    icon: terminalIcon,
    describedBy: ARGS,
    isEnabled: args => {
      const allocation = allocationIn(args);
      return Boolean(
        allocation?.isJoinable && ['running', 'reconnecting'].includes(allocation.state)
      );
    },
    execute: onAllocation(trans.__('The terminal was not opened'), async (allocation, args) => {
      const { name } = await client.openTerminal(idIn(args) ?? allocation.id);
      await serviceManager.terminals.refreshRunning();
      return commands.execute('terminal:open', { name });
    })
  });

  commands.addCommand(CommandIDs.stopJob, {
    label: trans.__('Stop Tether Job…'),
    describedBy: ARGS,
    isEnabled: args => allocationIn(args) !== undefined,
    execute: onAllocation(trans.__('The job did not stop'), async allocation => {
      const name = allocationName(trans, allocation);
      const body = allocation.isBorrowed
        ? trans.__(
            "%1 is your own, and goes on. Tether's kernels and terminals in it will end, and their variables will be lost.",
            name
          )
        : trans.__(
            '%1 will end, with all its kernels and terminals. Their variables will be lost.',
            name
          );
      if (await confirm(trans.__('Stop All in This Job?'), body, trans.__('Stop'))) {
        await client.stopAllocation(allocation.id);
      }
    })
  });
}
