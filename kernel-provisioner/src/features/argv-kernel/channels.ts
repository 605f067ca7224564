/** Passes messages between the sockets that a client has named and the service's own for the kernel. */
import net from 'node:net';
import { Broadcast } from '../../zmq-proxy/broadcast';
import { Dealer } from '../../zmq-proxy/dealer';
import { compose, isSigned, type Header } from '../../zmq-proxy/messages';
import { KERNEL_PORTS } from '../../zmq-proxy/proxy';
import { Router, type Client } from '../../zmq-proxy/router';
import { encodeMessage, handshake, MessageSplitter } from '../../zmq-proxy/zmtp';
import { listen, type Connection } from './connection';

const REDIAL_MS = 200;
const REQUEST_PORTS = ['shell_port', 'control_port', 'stdin_port'] as const;

/** A client's message, which is for the kernel unless it is kept. */
export interface Request {
  frames: Buffer[];
  /** Answers it in the kernel's place. */
  reply(frames: Buffer[]): void;
}

/** Sees each message before it is passed on. Each method gives whether the message is to go on. */
export interface ChannelFilter {
  request(request: Request): boolean;
  reply(frames: Buffer[]): boolean;
}

/** One client's connection to one socket, and the way on from there. */
interface Route {
  port: number;
  router: Router;
  waiting: Buffer[][];
  dealer?: Dealer;
}

function echo(socket: net.Socket): void {
  const splitter = new MessageSplitter();
  let count = 0;
  socket.write(handshake('ROUTER'));
  socket.on('data', (chunk: Buffer) =>
    splitter.feed(chunk).forEach(frames => count++ && socket.write(encodeMessage(frames)))
  );
}

/** The five sockets. They answer from the start, and outlast a change of service. */
export class Channels {
  private readonly iopub = new Broadcast(() => this.advance());
  private readonly routes = new Map<Client, Route>();
  private prefix: string | undefined;
  private redial: NodeJS.Timeout | undefined;

  constructor(
    private readonly connection: Connection,
    private readonly filter: ChannelFilter
  ) {}

  async listen(): Promise<void> {
    const { connection } = this;
    await Promise.all([
      listen(connection, connection.hb_port, echo),
      listen(connection, connection.iopub_port, socket => this.iopub.join(socket)),
      ...REQUEST_PORTS.map(name => {
        const router = this.routerFor(KERNEL_PORTS[name]);
        return listen(connection, connection[name], socket => router.accept(socket));
      })
    ]);
  }

  /** Begins to pass messages to the service's sockets, which have this prefix. */
  open(prefix: string): void {
    this.prefix = prefix;
    this.advance();
  }

  /** Publishes a message in the kernel's place. */
  publish(type: string, parent: Header, content: object): void {
    this.iopub.publish(
      encodeMessage(compose(this.connection.key, { msg_type: type }, parent, content))
    );
  }

  private routerFor(port: number): Router {
    const router: Router = new Router({
      joined: client => {
        this.routes.set(client, { port, router, waiting: [] });
        this.advance();
      },
      left: client => {
        this.routes.get(client)?.dealer?.close();
        this.routes.delete(client);
      },
      message: (client, frames) => {
        const request = { frames, reply: (answer: Buffer[]) => router.send(client, answer) };
        if (isSigned(this.connection.key, frames) && this.filter.request(request)) {
          this.routes.get(client)?.waiting.push(frames);
          this.advance();
        }
      }
    });
    return router;
  }

  private dial(port: number): net.Socket {
    // It is told of the end before the stream's owner, which would dial again at once.
    const pause = () => {
      this.redial ??= setTimeout(() => {
        this.redial = undefined;
        this.advance();
      }, REDIAL_MS);
    };
    return net
      .connect(`${this.prefix}-${port}`)
      .on('error', pause)
      .on('end', pause)
      .on('close', pause);
  }

  /** Opens the connections that are missing, and sends what waits. Subscribers go first, or they would miss its output. */
  private advance(): void {
    const mayDial = this.prefix !== undefined && !this.redial;
    if (mayDial && this.iopub.wantsFeed) {
      this.iopub.connect(this.dial(KERNEL_PORTS.iopub_port));
    }
    for (const [client, route] of this.routes) {
      if (mayDial && !route.dealer) {
        const listener = {
          ready: () => this.advance(),
          message: (frames: Buffer[]) =>
            this.filter.reply(frames) && route.router.send(client, frames),
          closed: () => (route.dealer = undefined)
        };
        route.dealer = new Dealer(this.dial(route.port), listener, client.identity);
      }
      while (this.iopub.isInPlace && route.dealer?.canSend && route.waiting.length) {
        route.dealer.send(route.waiting.shift()!);
      }
    }
  }
}
