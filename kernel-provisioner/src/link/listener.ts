import { once } from 'node:events';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import os from 'node:os';
import { createWebSocketStream, WebSocketServer } from 'ws';
import type { Certificate } from '../util/certificate';
import { codeOf } from '../util/errors';
import { Connection } from './connection';
import { FrameType, MAX_PAYLOAD } from './frames';
import { hello, PROTOCOL_VERSION, type Hello } from './messages';

/** Who must be able to dial in: only this machine, or other hosts too. */
export type Reach = 'loopback' | 'network';

/** How an agent finds the service. */
export interface Endpoint {
  addresses: string[];
  port: number;
}

/** Takes the connection over, or refuses it. */
export type Greeter = (hello: Hello, received: number, connection: Connection) => void;

function networkAddresses(): string[] {
  return Object.values(os.networkInterfaces())
    .flatMap(addresses => addresses ?? [])
    .filter(({ internal, scopeid }) => !internal && !scopeid)
    .sort((a, b) => a.family.localeCompare(b.family))
    .map(({ address }) => address);
}

function parseJson(payload: Buffer): unknown {
  try {
    return JSON.parse(payload.toString());
  } catch {
    return undefined;
  }
}

/** Accepts agents' websockets over TLS. */
export class LinkListener {
  private readonly server: https.Server;

  constructor(
    private readonly reach: Reach,
    certificate: Certificate,
    greet: Greeter
  ) {
    this.server = https.createServer(
      { ...certificate, handshakeTimeout: 10_000, headersTimeout: 10_000, noDelay: true },
      (_request, response) => response.writeHead(404, { connection: 'close' }).end()
    );
    const sockets = new WebSocketServer({ noServer: true, maxPayload: 2 * MAX_PAYLOAD });
    this.server.on('upgrade', (request, socket, head) =>
      sockets.handleUpgrade(request, socket, head, websocket => {
        const duplex = createWebSocketStream(websocket, { highWaterMark: 256 * 1024 });
        const connection: Connection = new Connection(duplex, {
          frame: ({ type, number, payload }) => {
            const greeting =
              type === FrameType.hello ? hello.safeParse(parseJson(payload)).data : undefined;
            if (greeting?.protocol === PROTOCOL_VERSION) {
              greet(greeting, number, connection);
            } else {
              connection.refuse(`This service speaks protocol ${PROTOCOL_VERSION}.`);
            }
          }
        });
      })
    );
  }

  /** Listens on `preferredPort` if that is free, so that agents find a restarted service. */
  async listen(preferredPort = 0): Promise<void> {
    const host = this.reach === 'loopback' ? '127.0.0.1' : undefined;
    try {
      await once(this.server.listen({ port: preferredPort, host }), 'listening');
    } catch (error) {
      if (codeOf(error) !== 'EADDRINUSE' || !preferredPort) {
        throw error;
      }
      await this.listen();
    }
  }

  get endpoint(): Endpoint {
    const others = this.reach === 'network' ? networkAddresses() : [];
    return {
      addresses: [...others, '127.0.0.1'],
      port: (this.server.address() as AddressInfo).port
    };
  }

  close(): void {
    this.server.close();
  }
}
