/** JupyterLab starts a kernel when a notebook opens, and when a cell is run or Restart pressed with none. */
import type { JupyterFrontEnd } from '@jupyterlab/application';
import type { ISessionContext, ISessionContextDialogs } from '@jupyterlab/apputils';
import type { Kernel } from '@jupyterlab/services';
import type { TetherModel } from '../models/tether-model';
import type { OpenSessions, SessionWidget } from '../models/open-sessions';
import type { Consent } from './consent';
import { StartGuard } from './start-guard';
import { kernelInternals } from '../common/internals';
import { isTethers } from '../common/kernelspecs';

const LOOK_MS = 50;
const LONGEST_FLUSH_MS = 10_000;

/** A connection keeps its first cells back for 3 s if the kernel is silent, where no interrupt would reach them. */
function interruptAfterFlush(kernel: Kernel.IKernelConnection): void {
  const interrupt = kernel.interrupt.bind(kernel);
  const unsent = () => kernelInternals(kernel)._pendingMessages?.length;
  kernel.interrupt = async () => {
    for (let waited = 0; unsent() && waited < LONGEST_FLUSH_MS; waited += LOOK_MS) {
      await new Promise(resolve => setTimeout(resolve, LOOK_MS));
    }
    return interrupt();
  };
}

/** Puts a `StartGuard` on each notebook and console, and makes Restart and Interrupt respect it. */
export function guardStarts(
  app: JupyterFrontEnd,
  { sessions, model }: { sessions: OpenSessions; model: TetherModel },
  consent: Consent,
  dialogs: ISessionContextDialogs | null
): void {
  const guards = new WeakMap<ISessionContext, StartGuard>();
  const restoredConsoles = new Set<unknown>();
  let isRestored = false;
  void app.restored.then(() => (isRestored = true));

  app.commands.commandExecuted.connect((_, { id, args }) => {
    // Simple mode restores consoles later. They name their kernel as a tile does, but also a path.
    if (id === 'console:create' && args.path) {
      restoredConsoles.add(args.path);
    }
    const context = (app.shell.currentWidget as SessionWidget | null)?.sessionContext;
    if (/^(notebook|console):interrupt-kernel$/.test(id) && context) {
      guards.get(context)?.afterStart(() => void context.session?.kernel?.interrupt());
    }
  });

  sessions.each(widget => {
    const context = widget.sessionContext;
    model.changed.connect(() => consent.record(widget), widget);
    if (guards.has(context)) {
      return;
    }
    // As the widget is added, only a tile has named its kernel.
    const isNew = isRestored && !restoredConsoles.has(context.path);
    const clicked = isNew ? context.kernelPreference.name : undefined;
    guards.set(context, new StartGuard(widget, consent, dialogs, clicked));
    context.kernelChanged.connect((_, { oldValue, newValue }) => {
      if (newValue && newValue !== oldValue && isTethers(newValue.name)) {
        interruptAfterFlush(newValue);
      }
    });
  });

  // With no kernel, Restart would fail, or start an earlier one without a word.
  if (dialogs) {
    const restart = dialogs.restart.bind(dialogs);
    dialogs.restart = async (context, options) => {
      if (!context.hasNoKernel || !guards.get(context)?.isTethers) {
        return restart(context, options);
      }
      if (await context.startKernel()) {
        await dialogs.selectKernel(context);
      }
      return !context.hasNoKernel;
    };
  }
}
