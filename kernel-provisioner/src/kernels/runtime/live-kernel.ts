import type { Duplex } from 'node:stream';
import { isDeepStrictEqual } from 'node:util';
import type { ServiceMessage, SignalName } from '../../../../protocol/link';
import type { Holder } from '../../../../protocol/requests';
import type {
  AllocationOwner,
  AllocationResources
} from '../../allocations/runtime/job-controller';
import { LiveAllocation } from '../../allocations/runtime/live-allocation';
import type { AllocationRecord } from '../../allocations/state/record';
import type { Secrets } from '../../allocations/store/folder';
import { JournalCopier } from '../../journal/copier';
import { CoalescedTask, waitAtMost } from '../../util/async';
import { Batcher } from '../../util/batcher';
import { messageOf, UserError } from '../../util/errors';
import type { ZmqProxy } from '../../zmq-proxy/proxy';
import { advance, isForAllocation, type Action } from '../state/advance';
import { detachedTimeout, holdOf } from '../state/detached';
import type { AnyEvent } from '../state/events';
import { KERNEL, type Records } from '../state/record';
import { RecordSaver } from '../store/record-saver';
import { stateOf, viewPages, type LiveStatus } from '../views/kernel';
import { ClientLiveness } from './client-liveness';
import { prepareKernelMessage, startKernelMessage } from './start-messages';

const TICK_MS = 1000;
const SLEEP_MS = 60_000;
/** A caller is answered once its change is on disk, or after this long if the home is slow. */
const SAVE_MS = 2000;

/** What a live kernel needs of the service. */
export interface KernelResources extends AllocationResources {
  proxy: ZmqProxy;
  /** It has ended, or another service has taken it over. Its last writes may be under way. */
  onGone(last: Records): void;
}

/** A kernel that this service looks after. It runs the reducers, saves the records, and acts. */
export class LiveKernel implements AllocationOwner {
  readonly liveAllocation: LiveAllocation;
  /** Whether it has ended or been taken over. It then acts no more. */
  isGone = false;
  private traffic = { bytes: 0, isQuiet: false };
  private steppedAt = Date.now();
  private markGone = (): void => undefined;
  private readonly gone = new Promise<void>(resolve => (this.markGone = resolve));
  private readonly saver: RecordSaver;
  private readonly copier: JournalCopier;
  private readonly events = new Batcher<AnyEvent>(events => this.step(events));
  private readonly liveness = new ClientLiveness();
  private readonly leaseCheck = new CoalescedTask(() => this.keepLease());
  private readonly timer = setInterval(() => this.tick(), TICK_MS);

  constructor(
    public records: Records,
    public secrets: Secrets,
    readonly resources: KernelResources
  ) {
    this.saver = new RecordSaver(resources.writer, resources.lease);
    this.liveAllocation = new LiveAllocation(this, resources, ({ taken, last }) => {
      resources.proxy.requests.confirm(taken, last);
      void this.copier.run();
    });
    this.copier = new JournalCopier(resources.writer.folder.location, {
      open: name => {
        const { links, head } = this.liveAllocation;
        return this.isLinked ? links.open(head, name) : undefined;
      },
      copied: position => this.tell({ type: 'copied', ...position }),
      attempt: write => resources.writer.attempt(write)
    });
  }

  get allocation(): AllocationRecord {
    return this.records.allocation;
  }

  get orphanLimits(): AllocationOwner['orphanLimits'] {
    return { detachedTimeout: detachedTimeout(this.records), hold: holdOf(this.records) };
  }

  get status(): LiveStatus {
    const { metrics, jobs, remark } = this.liveAllocation;
    const { error } = this.resources.writer;
    return {
      busy: metrics.busy,
      usage: metrics.usage,
      gpusOf: agent => metrics.gpus.of(this.allocation, agent, Date.now()),
      tasks: metrics.tasks,
      progress: jobs.progress,
      remark,
      writeError: error && `${error} The kernel goes on, but its logs have a gap.`
    };
  }

  /** Whether a change of service would cost it nothing now. */
  get canHandOver(): boolean {
    const { writer } = this.resources;
    const isSubmitting = this.allocation.submissions.some(({ phase }) => phase === 'intended');
    const isQuiet = !this.status.busy && this.traffic.isQuiet;
    const isSaved = this.saver.isIdle && writer.isIdle && !writer.error;
    return isQuiet && isSaved && !isSubmitting && stateOf(this.records) !== 'reconnecting';
  }

  /** Gives Jupyter's sockets a kernel process: the first, or the next. */
  async launch(key: string, holder: Holder | null, isRestart: boolean): Promise<void> {
    if (isRestart) {
      this.noteDropped(this.resources.proxy.dropCellsNow(this.secrets.key));
    }
    if (key !== this.secrets.key) {
      this.secrets = { ...this.secrets, key };
      await this.resources.writer.folder.writeSecrets(this.secrets);
    }
    await (holder && this.adopt(holder));
    const isFirst = !this.allocation.submissions.length;
    await this.request({ type: 'launch' });
    // A launch that is answered is not asked for again, so the next service must find it on disk.
    await (isFirst && this.saver.settled());
  }

  /** Makes this client the holder, and makes the sockets that it is to dial. */
  async adopt(holder: Holder): Promise<void> {
    this.claim(holder);
    await this.resources.proxy.bind();
    this.updateProxy();
  }

  /** It is the holder's until the request is `closed`. If it goes elsewhere, the holder asks again. */
  async hold(holder: Holder, closed: Promise<void>): Promise<void> {
    this.claim(holder);
    await this.liveness.trackRequest(Promise.race([closed, this.gone]));
    this.checkHolder();
  }

  /** Lets go of a holder that is no longer there. Gives the one that is. */
  checkHolder(): Holder | null {
    const { holder } = this.records.kernel;
    if (holder && !this.liveness.isAlive(holder)) {
      this.dispatch({ type: 'holder', holder: null });
    }
    return this.records.kernel.holder;
  }

  /** Interrupts the cell, and cancels what it has left with the engine. */
  cancelWork(): Promise<void> {
    this.liveAllocation.cancelTasks();
    return this.signal('SIGINT');
  }

  /** An interrupt also drops the cells that wait for the kernel. Jupyter sends one before a restart. */
  async signal(signal: SignalName): Promise<void> {
    const { proxy } = this.resources;
    const dropping = signal === 'SIGINT' ? proxy.dropCells(this.secrets.key) : undefined;
    this.dispatch({ type: 'signal', signal });
    const count = await dropping;
    if (count) {
      this.noteDropped(count);
      await waitAtMost(SAVE_MS, proxy.queue.save());
    }
  }

  /** Gives the kernel's agent a message, if it has a session. */
  tell(message: ServiceMessage): void {
    this.liveAllocation.links.send(this.liveAllocation.head, message);
  }

  /** Brings the queue and the journal on disk up to date, unless the home or the link is slow. */
  freshenExecutions(): Promise<void> {
    const copied = this.records.kernel.isJournaled && this.copier.run(true);
    const saved = Promise.resolve(copied).then(() => this.resources.proxy.queue.save());
    return waitAtMost(SAVE_MS, saved);
  }

  /** A connection to the engine's web pages. */
  openPages(): Duplex {
    const { links, head } = this.liveAllocation;
    if (!viewPages(this.records) || !links.has(head)) {
      throw new UserError('This kernel has no pages at present. Try again once it is running.');
    }
    return links.open(head, 'web');
  }

  dispatch(event: AnyEvent): void {
    this.events.flush(event);
  }

  enqueue(event: AnyEvent): void {
    this.events.add(event);
  }

  /** Dispatches a caller's event, and gives the disk a moment to take it. */
  request(event: AnyEvent): Promise<void> {
    this.dispatch(event);
    return waitAtMost(SAVE_MS, this.written());
  }

  /** Settles once the records and the logs so far are on disk, or have failed. */
  async written(): Promise<void> {
    await Promise.all([this.saver.settled(), this.resources.writer.logsWritten()]);
  }

  /** Settles once a kernel that has gone has written all its files. */
  async finished(): Promise<void> {
    const { jobs } = this.liveAllocation;
    await Promise.all([this.written(), this.copier.settled(), this.resources.proxy.queue.save()]);
    await jobs.cleanedUp;
  }

  /** Whether its agent can be heard. One that is leaving still hands its journal over. */
  private get isLinked(): boolean {
    const { links, head } = this.liveAllocation;
    const link = this.allocation.agents[head]?.link;
    return (link === 'up' || link === 'leaving') && links.has(head);
  }

  private noteDropped(count: number): void {
    if (count) {
      this.resources.writer.note(
        `Cells that were waiting for the kernel and will not run: ${count}.`
      );
    }
  }

  /** What the reducers must know before these events. */
  private eventsBefore(events: AnyEvent[]): AnyEvent[] {
    const hasSlept = Date.now() - this.steppedAt >= SLEEP_MS;
    this.steppedAt = Date.now();
    const usageTotals =
      events.some(({ type }) => type === 'jobs') && this.liveAllocation.metrics.usageTotals;
    return [
      ...(hasSlept ? [{ type: 'woke' } as const] : []),
      ...(usageTotals ? [{ type: 'usage-totals', usageTotals } as const] : [])
    ];
  }

  private step(events: AnyEvent[]): void {
    if (this.isGone) {
      return;
    }
    const { writer, log } = this.resources;
    const before = this.records;
    const { records, actions } = advance(
      before,
      [...this.eventsBefore(events), ...events],
      Date.now()
    );
    const isUnchanged = !writer.error && isDeepStrictEqual(before, records);
    const saved = isUnchanged ? Promise.resolve(true) : this.saver.save(records);
    writer.note(...actions.flatMap(action => (action.type === 'note' ? action.text : [])));
    this.records = records;
    for (const action of actions) {
      try {
        this.perform(action, saved);
      } catch (error) {
        log.error(`Kernel ${records.kernel.id}: cannot ${action.type}: ${messageOf(error)}`);
      }
    }
    if (records.allocation.endedAt === null) {
      this.updateProxy();
      this.liveAllocation.afterStep(events.filter(isForAllocation));
    } else {
      this.dispose();
      // Callers see the end once its files say so too, so that no secret is left when a stop returns.
      this.records = { ...records, allocation: { ...records.allocation, endedAt: null } };
      void waitAtMost(SAVE_MS, this.written()).then(() => this.resources.onGone(records));
    }
  }

  private perform(action: Action, saved: Promise<boolean>): void {
    const { records } = this;
    const { links, head } = this.liveAllocation;
    switch (action.type) {
      case 'start-kernel':
        return links.send(head, startKernelMessage(records, this.secrets));
      case 'prepare-kernel':
        return links.send(head, prepareKernelMessage(records));
      case 'signal-kernel':
        return links.send(head, { type: 'signal', name: KERNEL, signal: action.signal });
      default:
        return this.liveAllocation.perform(action, saved);
    }
  }

  private claim(holder: Holder): void {
    const present = this.records.kernel.holder?.id === holder.id ? holder : this.checkHolder();
    if (present && present.id !== holder.id) {
      throw new UserError(
        `Another Jupyter (process ${present.pid}) has this kernel. Stop it first.`
      );
    }
    this.liveness.expectRequest();
    this.dispatch({ type: 'holder', holder });
  }

  private async keepLease(): Promise<void> {
    const { lease, writer } = this.resources;
    if (!(await lease.isLost())) {
      await writer.attempt(() => lease.renew());
    } else if (!this.isGone) {
      this.dispose();
      this.resources.proxy.queue.abandon();
      this.resources.onGone(this.records);
    }
  }

  private tick(): void {
    const { proxy } = this.resources;
    const { metrics } = this.liveAllocation;
    this.traffic = { bytes: proxy.traffic, isQuiet: proxy.traffic === this.traffic.bytes };
    void this.leaseCheck.run();
    proxy.repair();
    if (this.copier.isBehind) {
      void this.copier.run();
    }
    this.checkHolder();
    const { process, hasBeenReady } = this.records.kernel;
    const names = process?.report && !process.exit ? [KERNEL] : [];
    metrics.count(this.allocation, { names, hasBeenReady }, TICK_MS / 1000);
    const working = metrics.working || Boolean(metrics.load?.left);
    this.dispatch({ type: 'tick', busy: metrics.takeBusy(), working, demand: metrics.load });
  }

  /** Lets requests through to the kernel while it is ready and linked, and holds them otherwise. */
  private updateProxy(): void {
    const { proxy } = this.resources;
    const { links, head } = this.liveAllocation;
    const { isReady, client } = this.records.kernel;
    if (!isReady || this.allocation.agents[head]?.link !== 'up' || !links.has(head)) {
      proxy.hold();
    } else if (!proxy.isOpen) {
      const dial = (port: number) => links.open(head, `socket:k-${port}`);
      proxy.open({ dial, isForServer: client === 'server' });
    }
  }

  private dispose(): void {
    this.isGone = true;
    this.markGone();
    clearInterval(this.timer);
    this.liveAllocation.jobs.dispose(this.allocation);
    this.resources.proxy.close();
    this.liveAllocation.links.dispose();
  }
}
