import type { Socket } from 'node:net';
import { pipeline, Writable, type Duplex } from 'node:stream';
import type { RateLimiter } from './rate-limit';
import { endOfFrames, handshake, MessageScanner, SUBSCRIPTION, type MessageInfo } from './zmtp';

const SUBSCRIBE_WAIT_MS = 5000;
/** Live output is never so far ahead of its time, and passes at once. */
const SLACK_MS = 50;
const QUICKEST_BEHIND_BYTES = 2 ** 20;
/** Output is held back while any subscriber is this far behind. */
export const SLOWEST_BEHIND_BYTES = 16 * 2 ** 20;
/** A subscriber that holds the others back for this long is disconnected. */
export const STALLED_MS = 30_000;

/** Settles once so many frames have come. */
function receiveFrames(socket: Socket, received: Buffer[], frames: number): Promise<void> {
  return new Promise(resolve => {
    function listen(chunk: Buffer) {
      received.push(chunk);
      if (endOfFrames(Buffer.concat(received), frames)) {
        socket.off('data', listen);
        resolve();
      }
    }
    socket.on('data', listen);
    listen(Buffer.alloc(0));
  });
}

/**
 * One subscription to the kernel's output, for all of Jupyter's. A server has one of its own and one
 * for each page, and the link would otherwise carry each byte once for each.
 */
export class Broadcast {
  isOver = false;
  private readonly members = new Set<Socket>();
  /** Those that have subscribed. One that does so in the middle of a message waits for the next. */
  private readonly recipients = new Set<Socket>();
  private readonly awaitingBoundary = new Set<Socket>();
  private readonly scanner = new MessageScanner();
  /** What the kernel has said, until it is ready for a subscription. */
  private greeting: Buffer | undefined = Buffer.alloc(0);
  private markSubscribed = (): void => undefined;
  private readonly subscribed = new Promise<void>(resolve => (this.markSubscribed = resolve));
  private isMidway = false;
  private blocked: { proceed: () => void; timer: NodeJS.Timeout } | undefined;

  /** With a `rateLimiter`, each message's last byte is kept back until it is due. */
  constructor(
    private readonly stream: Duplex,
    private readonly rateLimiter?: RateLimiter
  ) {
    const sink = new Writable({ write: (chunk: Buffer, _, done) => this.take(chunk, done) });
    stream.write(handshake('SUB'));
    pipeline(stream, sink, () => {
      this.isOver = true;
      this.markSubscribed();
      this.members.forEach(socket => socket.end());
    });
  }

  /** Settles once it will get whatever the kernel says next, or has had its time. */
  async join(socket: Socket, received: Buffer[], isGreeted = false): Promise<void> {
    this.members.add(socket);
    socket.on('drain', () => this.unblock());
    if (!isGreeted) {
      socket.write(handshake('PUB'));
    }
    const left = new Promise<void>(resolve => socket.on('close', resolve));
    void left.then(() => this.leave(socket));
    // Its READY and a subscription. It picks out its own topics.
    const admitted = receiveFrames(socket, received, 2).then(() => {
      (this.isMidway ? this.awaitingBoundary : this.recipients).add(socket);
      this.unblock();
    });
    const late = new Promise(resolve => setTimeout(resolve, SUBSCRIBE_WAIT_MS).unref());
    await Promise.race([Promise.all([admitted, this.subscribed]), left, late]);
  }

  private leave(socket: Socket): void {
    [this.members, this.recipients, this.awaitingBoundary].forEach(each => each.delete(socket));
    if (!this.members.size) {
      this.isOver = true;
      this.stream.destroy();
    }
    this.unblock();
  }

  private take(chunk: Buffer, done: () => void): void {
    if (this.greeting) {
      this.greeting = Buffer.concat([this.greeting, chunk]);
      const end = endOfFrames(this.greeting, 1);
      if (!end) {
        return done();
      }
      [chunk, this.greeting] = [this.greeting.subarray(end), undefined];
      this.stream.write(SUBSCRIPTION);
      this.markSubscribed();
    }
    this.pass(chunk, this.scanner.feed(chunk), done);
  }

  private pass(
    chunk: Buffer,
    ends: Iterator<[number, MessageInfo]>,
    done: () => void,
    from = 0
  ): void {
    for (let next = ends.next(); !next.done; next = ends.next()) {
      const [last, message] = next.value;
      const now = performance.now();
      const wait = (this.rateLimiter?.next(message, now) ?? now) - now;
      if (wait > SLACK_MS && !this.isOver) {
        this.send(chunk.subarray(from, last), true);
        setTimeout(() => {
          this.send(chunk.subarray(last, last + 1), false);
          this.pass(chunk, ends, done, last + 1);
        }, wait);
        return;
      }
      if (this.awaitingBoundary.size) {
        this.send(chunk.subarray(from, (from = last + 1)), false);
      }
    }
    this.send(chunk.subarray(from), this.scanner.isMidway);
    if (this.isBehind()) {
      this.blocked = { proceed: done, timer: setInterval(() => this.dropStalled(), STALLED_MS) };
    } else {
      done();
    }
  }

  private send(bytes: Buffer, isMidway: boolean): void {
    if (bytes.length) {
      this.recipients.forEach(socket => socket.write(bytes));
    }
    this.isMidway = isMidway;
    if (!isMidway) {
      this.awaitingBoundary.forEach(socket => this.recipients.add(socket));
      this.awaitingBoundary.clear();
    }
  }

  private get subscribers(): Socket[] {
    return [...this.recipients, ...this.awaitingBoundary];
  }

  private isBehind(): boolean {
    const lags = this.subscribers.map(socket => socket.writableLength);
    return (
      lags.some(lag => lag > SLOWEST_BEHIND_BYTES) ||
      (lags.length > 0 && lags.every(lag => lag > QUICKEST_BEHIND_BYTES))
    );
  }

  private unblock(): void {
    const { blocked } = this;
    if (blocked && !this.isBehind()) {
      this.blocked = undefined;
      clearInterval(blocked.timer);
      blocked.proceed();
    }
  }

  /** A console that has been suspended must not hold up the notebook. ZMQ would drop its output too. */
  private dropStalled(): void {
    const { subscribers } = this;
    if (subscribers.some(socket => !socket.writableLength)) {
      subscribers
        .filter(socket => socket.writableLength > SLOWEST_BEHIND_BYTES)
        .forEach(socket => socket.destroy());
    }
  }
}
