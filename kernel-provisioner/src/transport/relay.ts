/** Brings connections that were made elsewhere to the service's own port. TLS passes through whole. */
import net from 'node:net';
import { pipeline, type Duplex } from 'node:stream';
import type { RemoteHelper } from '../hosts/ssh/remote-helper';
import type { Endpoint } from '../model/endpoint';
import { FailureError } from '../model/failure';
import { messageOf } from '../util/errors';
import { portsToTry, type ListenOptions } from './ports';

/** Joins a connection to the service's own port. Settles when either end has hung up. */
export function splice(duplex: Duplex, { port }: Endpoint): Promise<void> {
  const socket = net.connect({ host: '127.0.0.1', port, noDelay: true });
  return new Promise(resolve => {
    const end = () => {
      socket.destroy();
      duplex.destroy();
      resolve();
    };
    pipeline(duplex, socket, end);
    pipeline(socket, duplex, end);
  });
}

/**
 * A port on a login node that leads to the service. It is the same after a new login, if that is
 * free.
 */
export class Relay {
  private readonly opened = new WeakMap<RemoteHelper, Promise<Endpoint>>();
  private port: number | undefined;

  constructor(
    private readonly own: Endpoint,
    private readonly options: ListenOptions
  ) {}

  through(helper: RemoteHelper): Promise<Endpoint> {
    const opened = this.opened.get(helper) ?? this.listen(helper);
    this.opened.set(helper, opened);
    opened.catch(() => this.opened.delete(helper));
    return opened;
  }

  private async listen(helper: RemoteHelper): Promise<Endpoint> {
    const { reach, ports, address } = this.options;
    const listener = helper
      .open({ task: 'listen', ports: portsToTry(ports, this.port), loopback: reach === 'loopback' })
      .on('call', (caller: Duplex) => void splice(caller, this.own))
      .resume();
    const { port, addresses } = await listener.ready<Endpoint>().catch((error: unknown) => {
      const message = 'Tether cannot listen on the login node. Check "network.ports".';
      throw new FailureError('port-in-use', message, messageOf(error));
    });
    this.port = port;
    return { ...this.own, port, addresses: address ? [address] : addresses };
  }
}
