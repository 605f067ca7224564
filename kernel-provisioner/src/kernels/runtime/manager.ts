import { randomBytes } from 'node:crypto';
import os from 'node:os';
import path from 'node:path';
import type { Logger } from 'pino';
import type { Hello, SignalName } from '../../../../protocol/link';
import type { Holder, NotebookSession } from '../../../../protocol/requests';
import type { Clusters } from '../../allocations/runtime/clusters';
import type { AllocationRecord } from '../../allocations/state/record';
import type { Secrets } from '../../allocations/store/folder';
import { FolderWriter } from '../../allocations/store/writer';
import { ArchiveFolder } from '../../environments/shipping/cache';
import { schedulers } from '../../plugins';
import { kernelspecOf } from '../../profiles/kernelspecs';
import type { Connection } from '../../transport/connection';
import type { AgentAcceptor } from '../../transport/listener';
import type { Listeners } from '../../transport/listeners';
import { listenOptionsOf } from '../../transport/ports';
import { KeyedQueue } from '../../util/async';
import { codeOf, messageOf, NotFoundError, UserError, writeErrorMessage } from '../../util/errors';
import { ZmqProxy } from '../../zmq-proxy/proxy';
import { advance } from '../state/advance';
import type { AnyEvent } from '../state/events';
import type { Records } from '../state/record';
import { writeRecords } from '../store/records';
import type { KernelFolders } from '../store/folders';
import { viewProcess, type ProcessView } from '../views/process';
import { draftKernel, type Launch } from './launch';
import { LiveKernel, type KernelResources } from './live-kernel';
import { Ownership, type TakeoverRule } from './ownership';
import { KernelRepository } from './repository';

/** A kernel that a Jupyter server has left, or may yet, as the next server needs to know it. */
export interface Adoptable {
  id: string;
  profile: string;
  /** Its kernelspec, for a server that no longer has that. */
  spec: object;
  /** Whether no other Jupyter has it. */
  isFree: boolean;
  cwd: string;
  session: NotebookSession | null;
}

type OwnResources = Pick<
  KernelResources,
  'lease' | 'proxy' | 'endpoint' | 'relay' | 'callerEnvironment'
>;

/** Creates kernels, takes them over from other services, and holds those that this one looks after. */
export class KernelManager implements AgentAcceptor {
  readonly repository: KernelRepository;
  private readonly live = new Map<string, LiveKernel>();
  private readonly cache: ArchiveFolder;
  private readonly ownership: Ownership;
  /** A kernel is created, taken over and let go one step at a time. */
  private readonly changes = new KeyedQueue();
  /** How many kernels have gone and are still writing their files. */
  private finishing = 0;

  constructor(
    private readonly folders: KernelFolders,
    private readonly listeners: Listeners,
    readonly clusters: Clusters,
    private readonly place: { socketFolder: string; lessee: string },
    private readonly log: Logger
  ) {
    this.repository = new KernelRepository(folders, clusters, this.live);
    this.ownership = new Ownership(folders, clusters, place.lessee);
    this.cache = new ArchiveFolder(folders.archives, async () =>
      (await this.repository.unended()).flatMap(({ allocation }) => allocation.shipment?.file ?? [])
    );
  }

  get isIdle(): boolean {
    return this.live.size === 0 && this.finishing === 0;
  }

  /** Whether a change of service would cost no kernel anything now. */
  get canHandOver(): boolean {
    return this.finishing === 0 && [...this.live.values()].every(kernel => kernel.canHandOver);
  }

  /** An agent that is refused ends its job. So where its kernel may live, it is merely hung up on. */
  accept(hello: Hello, received: number, connection: Connection): boolean {
    const kernel = this.live.get(hello.kernel);
    if (kernel && !kernel.isGone && kernel.liveAllocation.accept(hello, received, connection)) {
      return true;
    }
    const isOver = kernel ? Promise.resolve(true) : this.folders.isRevoked(hello.kernel);
    void isOver
      .catch(() => false)
      .then(over =>
        over ? connection.refuse('This service has no such kernel.') : connection.close()
      );
    return false;
  }

  archiveOf(id: string, secret: string): string | undefined {
    const kernel = this.live.get(id);
    return kernel?.liveAllocation.hasSecret(secret) ? kernel.allocation.shipment?.file : undefined;
  }

  /** Takes over the kernels that no service looks after. It waits only for those of this host. */
  async takeOverAbandoned(): Promise<void> {
    const waiting = (await this.repository.unended()).map(({ kernel: { id }, allocation }) => {
      const done = this.obtain(id, 'if-expired').catch((error: unknown) =>
        this.log[error instanceof UserError ? 'debug' : 'error'](
          `Cannot take up kernel ${id}: ${messageOf(error)}`
        )
      );
      return allocation.owner === os.hostname() ? done : Promise.resolve();
    });
    await Promise.all(waiting);
  }

  /** Starts or restarts a kernel, and gives the prefix of its sockets. */
  async launch(id: string, request: Launch): Promise<string> {
    // A client asks again if the service dies before it has answered.
    const holder = this.live.get(id)?.records.kernel.holder;
    const kernel =
      request.restart || (holder && holder.id === request.holder?.id)
        ? await this.obtain(id, 'if-free')
        : await this.changes.run(id, () => this.create(id, request));
    await kernel?.launch(request.key, request.holder);
    return this.socketPrefix((await this.repository.get(id)).allocation);
  }

  /** The kernels that Jupyter servers have launched, newest first. */
  async adoptable(): Promise<Adoptable[]> {
    const found = (await this.repository.unended())
      .filter(({ kernel, allocation }) => kernel.client === 'server' && !allocation.ending)
      .sort((a, b) => b.kernel.createdAt - a.kernel.createdAt);
    return Promise.all(
      found.map(async records => {
        const { id, session } = records.kernel;
        const { profile, cwd } = records.allocation;
        const live = this.live.get(id);
        const isFree = live
          ? !live.checkHolder()
          : Boolean(await this.ownership.mayTake(records, 'if-free'));
        return { id, cwd, session, isFree, profile: profile.name, spec: kernelspecOf(profile) };
      })
    );
  }

  /** Gives a running kernel to another client, with what that needs to connect. */
  async adopt(id: string, holder: Holder): Promise<{ prefix: string; key: string }> {
    const kernel = await this.getLive(id, 'if-free');
    await kernel.adopt(holder);
    return { prefix: this.socketPrefix(kernel.allocation), key: kernel.secrets.key };
  }

  /** Settles when the client hangs up, or the kernel has gone. */
  async hold(id: string, holder: Holder, closed: Promise<void>): Promise<void> {
    await (await this.getLive(id, 'if-free')).hold(holder, closed);
  }

  /** An event for a kernel that has ended does nothing. */
  async dispatch(id: string, event: AnyEvent): Promise<void> {
    await (await this.obtain(id, 'if-expired'))?.request(event);
  }

  async signal(id: string, signal: SignalName): Promise<void> {
    await (await this.obtain(id, 'if-expired'))?.signal(signal);
  }

  /** Works from any host, and with a record that cannot be read. */
  async stop(id: string): Promise<void> {
    const folder = this.folders.folder(id);
    let records;
    try {
      records = await this.repository.get(id);
    } catch (error) {
      if (error instanceof NotFoundError || !(error instanceof UserError)) {
        throw error;
      }
      return folder.revoke();
    }
    const { allocation } = records;
    if (allocation.endedAt !== null) {
      return;
    }
    this.clusters.wake(allocation);
    if (!this.live.has(id) && !(await this.ownership.reaches(allocation))) {
      const status = await this.ownership.inspect(allocation);
      if (status.hasExpired && (await this.ownership.leaseOf(allocation.id).take(status))) {
        return writeRecords(folder, advance(records, [{ type: 'abandon' }], Date.now()).records);
      }
    }
    await (await this.obtain(id, 'always'))?.request({ type: 'stop' });
  }

  async process(id: string): Promise<ProcessView> {
    return viewProcess(await this.repository.get(id), this.live.get(id)?.status);
  }

  /** Throws unless the kernel goes on, and this service can act on it. */
  async getLive(id: string, rule: TakeoverRule = 'if-expired'): Promise<LiveKernel> {
    const kernel = await this.obtain(id, rule);
    if (!kernel || kernel.allocation.ending) {
      throw new NotFoundError('This kernel has ended.');
    }
    return kernel;
  }

  /** Undefined if it has ended. Throws if it must stay with another service. */
  private async obtain(id: string, rule: TakeoverRule): Promise<LiveKernel | undefined> {
    const kernel = this.live.get(id);
    if (kernel || this.repository.hasEnded(id)) {
      return kernel?.isGone ? undefined : kernel;
    }
    return this.changes.run(id, async () => this.live.get(id) ?? this.takeOver(id, rule));
  }

  private async takeOver(id: string, rule: TakeoverRule): Promise<LiveKernel | undefined> {
    const seen = await this.repository.get(id);
    if (seen.allocation.endedAt !== null) {
      return undefined;
    }
    const lease = this.ownership.leaseOf(seen.allocation.id);
    const ports =
      (await this.ownership.mayTake(seen, rule)) && (await this.openPorts(seen.allocation));
    // Reaching the cluster takes time, in which the owner may have come back.
    const status = ports && (await this.ownership.mayTake(await this.repository.get(id), rule));
    if (!status || !ports || !(await lease.take(status))) {
      throw new UserError(
        `This kernel belongs to the Tether on ${seen.allocation.owner}. Use it there, or stop that Jupyter first.`
      );
    }
    // The last owner may have written them once more before the lease was taken.
    const records = await this.repository.get(id);
    if (records.allocation.endedAt !== null) {
      return undefined;
    }
    const folder = this.folders.folder(id);
    const [kept, sources] = await Promise.all([folder.readSecrets(), folder.logs.sources()]);
    // With no secrets, it ended while its record could not be saved. Its agents are not let back in.
    const secrets = kept ?? { link: randomBytes(32).toString('hex'), key: '', engine: {} };
    const proxy = new ZmqProxy(this.socketPrefix(records.allocation), true);
    await proxy.bind();
    const kernel = this.activate(records, secrets, sources, {
      lease,
      proxy,
      ...ports,
      callerEnvironment: {}
    });
    kernel.dispatch({ type: 'loaded', owner: os.hostname() });
    if (!kept) {
      kernel.dispatch({ type: 'stop' });
    }
    return kernel;
  }

  private async create(id: string, request: Launch): Promise<LiveKernel> {
    if ((await this.repository.view(id))?.endedAt === null) {
      throw new UserError(
        `A kernel with the id ${id} has a job already. Stop it first: jupyter tether stop ${id}`
      );
    }
    const { records, secrets } = await draftKernel(id, request);
    const { allocation } = records;
    const proxy = new ZmqProxy(this.socketPrefix(allocation), false);
    const folder = this.folders.folder(allocation.id);
    const lease = this.ownership.leaseOf(allocation.id);
    const ports = await this.openPorts(allocation);
    this.clusters.wake(allocation, request.environment);
    try {
      await folder.create(secrets);
      await lease.take({ number: 0, isOwn: false, hasExpired: true });
    } catch (error) {
      await folder.remove().catch(() => undefined);
      const reason = writeErrorMessage(path.dirname(folder.location), error);
      throw codeOf(error) ? new UserError(`No job was submitted. ${reason}`) : error;
    } finally {
      this.repository.forget(id);
    }
    const callerEnvironment = request.environment;
    return this.activate(records, secrets, ['job'], { lease, proxy, ...ports, callerEnvironment });
  }

  private async openPorts({
    profile
  }: AllocationRecord): Promise<Pick<OwnResources, 'endpoint' | 'relay'>> {
    const { ssh, scheduler } = profile;
    const options = listenOptionsOf(profile, schedulers[scheduler].reach);
    const endpoint = await this.listeners.open(ssh ? { reach: 'loopback' } : options, this);
    return { endpoint, relay: ssh ? this.listeners.relay(ssh, options, endpoint) : undefined };
  }

  private activate(
    records: Records,
    secrets: Secrets,
    sources: string[],
    own: OwnResources
  ): LiveKernel {
    const { id } = records.kernel;
    const writer = new FolderWriter(this.folders.folder(records.allocation.id), sources, this.log);
    const kernel: LiveKernel = new LiveKernel(records, secrets, {
      ...own,
      writer,
      cache: this.cache,
      log: this.log,
      cluster: this.clusters.of(records.allocation),
      onGone: last => {
        this.live.delete(id);
        this.repository.remember(last, [...writer.sources]);
        this.finishing++;
        void this.changes.run(id, () => kernel.written()).then(() => this.finishing--);
      }
    });
    this.live.set(id, kernel);
    return kernel;
  }

  private socketPrefix({ tag }: AllocationRecord): string {
    return path.join(this.place.socketFolder, tag);
  }
}
