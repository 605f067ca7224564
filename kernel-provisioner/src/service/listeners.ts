import os from 'node:os';
import path from 'node:path';
import { LinkListener, type Endpoint, type Greeter, type Reach } from '../link/listener';
import { createCertificate, type Certificate } from '../util/certificate';
import { makePrivateFolder, readJson, writeJson } from '../util/files';

interface Identity {
  certificate: Certificate;
  ports: Partial<Record<Reach, number>>;
}

/** The ports that agents dial. None opens before a kernel needs it, and each is the same after a restart. */
export class Listeners {
  private readonly file: string;
  private identity: Promise<Identity> | undefined;
  private readonly opened = new Map<Reach, Promise<LinkListener>>();

  constructor(stateFolder: string) {
    this.file = path.join(stateFolder, 'hosts', `${os.hostname()}.json`);
  }

  async open(reach: Reach, greet: Greeter): Promise<{ certificate: string; endpoint: Endpoint }> {
    const identity = await (this.identity ??= this.loadIdentity());
    const opening = this.opened.get(reach) ?? this.listen(identity, reach, greet);
    this.opened.set(reach, opening);
    opening.catch(() => this.opened.delete(reach));
    return { certificate: identity.certificate.cert, endpoint: (await opening).endpoint };
  }

  private async loadIdentity(): Promise<Identity> {
    return (
      (readJson(this.file) as Identity | undefined) ?? {
        certificate: await createCertificate('tether'),
        ports: {}
      }
    );
  }

  private async listen(identity: Identity, reach: Reach, greet: Greeter): Promise<LinkListener> {
    const listener = new LinkListener(reach, identity.certificate, greet);
    await listener.listen(identity.ports[reach]);
    identity.ports[reach] = listener.endpoint.port;
    makePrivateFolder(path.dirname(this.file));
    writeJson(this.file, identity);
    return listener;
  }
}
