import { once } from 'node:events';
import type { Socket } from 'node:net';
import { withoutPrefix } from './messages';
import { encodeMessage, handshake, identityIn, MessageSplitter } from './zmtp';

/** One of Jupyter's connections. A notebook's or a script's has its session as its identity. */
export interface Client {
  socket: Socket;
  identity: string;
}

/** Is told of the clients that come and go, and of their messages. */
export interface RouterListener {
  joined?(client: Client): void;
  left?(client: Client): void;
  message(client: Client, frames: Buffer[]): void;
}

/** Answers Jupyter's connections to a shell or stdin socket, whether or not there is a kernel yet. */
export class Router {
  private readonly sockets = new Set<Socket>();
  private readonly named = new Map<string, Client>();
  private isPaused = false;

  constructor(private readonly listener: RouterListener) {}

  /** Those of the clients that are connected. */
  get identities(): string[] {
    return [...this.named.keys()];
  }

  accept(socket: Socket): void {
    const splitter = new MessageSplitter();
    let client: Client | undefined;
    this.sockets.add(socket);
    socket.write(handshake('ROUTER'));
    socket.on('data', (chunk: Buffer) => {
      for (const frames of splitter.feed(chunk)) {
        const message = withoutPrefix(frames);
        if (!client) {
          this.join((client = { socket, identity: identityIn(frames[0]) }));
        } else if (message) {
          this.listener.message(client, message);
        }
      }
    });
    socket.on('close', () => {
      this.sockets.delete(socket);
      if (client && this.named.get(client.identity) === client) {
        this.named.delete(client.identity);
      }
      if (client) {
        this.listener.left?.(client);
      }
    });
  }

  /** The client that has this identity now. */
  find(identity = ''): Client | undefined {
    return this.named.get(identity);
  }

  send(client: Client | undefined, frames: Buffer[]): void {
    if (client?.socket.writable) {
      client.socket.write(encodeMessage(frames));
    }
  }

  /** While it is paused, further messages stay in Jupyter. */
  pause(isPaused: boolean): void {
    if (isPaused || this.isPaused) {
      this.isPaused = isPaused;
      this.sockets.forEach(socket => (isPaused ? socket.pause() : socket.resume()));
    }
  }

  /** Hangs up, and settles once all that the clients had sent by then has been read. */
  async drain(): Promise<void> {
    await Promise.allSettled([...this.sockets].map(socket => once(socket.end(), 'close')));
  }

  private join(client: Client): void {
    if (client.identity) {
      this.named.set(client.identity, client);
    }
    this.listener.joined?.(client);
  }
}
