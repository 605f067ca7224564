/** JupyterLab's private names, where it has no public way. A test in `browser-local` fails when one moves. */
import type { ISessionContext } from '@jupyterlab/apputils';
import type { CodeCell } from '@jupyterlab/cells';
import type { NotebookPanel } from '@jupyterlab/notebook';
import type { Kernel, KernelMessage } from '@jupyterlab/services';

interface ContextInternals {
  /** The kernel that the context waits for. */
  _pendingKernelName: string;
  /** Unlike `changeKernel`, it does not wait for the context's first start. */
  _changeKernel: ISessionContext['changeKernel'];
  /** Shows the dialog "Error Starting Kernel". */
  _displayKernelError(message: string, traceback: string): Promise<void>;
}

interface KernelInternals {
  /** What the connection has not sent yet. */
  _pendingMessages?: unknown[];
  _sendMessage(message: object): void;
}

interface OutputAreaInternals {
  _pendingInput: boolean;
  /** Shows a question of `input()`. */
  onInputRequest(message: KernelMessage.IInputRequestMsg, future: object): void;
}

interface PanelInternals {
  /** Shows the dialog "Kernel Restarting". */
  _onSessionStatusChanged?: (context: ISessionContext, status: Kernel.Status) => void;
}

/** The private members of a notebook's or a console's session context. */
export const contextInternals = (context: ISessionContext): ContextInternals =>
  context as unknown as ContextInternals;

/** The private members of a kernel's connection. */
export const kernelInternals = (kernel: Kernel.IKernelConnection): KernelInternals =>
  kernel as unknown as KernelInternals;

/** The private members of a cell's output area. */
export const outputAreaInternals = ({ outputArea }: CodeCell): OutputAreaInternals =>
  outputArea as unknown as OutputAreaInternals;

/** The private members of a notebook's widget. */
export const panelInternals = (panel: NotebookPanel): PanelInternals =>
  panel as unknown as PanelInternals;
