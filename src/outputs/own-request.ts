import { KernelMessage, type Kernel } from '@jupyterlab/services';
import { isFinished, OWN_USERNAME, type Execution } from '../../protocol/executions';
import { kernelInternals } from '../common/internals';

const OUTPUTS = [
  'stream',
  'display_data',
  'execute_result',
  'error',
  'update_display_data',
  'clear_output'
];
/** What the journal had this long ago has reached the page by now, or is lost. */
const LATE_MS = 1500;

type CellFuture = Kernel.IShellFuture<
  KernelMessage.IExecuteRequestMsg,
  KernelMessage.IExecuteReplyMsg
>;
type Future = CellFuture & { handleMsg(message: KernelMessage.IMessage): Promise<void> };

/** A cell that this page has run. JupyterLab shows its output, unless some of that goes missing. */
export class OwnRequest {
  readonly sentAt = Date.now();
  /** Whether Tether is known to have it. */
  isTaken = false;
  /** Whether it may still be sent again. Tether runs it only once. */
  isWanted = true;
  /** From now on, the journal fills the cell. */
  isTakenOver = false;
  /** How many messages of output JupyterLab has been given. */
  heard = 0;
  private hasReply = false;
  private isIdle = false;
  private isAsking = false;
  /** The server has dropped output on purpose, to spare the browser. */
  private isRateLimited = false;
  private earlier: { execution: Execution; heard: number; at: number } | undefined;
  private future: Future | undefined;

  constructor(
    readonly message: KernelMessage.IExecuteRequestMsg,
    readonly kernel: Kernel.IKernelConnection
  ) {}

  /** Whether the page has seen its end. */
  get hasEnded(): boolean {
    return this.hasReply && this.isIdle;
  }

  /** Whether JupyterLab waits for no more of it. */
  get isOver(): boolean {
    return this.hasEnded || Boolean(this.future?.isDisposed);
  }

  attach(future: CellFuture | undefined): void {
    if (future?.msg.header.msg_id === this.message.header.msg_id) {
      this.future = future as Future;
      future.registerMessageHook(() => !this.isTakenOver);
    }
  }

  /** Takes a message whose parent this request is, before JupyterLab does. */
  hear({ header: { msg_type: type, session, username }, content }: KernelMessage.IMessage): void {
    this.isTaken = true;
    this.hasReply ||= type === 'execute_reply';
    this.isIdle ||= 'execution_state' in content && content.execution_state === 'idle';
    this.isAsking ||= type === 'input_request';
    if (username === OWN_USERNAME && (type === 'clear_output' || type === 'input_request')) {
      // Tether is repeating the cell's output for clients that cannot read the journal.
      this.takeOver();
    } else if (session === this.kernel.clientId) {
      this.isRateLimited = true;
    } else if (username !== OWN_USERNAME && !this.isTakenOver && OUTPUTS.includes(type)) {
      this.heard++;
    }
  }

  answered(): void {
    [this.isAsking, this.earlier] = [false, undefined];
  }

  /** The websocket has closed, and the request may have been inside it. */
  disconnected(): void {
    this.isRateLimited = false;
    this.sendAgain();
  }

  /** JupyterLab has no public way to send a message again under its old id. */
  sendAgain(): void {
    if (!this.isTaken && this.isWanted && !this.isOver && this.kernel.status !== 'dead') {
      kernelInternals(this.kernel)._sendMessage(this.message);
    }
  }

  /** Whether the page has all that the journal has. */
  hasAllOf(execution: Execution): boolean {
    return (
      (this.heard >= execution.messages || this.isRateLimited) &&
      (this.isOver || !isFinished(execution)) &&
      (this.isAsking || !execution.input)
    );
  }

  /** Takes over if something is missing, and nothing more is coming. A page that is merely slow is left alone. */
  compare(execution: Execution): void {
    const { earlier, heard } = this;
    this.isTaken = true;
    if (earlier && Date.now() - earlier.at < LATE_MS) {
      return;
    }
    this.earlier = { execution, heard, at: Date.now() };
    if (
      earlier?.heard === heard &&
      !this.hasAllOf(earlier.execution) &&
      !this.hasAllOf(execution)
    ) {
      this.takeOver();
    }
  }

  takeOver(): void {
    this.isTakenOver = true;
    if (this.future) {
      this.future.onReply = this.future.onStdin = () => undefined;
    }
  }

  /** Gives JupyterLab the reply and the idle status that it still waits for. */
  async finish({
    state,
    executionCount
  }: Pick<Execution, 'state' | 'executionCount'>): Promise<void> {
    const { future, isOver } = this;
    this.hasReply = this.isIdle = true;
    if (!future || isOver) {
      return;
    }
    const common = { session: 'tether', parentHeader: this.message.header };
    const content = { status: state, execution_count: executionCount };
    await future.handleMsg(
      KernelMessage.createMessage<KernelMessage.IExecuteReplyMsg>({
        ...common,
        msgType: 'execute_reply',
        channel: 'shell',
        content: content as KernelMessage.IExecuteReplyMsg['content']
      })
    );
    await future.handleMsg(
      KernelMessage.createMessage<KernelMessage.IStatusMsg>({
        ...common,
        msgType: 'status',
        channel: 'iopub',
        content: { execution_state: 'idle' }
      })
    );
  }
}
