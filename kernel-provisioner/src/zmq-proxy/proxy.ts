import { once } from 'node:events';
import net from 'node:net';
import path from 'node:path';
import { pipeline, type Duplex } from 'node:stream';
import { setTimeout as delay } from 'node:timers/promises';
import { UserError } from '../util/errors';
import { inodeOf, isPrivateFolder, removeSocket } from '../util/socket-files';
import { Broadcast } from './broadcast';
import { RateLimiter } from './rate-limit';
import { abortCells, joinGreeted, type HeldSocket } from './waiting-cells';

/** With ZMQ's ipc transport, a "port" is the suffix of a socket's path. */
const KERNEL_PORTS = {
  shell_port: 1,
  iopub_port: 2,
  stdin_port: 3,
  control_port: 4,
  hb_port: 5
};

const MAX_SOCKET_PATH = 103;
/** ZMQ drops a held connection every 30 s, and is back within this time. */
const REDIAL_MS = 500;

type Dial = (port: number) => Duplex;

/**
 * The five sockets that Jupyter takes for the kernel's own. Connections are held while there is no
 * kernel, so that ZMQ keeps the user's cells, and are joined to link streams once there is.
 */
export class ZmqProxy {
  private readonly servers = new Map<number, net.Server>();
  private readonly sockets = new Set<net.Socket>();
  private readonly held = new Map<net.Socket, HeldSocket & { port: number }>();
  private lastHangUp = 0;
  private subscribing = 0;
  private aborting = 0;
  private broadcast: Broadcast | undefined;
  private opening: { dial: Dial; paced: boolean; isDue: boolean } | undefined;

  /** If it `expectsCallers`, Jupyter may be dialling these sockets already. */
  constructor(
    private readonly prefix: string,
    private expectsCallers: boolean
  ) {
    if (Buffer.byteLength(`${prefix}-1`) > MAX_SOCKET_PATH) {
      throw new UserError(
        `The path ${prefix} is too long for a socket. Set TETHER_SOCKET_DIR to a shorter folder.`
      );
    }
  }

  /** Call on every launch: Jupyter unlinks the socket files when it restarts a kernel. */
  async bind(): Promise<void> {
    this.close();
    this.lastHangUp = this.expectsCallers ? Date.now() : 0;
    this.expectsCallers = false;
    await Promise.all(Object.values(KERNEL_PORTS).map(port => this.listen(port)));
  }

  /** Makes the socket files again that a cleaner has removed. Open connections go on. */
  repair(): void {
    for (const port of [...this.servers.keys()]) {
      if (
        inodeOf(`${this.prefix}-${port}`) === undefined &&
        isPrivateFolder(path.dirname(this.prefix))
      ) {
        this.listen(port).catch(() => undefined);
      }
    }
  }

  /** Answers the cells that wait for a kernel as aborted, and gives their number. */
  async abortCells(key: string): Promise<number> {
    if (this.opening?.isDue && !this.held.size) {
      return 0;
    }
    const heldAt = (port: number) => [...this.held.values()].filter(held => held.port === port);
    this.aborting++;
    try {
      await delay(Math.max(0, this.lastHangUp + REDIAL_MS - Date.now()));
      return await abortCells(
        heldAt(KERNEL_PORTS.shell_port),
        heldAt(KERNEL_PORTS.iopub_port),
        key
      );
    } finally {
      this.aborting--;
      this.release();
    }
  }

  /** Once a socket has been greeted, its cells wait here and no longer in Jupyter. */
  get mayHoldCells(): boolean {
    return [...this.held.values()].some(({ isGreeted }) => isGreeted);
  }

  get isOpen(): boolean {
    return this.opening !== undefined;
  }

  /** Bytes that have passed on the present connections. */
  get traffic(): number {
    return [...this.sockets].reduce((sum, each) => sum + each.bytesRead + each.bytesWritten, 0);
  }

  /** Only a server has rate limits, so only its output is `paced`. */
  async open(dial: Dial, paced: boolean): Promise<void> {
    const opening = { dial, paced, isDue: false };
    this.opening = opening;
    const redial = this.lastHangUp + REDIAL_MS - Date.now();
    if (redial > 0) {
      await delay(redial);
    }
    opening.isDue = true;
    this.release();
  }

  /** New connections wait from now on. Those under way end when their streams do. */
  hold(): void {
    this.opening = undefined;
  }

  close(): void {
    this.hold();
    this.held.clear();
    this.broadcast = undefined;
    this.servers.forEach(server => server.close());
    this.servers.clear();
    this.sockets.forEach(socket => socket.destroy());
  }

  private async listen(port: number): Promise<void> {
    const file = `${this.prefix}-${port}`;
    // Closing a server removes whatever file has its name, so that comes first.
    this.servers.get(port)?.close();
    removeSocket(file);
    const server = net.createServer(socket => this.accept(socket, port));
    this.servers.set(port, server);
    await once(server.listen(file), 'listening');
  }

  private accept(socket: net.Socket, port: number): void {
    const received: Buffer[] = [];
    this.sockets.add(socket);
    this.held.set(socket, { socket, port, received, isGreeted: false });
    // Reading is the only way to notice a hang-up. ZMQ says little before it gets an answer.
    socket.on('data', chunk => received.push(chunk));
    socket.on('error', () => socket.destroy());
    socket.on('close', () => {
      this.sockets.delete(socket);
      if (this.held.delete(socket)) {
        this.lastHangUp = Date.now();
      }
    });
    this.release();
  }

  /** Subscribers go first: what a cell prints before they are in place is lost. */
  private release(): void {
    if (!this.opening?.isDue || this.aborting) {
      return;
    }
    const { dial, paced } = this.opening;
    const isIopub = (port: number) => port === KERNEL_PORTS.iopub_port;
    const inTurn = [...this.held].sort(([, a], [, b]) => +isIopub(b.port) - +isIopub(a.port));
    for (const [socket, { port, received, isGreeted }] of inTurn) {
      if (this.subscribing && !isIopub(port)) {
        return;
      }
      this.held.delete(socket);
      socket.removeAllListeners('data');
      if (isIopub(port)) {
        if (!this.broadcast || this.broadcast.isOver) {
          this.broadcast = new Broadcast(dial(port), paced ? new RateLimiter() : undefined);
        }
        this.subscribing++;
        void this.broadcast.join(socket, received, isGreeted).then(() => {
          this.subscribing--;
          this.release();
        });
      } else if (isGreeted) {
        joinGreeted(socket, received, dial(port));
      } else {
        const stream = dial(port);
        received.forEach(chunk => stream.write(chunk));
        pipeline(socket, stream, socket, () => undefined);
      }
    }
  }
}
