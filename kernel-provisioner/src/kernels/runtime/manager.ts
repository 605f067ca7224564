import { randomBytes } from 'node:crypto';
import os from 'node:os';
import path from 'node:path';
import type { Logger } from 'pino';
import type { Hello, ServiceMessage, SignalName } from '../../../../protocol/link';
import type { Holder, NotebookSession } from '../../../../protocol/requests';
import type { Clusters } from '../../allocations/runtime/clusters';
import type { AllocationRecord } from '../../allocations/state/record';
import type { Secrets } from '../../allocations/store/folder';
import { FolderWriter } from '../../allocations/store/writer';
import { ArchiveFolder } from '../../environments/shipping/cache';
import { journalFiles } from '../../journal/files';
import { schedulers } from '../../plugins';
import { kernelspecOf } from '../../profiles/kernelspecs';
import type { Connection } from '../../transport/connection';
import type { AgentAcceptor } from '../../transport/listener';
import type { Listeners } from '../../transport/listeners';
import { listenOptionsOf } from '../../transport/ports';
import { KeyedQueue, waitAtMost } from '../../util/async';
import { codeOf, messageOf, NotFoundError, UserError, writeErrorMessage } from '../../util/errors';
import { CellQueue, readCells, type WaitingCell } from '../../zmq-proxy/cell-queue';
import { checkSocketPrefix, ZmqProxy } from '../../zmq-proxy/proxy';
import { advance } from '../state/advance';
import type { AnyEvent } from '../state/events';
import type { Records } from '../state/record';
import { writeRecords } from '../store/records';
import type { KernelFolders } from '../store/folders';
import { viewProcess, type ProcessView } from '../views/process';
import { KernelExecutions } from './executions';
import { draftKernel, type Launch } from './launch';
import { LiveKernel, type KernelResources } from './live-kernel';
import { Ownership, type TakeoverRule } from './ownership';
import { KernelRepository } from './repository';

/** A reader waits this long for the journal of a job that has just ended to come from the cluster. */
const FINISH_MS = 60_000;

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
  'lease' | 'proxy' | 'writer' | 'endpoint' | 'relay' | 'callerEnvironment'
>;

/** Creates kernels, takes them over from other services, and holds those that this one looks after. */
export class KernelManager implements AgentAcceptor {
  readonly repository: KernelRepository;
  readonly executions: KernelExecutions;
  private readonly live = new Map<string, LiveKernel>();
  private readonly cache: ArchiveFolder;
  private readonly ownership: Ownership;
  /** A kernel is created, taken over and let go one step at a time. */
  private readonly changes = new KeyedQueue();
  /** The kernels that have gone and are still writing their files. */
  private readonly finishing = new Map<LiveKernel, Promise<unknown>>();

  constructor(
    private readonly folders: KernelFolders,
    private readonly listeners: Listeners,
    readonly clusters: Clusters,
    private readonly place: { socketFolder: string; lessee: string },
    private readonly log: Logger,
    /** Called when `isNeeded` may have turned true, before the work that made it so is on disk. */
    private readonly onNewWork: () => void
  ) {
    this.repository = new KernelRepository(folders, clusters, this.live);
    this.executions = new KernelExecutions(folders, {
      freshen: async id => {
        await this.live.get(id)?.freshenExecutions();
        await waitAtMost(FINISH_MS, this.finished(id));
        return this.repository.get(id);
      },
      records: id => this.repository.get(id),
      waitingCells: id => this.live.get(id)?.resources.proxy.queue.cells
    });
    this.ownership = new Ownership(folders, clusters, place.lessee);
    this.cache = new ArchiveFolder(folders.archives, async () =>
      (await this.repository.unended()).flatMap(({ allocation }) => allocation.shipment?.file ?? [])
    );
  }

  get isIdle(): boolean {
    return this.live.size === 0 && this.finishing.size === 0;
  }

  /** Whether a change of service would cost no kernel anything now. */
  get canHandOver(): boolean {
    return !this.finishing.size && this.liveKernels.every(kernel => kernel.canHandOver);
  }

  /** Those that this service looks after. */
  get liveKernels(): LiveKernel[] {
    return [...this.live.values()];
  }

  /** Whether some work would wait for ever if this service died and no one started another. */
  get isNeeded(): boolean {
    return this.liveKernels.some(
      ({ records, resources }) =>
        records.kernel.run ?? (!resources.proxy.isOpen && resources.proxy.queue.hasWork)
    );
  }

  /** Call before a handover. It takes no more cells, and saves those that it has. */
  async drain(): Promise<void> {
    await Promise.all(this.liveKernels.map(({ resources }) => resources.proxy.drain()));
  }

  /** Settles once a kernel that has gone has all its files. */
  async finished(id: string): Promise<void> {
    const own = [...this.finishing].filter(([kernel]) => kernel.records.kernel.id === id);
    await Promise.all(own.map(([, finished]) => finished));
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
    await kernel?.launch(request.key, request.holder, request.restart);
    return this.socketPrefix((await this.repository.get(id)).allocation);
  }

  /** The kernels that Jupyter servers have launched, newest first. */
  async adoptable(): Promise<Adoptable[]> {
    const found = (await this.repository.unended())
      .filter(
        ({ kernel, allocation }) => kernel.client === 'server' && !kernel.run && !allocation.ending
      )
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
    const [kept, sources, cells] = await Promise.all([
      folder.readSecrets(),
      folder.logs.sources(),
      readCells(journalFiles(folder.location).queue)
    ]);
    // With no secrets, it ended while its record could not be saved. Its agents are not let back in.
    const secrets = kept ?? { link: randomBytes(32).toString('hex'), key: '', engine: {} };
    const own = this.openFolder(records, sources, cells);
    await own.proxy.bind();
    const kernel = this.activate(records, secrets, {
      lease,
      ...own,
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
    checkSocketPrefix(this.socketPrefix(allocation));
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
    const own = this.openFolder(records, ['job']);
    return this.activate(records, secrets, { lease, ...own, ...ports, callerEnvironment });
  }

  /** A kernel that is taken over has the `cells` that the last service left, and callers that are dialling. */
  private openFolder(
    { kernel: { id, isJournaled = false }, allocation }: Records,
    sources: string[],
    cells?: WaitingCell[]
  ): Pick<OwnResources, 'writer' | 'proxy'> {
    const folder = this.folders.folder(allocation.id);
    const writer = new FolderWriter(folder, sources, this.log);
    const queue = new CellQueue(journalFiles(folder.location).queue, cells ?? [], write => {
      this.onNewWork();
      return writer.attempt(write);
    });
    const tell = (message: ServiceMessage) => this.live.get(id)?.tell(message);
    const prefix = this.socketPrefix(allocation);
    checkSocketPrefix(prefix);
    return {
      writer,
      proxy: new ZmqProxy(prefix, cells !== undefined, isJournaled, { queue, tell })
    };
  }

  private async openPorts({
    profile
  }: AllocationRecord): Promise<Pick<OwnResources, 'endpoint' | 'relay'>> {
    const { ssh, scheduler } = profile;
    const options = listenOptionsOf(profile, schedulers[scheduler].reach);
    const endpoint = await this.listeners.open(ssh ? { reach: 'loopback' } : options, this);
    return { endpoint, relay: ssh ? this.listeners.relay(ssh, options, endpoint) : undefined };
  }

  private activate(records: Records, secrets: Secrets, own: OwnResources): LiveKernel {
    const { id } = records.kernel;
    const kernel: LiveKernel = new LiveKernel(records, secrets, {
      ...own,
      cache: this.cache,
      log: this.log,
      cluster: this.clusters.of(records.allocation),
      onGone: last => {
        this.live.delete(id);
        this.repository.remember(last, [...own.writer.sources]);
        const finished = this.changes.run(id, () => kernel.finished());
        this.finishing.set(
          kernel,
          finished.finally(() => this.finishing.delete(kernel))
        );
      }
    });
    this.live.set(id, kernel);
    this.onNewWork();
    return kernel;
  }

  private socketPrefix({ tag }: AllocationRecord): string {
    return path.join(this.place.socketFolder, tag);
  }
}
