import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';

export const PRE_AUTH_MS = 10_000;
export const PRE_AUTH_BYTES = 32 * 1024;
export const PRE_AUTH_CONNECTIONS = 512;

/** A TLS socket and the one below it have nothing else in common. */
const keyOf = ({ remoteAddress, remotePort, localAddress }: Socket) =>
  `${remoteAddress} ${remotePort} ${localAddress}`;

/** Connections that have not proved themselves, limited in time, size and number. */
export class PreAuthLimiter {
  /** Oldest first. */
  private readonly waiting = new Map<string, { socket: Socket; timer: NodeJS.Timeout }>();

  enter(socket: Socket): void {
    const key = keyOf(socket);
    const timer = setTimeout(() => this.expel(key), PRE_AUTH_MS).unref();
    this.waiting.set(key, { socket, timer });
    socket.on('close', () => this.waiting.get(key)?.socket === socket && this.leave(key));
    if (this.waiting.size > PRE_AUTH_CONNECTIONS) {
      this.expel(this.oldestOfBusiest());
    }
  }

  /** Counts what comes after the HTTP request, whose size Node limits. */
  weigh(socket: Duplex): void {
    const key = keyOf(socket as Socket);
    let bytes = 0;
    const count = (chunk: Buffer) => {
      if (!this.waiting.has(key)) {
        socket.off('data', count);
      } else if ((bytes += chunk.length) > PRE_AUTH_BYTES) {
        this.expel(key);
      }
    };
    socket.on('data', count);
  }

  admit(socket: Duplex): void {
    this.leave(keyOf(socket as Socket));
  }

  private leave(key: string): void {
    clearTimeout(this.waiting.get(key)?.timer);
    this.waiting.delete(key);
  }

  private expel(key: string): void {
    this.waiting.get(key)?.socket.destroy();
    this.leave(key);
  }

  /** So that a flood from one host cannot keep the nodes out. */
  private oldestOfBusiest(): string {
    const byAddress = new Map<string | undefined, string[]>();
    for (const [key, { socket }] of this.waiting) {
      const keys = byAddress.get(socket.remoteAddress) ?? [];
      keys.push(key);
      byAddress.set(socket.remoteAddress, keys);
    }
    return [...byAddress.values()].sort((a, b) => b.length - a.length)[0][0];
  }
}
