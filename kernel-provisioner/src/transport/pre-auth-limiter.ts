import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';

/** How long a connection has to prove itself. */
export const PRE_AUTH_MS = 10_000;
/** How much a connection may send before it has proved itself. */
export const PRE_AUTH_BYTES = 32 * 1024;
/** How many connections may be unproven at a time. */
export const PRE_AUTH_CONNECTIONS = 512;

/** A TLS socket and the one below it have nothing else in common. */
const keyOf = ({ remoteAddress, remotePort, localAddress }: Socket) =>
  `${remoteAddress} ${remotePort} ${localAddress}`;

/** Limits connections that have not proved themselves, in time, size and number. */
export class PreAuthLimiter {
  /** Oldest first. */
  private readonly waiting = new Map<string, { socket: Socket; timer: NodeJS.Timeout }>();

  track(socket: Socket): void {
    const key = keyOf(socket);
    const timer = setTimeout(() => this.disconnect(key), PRE_AUTH_MS).unref();
    this.waiting.set(key, { socket, timer });
    socket.on('close', () => this.waiting.get(key)?.socket === socket && this.leave(key));
    if (this.waiting.size > PRE_AUTH_CONNECTIONS) {
      this.disconnect(this.oldestOfBusiest());
    }
  }

  /** Counts what comes after the HTTP request, whose size Node limits. */
  limitBytes(socket: Duplex): void {
    const key = keyOf(socket as Socket);
    let bytes = 0;
    const count = (chunk: Buffer) => {
      if (!this.waiting.has(key)) {
        socket.off('data', count);
      } else if ((bytes += chunk.length) > PRE_AUTH_BYTES) {
        this.disconnect(key);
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

  private disconnect(key: string): void {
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
