/** Where a kernel's jobs find their files and the service: on this host, or on a login node. */
import fs from 'node:fs';
import path from 'node:path';
import { placeFile } from '../hosts/host';
import type { Deputy } from '../hosts/ssh/deputy';
import type { Gateway } from '../hosts/ssh/gateway';
import type { Endpoint } from '../link/listener';
import type { Relay } from '../link/relay';
import { ensureJson, parseJson, readText, writeJson } from '../util/files';
import { quoteFile } from '../util/shell';
import type { KernelEvent } from './events';
import type { KernelRecord } from './record';
import { OUTPUT_BYTES, type Scribe } from './scribe';
import { KernelFolder } from './store';

const REMOTE_ROOT = '~/.local/share/jupyter/tether/jobs';

export interface Foothold {
  /** As the nodes name them. */
  readonly paths: Pick<KernelFolder, 'location' | 'outputFile' | 'endpointFile'>;
  /** Makes it ready for a job. Throws a `UserError`. */
  prepare(): Promise<Endpoint>;
  /** Call after each event. What fails is tried again after a later one. */
  follow(event: KernelEvent, record: KernelRecord): void;
  /** Brings the job's output into the kernel's own folder, if it can. */
  catchUp(): Promise<void>;
}

export function nearFoothold(folder: KernelFolder, endpoint: Endpoint, scribe: Scribe): Foothold {
  let isWritten = false;
  return {
    paths: folder,
    prepare: () => Promise.resolve(endpoint),
    follow() {
      isWritten ||= scribe.attempt(() => ensureJson(folder.endpointFile, endpoint));
    },
    catchUp: () => Promise.resolve()
  };
}

export class FarFoothold implements Foothold {
  readonly paths: KernelFolder;
  private prepared: { deputy: Deputy; endpoint: Promise<Endpoint> } | undefined;
  private fetching = Promise.resolve();
  private isBusy = false;

  constructor(
    private readonly folder: KernelFolder,
    private readonly gateway: Gateway,
    private readonly relay: Relay,
    private readonly scribe: Scribe
  ) {
    this.paths = new KernelFolder(`${REMOTE_ROOT}/${path.basename(folder.location)}`);
  }

  /** Each new connection may lead to another login node, or get another port. */
  async prepare(): Promise<Endpoint> {
    const deputy = await this.gateway.connect();
    if (this.prepared?.deputy !== deputy) {
      const endpoint = this.relay.through(deputy).then(async found => {
        await placeFile(this.gateway, this.paths.endpointFile, JSON.stringify(found));
        return found;
      });
      const prepared = (this.prepared = { deputy, endpoint });
      endpoint.catch(() => this.prepared === prepared && (this.prepared = undefined));
    }
    return this.prepared.endpoint;
  }

  follow({ type }: KernelEvent, { endedAt, submissions }: KernelRecord): void {
    if (endedAt !== null && (this.prepared || submissions[0]?.jobs.length)) {
      const remove = `rm -rf ${quoteFile(this.paths.location)}`;
      this.gateway.run(['bash', '--norc', '-c', remove]).catch(() => undefined);
    } else if (endedAt === null && type === 'tick' && !this.isBusy) {
      this.isBusy = true;
      void this.prepare()
        .then(() => this.catchUp())
        .catch(() => undefined)
        .then(() => (this.isBusy = false));
    }
  }

  catchUp(): Promise<void> {
    return (this.fetching = this.fetching.then(() => this.fetch()).catch(() => undefined));
  }

  private async fetch(): Promise<void> {
    const { fetchedFile, outputFile } = this.folder;
    const { offset = 0 } = (parseJson(readText(fetchedFile) ?? '') ?? {}) as { offset?: number };
    const news = await this.gateway.readOn(this.paths.outputFile, offset, OUTPUT_BYTES);
    if (news?.bytes.length) {
      this.scribe.attempt(() => {
        fs.appendFileSync(outputFile, news.bytes);
        writeJson(fetchedFile, { offset: news.offset });
      });
    }
  }
}
