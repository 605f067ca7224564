import type { Duplex } from 'node:stream';
import { withoutPrefix } from './messages';
import { encodeMessage, handshake, MessageSplitter } from './zmtp';

/** Is told when a `Dealer` can send, of each message that it gets, and of its end. */
export interface DealerListener {
  ready(): void;
  message(frames: Buffer[]): void;
  closed(): void;
}

/** A connection to a kernel's shell, control or stdin socket. In the service, all of Jupyter's share one. */
export class Dealer {
  /** ZMQ hangs up on a message that comes before its own READY has left. */
  isGreeted = false;

  constructor(
    private readonly stream: Duplex,
    listener: DealerListener,
    identity = 'tether'
  ) {
    const splitter = new MessageSplitter();
    // A kernel asks for input by the identity of the shell connection.
    stream.write(handshake('DEALER', identity));
    stream.on('data', (chunk: Buffer) => {
      for (const frames of splitter.feed(chunk)) {
        const message = withoutPrefix(frames);
        if (!this.isGreeted) {
          this.isGreeted = true;
          listener.ready();
        } else if (message) {
          listener.message(message);
        }
      }
    });
    stream.on('drain', () => listener.ready());
    stream.on('error', () => stream.destroy());
    stream.on('close', () => listener.closed());
  }

  get canSend(): boolean {
    return this.isGreeted && this.stream.writable && !this.stream.writableNeedDrain;
  }

  send(frames: Buffer[]): void {
    this.stream.write(encodeMessage(frames));
  }

  close(): void {
    this.stream.destroy();
  }
}
