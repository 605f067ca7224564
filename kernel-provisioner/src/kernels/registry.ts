import { randomBytes } from 'node:crypto';
import os from 'node:os';
import path from 'node:path';
import type { Logger } from 'pino';
import type { Connection } from '../link/connection';
import { Gate } from '../link/gate';
import type { Reception } from '../link/listener';
import type { Hello, SignalName } from '../../../protocol/link';
import { openingOf } from '../link/ports';
import { kernelspecOf } from '../profiles/kernelspecs';
import { schedulers } from '../schedulers';
import type { Listeners } from '../service/listeners';
import { ArchiveCache } from '../shipping/cache';
import { codeOf, messageOf, NotFoundError, UserError, writeTrouble } from '../util/errors';
import type { Clusters } from './clusters';
import type { Supplies } from './errands';
import type { KernelEvent } from './events';
import { draftKernel, type LaunchRequest } from './launch';
import { Lease, type Standing } from './lease';
import { Ledger } from './ledger';
import { LiveKernel, type Surroundings } from './live-kernel';
import type { Holder, KernelRecord, NotebookSession } from './record';
import { step } from './step';
import type { Secrets, Store } from './store';
import { viewProcess, type ProcessView } from './view';

/** A kernel that a server has left, or may yet. */
export interface Adoptable {
  id: string;
  profile: string;
  /** For a server that no longer has the kernelspec. */
  spec: object;
  /** Whether no other Jupyter has it. */
  isFree: boolean;
  cwd: string;
  session: NotebookSession | null;
}

/** When a kernel may be taken from another service. */
type Warrant = (record: KernelRecord, standing: Standing) => boolean;

const ifExpired: Warrant = (_, { hasExpired }) => hasExpired;
const ifFree: Warrant = ({ holder }, { hasExpired }) => hasExpired || !holder;

/** The kernels whose lease this service holds, and how it comes by them. */
export class Registry implements Reception {
  private readonly live = new Map<string, LiveKernel>();
  private readonly cache: ArchiveCache;
  readonly ledger: Ledger;
  /** The last change of hands of each kernel that is going through one. */
  private readonly turns = new Map<string, Promise<unknown>>();

  constructor(
    private readonly store: Store,
    private readonly listeners: Listeners,
    readonly clusters: Clusters,
    private readonly place: { socketFolder: string; lessee: string },
    private readonly log: Logger
  ) {
    this.ledger = new Ledger(store, this.clusters, this.live);
    this.cache = new ArchiveCache(store.archives, () =>
      this.ledger.unended().flatMap(({ shipment }) => shipment?.file ?? [])
    );
  }

  get isIdle(): boolean {
    return this.live.size === 0;
  }

  get isCalm(): boolean {
    return [...this.live.values()].every(kernel => kernel.isCalm);
  }

  /** An agent that is refused ends its job. So where its kernel may live, it is merely hung up on. */
  greet(hello: Hello, received: number, connection: Connection): boolean {
    const kernel = this.live.get(hello.kernel);
    if (kernel?.greet(hello, received, connection)) {
      return true;
    }
    // A home that is not mounted has no secrets either.
    if (kernel || (this.store.isPresent && this.store.folder(hello.kernel).isRevoked)) {
      connection.refuse('This service has no such kernel.');
    } else {
      connection.close();
    }
    return false;
  }

  archiveOf(id: string, secret: string): string | undefined {
    const kernel = this.live.get(id);
    return kernel?.hasSecret(secret) ? kernel.record.shipment?.file : undefined;
  }

  /** Takes up the kernels that no service looks after. It waits only for those of this host. */
  async sweep(): Promise<void> {
    const left = this.ledger.unended().filter(({ id }) => !this.live.has(id));
    const takings = left.map(({ id, owner }) => ({
      isHere: owner === os.hostname(),
      done: this.obtain(id, ifExpired).catch((error: unknown) =>
        this.log[error instanceof UserError ? 'debug' : 'error'](
          `Cannot take up kernel ${id}: ${messageOf(error)}`
        )
      )
    }));
    await Promise.all(takings.filter(({ isHere }) => isHere).map(({ done }) => done));
  }

  /** Gives the prefix of the kernel's sockets. */
  async launch(id: string, request: LaunchRequest): Promise<string> {
    // A client asks again if the service dies before it has answered.
    const isRepeat = request.holder && this.live.get(id)?.record.holder?.id === request.holder.id;
    const kernel =
      request.restart || isRepeat
        ? await this.obtain(id, ifFree)
        : await this.inTurn(id, () => this.create(id, request));
    await kernel?.launch(request.key, request.holder);
    return this.socketPrefix(this.ledger.record(id));
  }

  /** Newest first. */
  async adoptable(): Promise<Adoptable[]> {
    const records = this.ledger
      .unended()
      .filter(({ client, ending }) => client === 'server' && !ending)
      .sort((a, b) => b.createdAt - a.createdAt);
    return Promise.all(
      records.map(async record => {
        const { id, profile, cwd, session } = record;
        const kernel = this.live.get(id);
        const isFree = kernel
          ? !kernel.checkHolder()
          : ifFree(record, this.leaseOf(id).inspect()) && (await this.reaches(record));
        return { id, cwd, session, isFree, profile: profile.name, spec: kernelspecOf(profile) };
      })
    );
  }

  async adopt(id: string, holder: Holder): Promise<{ prefix: string; key: string }> {
    const kernel = await this.living(id, ifFree);
    await kernel.adopt(holder);
    return { prefix: this.socketPrefix(kernel.record), key: kernel.secrets.key };
  }

  async hold(id: string, holder: Holder, closed: Promise<void>): Promise<void> {
    await (await this.living(id, ifFree)).hold(holder, closed);
  }

  /** Telling a kernel that has ended does nothing. */
  async tell(id: string, event: KernelEvent): Promise<void> {
    (await this.obtain(id, ifExpired))?.hear(event);
  }

  async signal(id: string, signal: SignalName): Promise<void> {
    await (await this.obtain(id, ifExpired))?.signal(signal);
  }

  /** Works from any host, and with a record that cannot be read. */
  async stop(id: string): Promise<void> {
    const folder = this.store.folder(id);
    let record;
    try {
      record = this.ledger.record(id);
    } catch (error) {
      if (error instanceof NotFoundError || !(error instanceof UserError)) {
        throw error;
      }
      return folder.revoke();
    }
    const lease = this.leaseOf(id);
    if (record.endedAt === null) {
      this.clusters.wake(record);
    }
    if (record.endedAt === null && !this.live.has(id) && !(await this.reaches(record))) {
      const standing = lease.inspect();
      if (standing.hasExpired && lease.take(standing)) {
        return folder.writeRecord(step(record, { type: 'written-off' }, Date.now()).record);
      }
    }
    (await this.obtain(id, () => true))?.hear({ type: 'stop' });
  }

  process(id: string): ProcessView {
    return viewProcess(this.ledger.record(id), this.live.get(id)?.vitals);
  }

  /** Throws unless this service can act on it. */
  async living(id: string, warrant = ifExpired): Promise<LiveKernel> {
    const kernel = await this.obtain(id, warrant);
    if (!kernel || kernel.record.ending) {
      throw new NotFoundError('This kernel has ended.');
    }
    return kernel;
  }

  private inTurn<T>(id: string, work: () => Promise<T>): Promise<T> {
    const turn = (this.turns.get(id) ?? Promise.resolve()).then(work, work);
    const leave = () => this.turns.get(id) === turn && this.turns.delete(id);
    this.turns.set(id, turn);
    turn.then(leave, leave);
    return turn;
  }

  /** Undefined if it has ended. Throws if it must stay with another service. */
  private obtain(id: string, warrant: Warrant): Promise<LiveKernel | undefined> {
    return this.inTurn(id, async () => this.live.get(id) ?? this.takeUp(id, warrant));
  }

  private async takeUp(id: string, warrant: Warrant): Promise<LiveKernel | undefined> {
    const folder = this.store.folder(id);
    const lease = this.leaseOf(id);
    const seen = this.ledger.record(id);
    if (seen.endedAt !== null) {
      return undefined;
    }
    const refusal = new UserError(
      `This kernel belongs to the Tether on ${seen.owner}. Use it there, or stop that Jupyter first.`
    );
    const mayTake = (record: KernelRecord, standing: Standing) =>
      standing.isOwn || warrant(record, standing);
    if (!mayTake(seen, lease.inspect()) || !(await this.reaches(seen))) {
      throw refusal;
    }
    const ports = await this.openPorts(seen);
    // Its owner may have moved on meanwhile. From here to the first event, nothing waits.
    const standing = lease.inspect();
    if (!mayTake(this.ledger.record(id), standing) || !lease.take(standing)) {
      throw refusal;
    }
    const record = this.ledger.record(id);
    if (record.endedAt !== null) {
      return undefined;
    }
    // The kernel ended while its record could not be saved. Its agents have nothing to come back to.
    const isOver = folder.isRevoked;
    const secrets = isOver
      ? { link: randomBytes(32).toString('hex'), key: '', engine: {} }
      : folder.readSecrets();
    const gate = new Gate(this.socketPrefix(record), true);
    const bound = gate.bind();
    const kernel = this.enliven(record, secrets, { lease, gate, ...ports, callerEnvironment: {} });
    kernel.hear({ type: 'loaded', owner: os.hostname() });
    if (isOver) {
      kernel.hear({ type: 'stop' });
    }
    await bound;
    return kernel;
  }

  /** Another cluster would not list the job, and may have one of the same id. */
  private async reaches(record: KernelRecord): Promise<boolean> {
    const identity = () => this.clusters.of(record).identify();
    return record.owner === os.hostname() || (await identity().catch(() => '')) === record.cluster;
  }

  private async create(id: string, request: LaunchRequest): Promise<LiveKernel> {
    if (this.ledger.view(id)?.endedAt === null) {
      throw new UserError(
        `A kernel with the id ${id} has a job already. Stop it first: jupyter tether stop ${id}`
      );
    }
    const { record, secrets } = await draftKernel(id, request);
    const gate = new Gate(this.socketPrefix(record), false);
    const folder = this.store.folder(id);
    const lease = this.leaseOf(id);
    const ports = await this.openPorts(record);
    this.clusters.wake(record, request.environment);
    this.ledger.forget(id);
    try {
      folder.create(secrets);
      lease.take(lease.inspect());
    } catch (error) {
      folder.remove();
      const trouble = writeTrouble(path.dirname(folder.location), error);
      throw codeOf(error) ? new UserError(`No job was submitted. ${trouble}`) : error;
    }
    const callerEnvironment = request.environment;
    return this.enliven(record, secrets, { lease, gate, ...ports, callerEnvironment });
  }

  private async openPorts({
    profile
  }: KernelRecord): Promise<Pick<Supplies, 'endpoint' | 'relay'>> {
    const { ssh, scheduler } = profile;
    const opening = openingOf(profile, schedulers[scheduler].reach);
    const endpoint = await this.listeners.open(ssh ? { reach: 'loopback' } : opening, this);
    return { endpoint, relay: ssh ? this.listeners.relay(ssh, opening, endpoint) : undefined };
  }

  private enliven(
    record: KernelRecord,
    secrets: Secrets,
    own: Pick<Surroundings, 'lease' | 'gate' | 'endpoint' | 'relay' | 'callerEnvironment'>
  ): LiveKernel {
    const { cache, log } = this;
    const kernel = new LiveKernel(record, secrets, {
      ...{ ...own, cache, log },
      folder: this.store.folder(record.id),
      cluster: this.clusters.of(record),
      onGone: last => {
        this.live.delete(last.id);
        if (last.endedAt !== null) {
          this.ledger.enter(last);
        }
      }
    });
    this.live.set(record.id, kernel);
    return kernel;
  }

  private leaseOf(id: string): Lease {
    return new Lease(this.store.folder(id).location, this.place.lessee);
  }

  private socketPrefix({ tag }: KernelRecord): string {
    return path.join(this.place.socketFolder, tag);
  }
}
