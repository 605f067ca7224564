import type { JupyterFrontEnd } from '@jupyterlab/application';
import { showErrorMessage } from '@jupyterlab/apputils';
import type { TranslationBundle } from '@jupyterlab/translation';
import type { ReadonlyPartialJSONObject } from '@lumino/coreutils';
import type { LogModel } from '../client/log-model';
import type { TetherModel } from '../client/model';
import type { TetherClient } from '../client/requests';
import type { KernelSummary } from '../../protocol/views';
import type { Starter } from '../launch/starter';
import type { OpenSessions } from '../sessions';

export interface CommandContext {
  app: JupyterFrontEnd;
  client: TetherClient;
  model: TetherModel;
  log: LogModel;
  sessions: OpenSessions;
  starter: Starter;
  trans: TranslationBundle;
  /** The file browser's. */
  currentFolder: () => string;
  selectedFile: () => string | undefined;
  showPanel: (kernelId?: string) => void;
  /** Opens the panel with its logs in sight. */
  showLogs: (kernelId: string) => void;
}

type Args = ReadonlyPartialJSONObject;

export const NO_ARGS = { args: { type: 'object', properties: {} } };
export const KERNEL_ARGS = {
  args: {
    type: 'object',
    properties: { id: { type: 'string', description: "By default, the panel's selected kernel" } }
  }
};

export function kernelIn(model: TetherModel, args: Args): KernelSummary | undefined {
  return args.id ? model.kernels.find(({ id }) => id === args.id) : model.selected;
}

/** A command that acts on one kernel, and says so when it fails. */
export function onKernel(
  model: TetherModel,
  failure: string,
  act: (kernel: KernelSummary) => Promise<unknown>
): (args: Args) => Promise<void> {
  return async args => {
    const kernel = kernelIn(model, args);
    try {
      await (kernel && act(kernel));
    } catch (error) {
      await showErrorMessage(failure, error as Error);
    }
    await model.refresh();
  };
}
