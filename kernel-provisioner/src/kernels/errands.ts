import type { Logger } from 'pino';
import type { Progress } from '../../../protocol/views';
import type { Environment } from '../hosts/host';
import type { Gateway } from '../hosts/ssh/gateway';
import type { Endpoint } from '../link/listener';
import type { Relay } from '../link/relay';
import { Refusal, verdictOfError } from '../diagnosis/verdict';
import { schedulerOf } from '../pairings';
import type { JobHandle, SubmitOutcome } from '../schedulers/scheduler';
import type { ArchiveCache } from '../shipping/cache';
import { messageOf } from '../util/errors';
import { Calls } from './calls';
import type { Cluster } from './clusters';
import type { KernelEvent } from './events';
import { FarFoothold, nearFoothold, type Foothold } from './foothold';
import type { Watched } from './poller';
import type { KernelRecord } from './record';
import type { Scribe } from './scribe';
import type { KernelFolder, Secrets } from './store';
import { submitJob } from './submitter';

export interface Supplies {
  folder: KernelFolder;
  cluster: Cluster;
  cache: ArchiveCache;
  /** The service's own. */
  endpoint: Endpoint;
  /** Over ssh, the agents' way to it. */
  relay?: Relay;
  callerEnvironment: Environment;
  log: Logger;
}

interface Principal {
  readonly record: KernelRecord;
  readonly secrets: Secrets;
  hear(event: KernelEvent): void;
}

/** One kernel's dealings with its scheduler. Each answer comes back as an event. */
export class Errands implements Watched {
  progress: Progress | null = null;
  private readonly preparing = new AbortController();
  private readonly foothold: Foothold;
  private readonly calls: Calls;
  /** The agents were told of the service that submitted them, and of no later one. */
  private owesAnnouncement = false;

  constructor(
    private readonly kernel: Principal,
    private readonly scribe: Scribe,
    private readonly supplies: Supplies
  ) {
    const { folder, cluster, endpoint, relay } = supplies;
    this.foothold = relay
      ? new FarFoothold(folder, cluster.host as Gateway, relay, scribe)
      : nearFoothold(folder, endpoint, scribe);
    this.calls = new Calls(cluster.host, endpoint, event => this.hear(event));
    cluster.poller.watched.add(this);
  }

  handles(): JobHandle[] {
    return this.kernel.record.submissions
      .filter(({ phase }) => phase === 'unsure' || phase === 'submitted')
      .map(({ name }) => this.handle(name));
  }

  hear(event: KernelEvent): void {
    this.kernel.hear(event);
  }

  catchUp(): Promise<void> {
    return this.foothold.catchUp();
  }

  /** Call after each event. What fails here is tried again after a later one. */
  follow(event: KernelEvent): void {
    const { cluster } = this.supplies;
    const { record } = this.kernel;
    this.foothold.follow(event, record);
    this.owesAnnouncement ||= event.type === 'loaded';
    if (record.ending) {
      this.preparing.abort();
    }
    if (record.endedAt !== null) {
      return;
    }
    if (event.type === 'tick') {
      this.calls.follow(record);
    }
    if (event.type === 'jobs' && event.jobs.length) {
      this.announce();
    }
    if (record.cluster === null && (event.type === 'submit-outcome' || event.type === 'jobs')) {
      cluster.identify().then(
        name => this.hear({ type: 'cluster', cluster: name }),
        () => undefined
      );
    }
  }

  poll(within?: number): void {
    this.supplies.cluster.poller.poke(within);
  }

  submit(name: string, saved: boolean): void {
    void this.runSubmission(name, saved)
      .catch((error: unknown): SubmitOutcome => ({ type: 'refused', ...verdictOfError(error) }))
      .then(outcome => {
        this.progress = null;
        this.hear({ type: 'submit-outcome', name, outcome });
      });
  }

  /** The jobs that are named, or else all of the submission's. */
  cancel(name: string, only?: string[]): void {
    const { cluster, log } = this.supplies;
    void schedulerOf(this.kernel.record.profile)
      .cancel(cluster.host, this.handle(name), only)
      .catch((error: unknown) => log.warn(`Cannot cancel ${name} yet: ${messageOf(error)}`))
      .then(() => this.poll());
  }

  dispose(): void {
    this.preparing.abort();
    this.supplies.cluster.poller.watched.delete(this);
  }

  private announce(): void {
    const { cluster, endpoint, log } = this.supplies;
    const { profile, tag } = this.kernel.record;
    if (this.owesAnnouncement) {
      this.owesAnnouncement = false;
      schedulerOf(profile)
        .announce?.(cluster.host, this.handle(tag), endpoint)
        .catch((error: unknown) => {
          log.warn(`Cannot tell ${tag} where the service is yet: ${messageOf(error)}`);
          this.owesAnnouncement = true;
        });
    }
  }

  private async runSubmission(name: string, saved: boolean): Promise<SubmitOutcome> {
    const { cluster, cache, callerEnvironment } = this.supplies;
    const { record, secrets } = this.kernel;
    if (!saved) {
      throw new Refusal('disk-full', `No job was submitted. ${this.scribe.trouble}`);
    }
    const { endpointFile, outputFile } = this.foothold.paths;
    if (record.profile.ssh) {
      this.progress = { text: `Connecting to ${record.profile.ssh}`, share: null };
    }
    const endpoint = await this.foothold.prepare();
    return submitJob(record, {
      ...{ host: cluster.host, cache, callerEnvironment },
      credentials: {
        kernel: record.id,
        submission: name,
        secret: secrets.link,
        endpoint,
        endpointFile
      },
      handle: this.handle(name),
      output: outputFile,
      onShipment: shipment => this.hear({ type: 'shipment', shipment }),
      preparation: {
        signal: this.preparing.signal,
        progress: (text, share) => (this.progress = { text, share: share ?? null }),
        note: text => this.scribe.note(text)
      }
    });
  }

  private handle(name: string): JobHandle {
    const { submissions, profile, tag, shipment, ending } = this.kernel.record;
    const {
      jobs = [],
      listed,
      reported
    } = submissions.find(submission => submission.name === name) ?? {};
    const isByTag = schedulerOf(profile).containers !== undefined;
    const ids = jobs.filter(({ renamed }) => renamed || !listed || isByTag).map(({ id }) => id);
    const unended = jobs.filter(({ state }) => listed && state !== 'ended').map(({ id }) => id);
    const folder = this.foothold.paths.location;
    return { name, tag, ids, unended, reported, shipment, folder, isUnwanted: ending !== null };
  }
}
