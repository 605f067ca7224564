import { createPrivateKey, X509Certificate } from 'node:crypto';
import os from 'node:os';
import path from 'node:path';
import type { Endpoint } from '../model/endpoint';
import { createCertificate, type Certificate } from '../util/certificate';
import { ensureJson, makePrivateFolder, readJson } from '../util/files';
import { LinkListener, type AgentAcceptor } from './listener';
import { portsToTry, type ListenOptions } from './ports';
import { Relay } from './relay';

interface Identity {
  certificate: Certificate;
  ports: Record<string, number | undefined>;
}

const keyOf = ({ reach, ports }: ListenOptions) => [reach, ...(ports ?? [])].join(' ');

/** The ports that agents dial. None opens before a kernel needs it, and each is the same after a restart. */
export class Listeners {
  private readonly file: string;
  private identity: Promise<Identity> | undefined;
  private readonly opened = new Map<string, Promise<LinkListener>>();
  private readonly relays = new Map<string, Relay>();

  constructor(stateFolder: string) {
    this.file = path.join(stateFolder, 'hosts', `${os.hostname()}.json`);
  }

  async open(options: ListenOptions, acceptor: AgentAcceptor): Promise<Endpoint> {
    const identity = await (this.identity ??= this.loadIdentity());
    const key = keyOf(options);
    const opened = this.opened.get(key) ?? this.listen(identity, options, acceptor);
    this.opened.set(key, opened);
    opened.catch(() => this.opened.delete(key));
    const { endpoint } = await opened;
    return options.address ? { ...endpoint, addresses: [options.address] } : endpoint;
  }

  /** The port on that login node which leads to `own`. */
  relay(destination: string, options: ListenOptions, own: Endpoint): Relay {
    const key = JSON.stringify([destination, options]);
    const relay = this.relays.get(key) ?? new Relay(own, options);
    this.relays.set(key, relay);
    return relay;
  }

  /** A damaged one is replaced. Agents then learn of the new one as they would of another host. */
  private async loadIdentity(): Promise<Identity> {
    try {
      const { certificate, ports } = (await readJson(this.file)) as Identity;
      if (
        new X509Certificate(certificate.cert).checkPrivateKey(createPrivateKey(certificate.key))
      ) {
        return { certificate, ports: { ...ports } };
      }
    } catch {
      // There is none that can be used.
    }
    return { certificate: await createCertificate('tether'), ports: {} };
  }

  private async listen(
    identity: Identity,
    options: ListenOptions,
    acceptor: AgentAcceptor
  ): Promise<LinkListener> {
    const listener = new LinkListener(options.reach, identity.certificate, acceptor);
    await listener.listen(portsToTry(options.ports, identity.ports[keyOf(options)]));
    identity.ports[keyOf(options)] = listener.endpoint.port;
    try {
      await makePrivateFolder(path.dirname(this.file));
      await ensureJson(this.file, identity);
    } catch {
      // The disk is full, which each kernel reports. The next service makes another identity.
    }
    return listener;
  }
}
