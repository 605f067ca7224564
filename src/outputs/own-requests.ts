import type { NotebookPanel } from '@jupyterlab/notebook';
import { KernelMessage, type Kernel } from '@jupyterlab/services';
import { Signal } from '@lumino/signaling';
import { isTethers } from '../common/kernelspecs';
import { codeCellsOf, showOutputs } from './cells';
import { OwnRequest } from './own-request';

/** A request that Tether does not have after so long was lost on its way there. */
const LOST_MS = 10_000;
const LOST = 'Tether: this cell did not reach the kernel. Run it again.\n';

const storesOutputs = ({ content: { data } }: KernelMessage.ICommMsgMsg) =>
  (data.state as { outputs?: unknown } | undefined)?.outputs !== undefined;

/** The cells that one notebook has sent to Tether's kernels, by their requests' ids. */
export class OwnRequests {
  /** The journal may have news: a cell was sent or has ended, another client is at work, an Output widget has stored its outputs, or the page is back. */
  readonly stirred = new Signal<this, 'sent' | 'heard' | 'stored' | 'reconnected'>(this);
  readonly byId = new Map<string, OwnRequest>();
  /** The kernels that are known to run a request only once, however often it is sent. */
  readonly journaled = new Set<string>();
  /** The last request for each cell, on any kernel. */
  private readonly latest = new Map<string, string>();
  private readonly watched = new WeakSet<Kernel.IKernelConnection>();

  constructor(private readonly panel: NotebookPanel) {
    const { sessionContext } = panel;
    sessionContext.kernelChanged.connect(() => this.watch(sessionContext.session?.kernel), panel);
    this.watch(sessionContext.session?.kernel);
  }

  /** The id of the last request that this page has made for a cell. */
  latestFor(cellId: string): string | undefined {
    return this.latest.get(cellId);
  }

  /** Sends again what was lost. That cannot be once a later cell has got through, so the cell then says so. */
  recoverLost(): void {
    const all = [...this.byId.values()];
    all.forEach((request, index) => {
      const { kernel, isTaken, isOver, sentAt, message } = request;
      const isConnected = kernel.connectionStatus === 'connected';
      if (
        isTaken ||
        isOver ||
        !isConnected ||
        !this.journaled.has(kernel.id) ||
        Date.now() - sentAt < LOST_MS
      ) {
        return;
      }
      if (request.isWanted && !all.slice(index).some(later => later.isTaken)) {
        return request.sendAgain();
      }
      const cell = this.cellOf(message);
      void request.finish({ state: 'aborted', executionCount: null });
      if (cell && request.isWanted && this.latest.get(cell.model.id) === message.header.msg_id) {
        showOutputs(cell, [{ output_type: 'stream', name: 'stderr', text: LOST }]);
      }
    });
  }

  private cellOf({ metadata }: KernelMessage.IMessage) {
    return codeCellsOf(this.panel).find(({ model }) => model.id === metadata.cellId);
  }

  private watch(kernel: Kernel.IKernelConnection | null | undefined): void {
    if (!kernel || this.watched.has(kernel)) {
      return;
    }
    this.watched.add(kernel);
    kernel.anyMessage.connect((_, { msg, direction }) => {
      return direction === 'send' ? this.sent(kernel, msg) : this.received(kernel, msg);
    }, this.panel);
    if (!isTethers(kernel.name)) {
      return;
    }
    const own = () => [...this.byId.values()].filter(request => request.kernel === kernel);
    kernel.connectionStatusChanged.connect((_, status) => {
      if (status === 'connected') {
        this.stirred.emit('reconnected');
      } else if (this.journaled.has(kernel.id)) {
        // They join JupyterLab's own queue now, ahead of any cell that is run meanwhile.
        own().forEach(request => request.disconnected());
      }
    }, this.panel);
    const interrupt = kernel.interrupt.bind(kernel);
    kernel.interrupt = () => {
      own().forEach(request => (request.isWanted = false));
      return interrupt();
    };
    this.stirred.emit('reconnected');
  }

  private sent(kernel: Kernel.IKernelConnection, message: KernelMessage.IMessage): void {
    const { header, metadata } = message;
    if (KernelMessage.isInputReplyMsg(message)) {
      this.byId.forEach(request => request.answered());
    } else if (KernelMessage.isCommMsgMsg(message) && storesOutputs(message)) {
      this.stirred.emit('stored');
    } else if (header.msg_type === 'execute_request' && typeof metadata.cellId === 'string') {
      const replaced = this.latest.get(metadata.cellId) ?? '';
      this.latest.set(metadata.cellId, header.msg_id);
      if (this.byId.get(replaced)?.isTaken) {
        this.byId.delete(replaced);
      }
      if (isTethers(kernel.name)) {
        const request = new OwnRequest(message as KernelMessage.IExecuteRequestMsg, kernel);
        this.byId.set(header.msg_id, request);
        // The cell gets its future just after this signal.
        queueMicrotask(() => request.attach(this.cellOf(message)?.outputArea.future));
        this.stirred.emit('sent');
      }
    }
  }

  private received(kernel: Kernel.IKernelConnection, message: KernelMessage.IMessage): void {
    const parent = message.parent_header as Partial<KernelMessage.IHeader>;
    const request = this.byId.get(parent.msg_id ?? '');
    request?.hear(message);
    const type = message.header.msg_type;
    const isNews = request
      ? request.isTakenOver || type === 'execute_reply' || type === 'update_display_data'
      : parent.msg_type === 'execute_request' || type === 'update_display_data';
    if (isNews && isTethers(kernel.name)) {
      this.stirred.emit('heard');
    }
  }
}
