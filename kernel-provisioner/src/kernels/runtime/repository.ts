import type { KernelView, Samples } from '../../../../protocol/views';
import type { Clusters } from '../../allocations/runtime/clusters';
import { CoalescedTask, waitAtMost } from '../../util/async';
import { messageOf, NotFoundError } from '../../util/errors';
import { asSeenByKernel, type Records } from '../state/record';
import { readRecords } from '../store/records';
import type { KernelFolders } from '../store/folders';
import { viewKernel, viewUnreadable } from '../views/kernel';
import { KernelLogs } from './kernel-logs';
import type { LiveKernel } from './live-kernel';

const DAY_MS = 24 * 3600 * 1000;
/** An ended kernel's files are kept for this long. */
export const KEPT_MS = 30 * DAY_MS;
/** The files of so many ended kernels are kept. */
export const KEPT_COUNT = 200;
/** A kernel that has just ended is kept however many there are, since a script may yet ask about it. */
const FRESH_MS = 3600 * 1000;
/** A notebook's outputs are looked for in so many of its kernels. */
const KERNELS_OF_NOTEBOOK = 5;
/** On a slow home, a listing waits this long, and then goes by what was last read. */
const SCAN_MS = 3000;

/** A kernel as it was last read. It has no records if those are damaged. */
interface Entry {
  records?: Records;
  view: KernelView;
}

/** What is known of each kernel, whichever service looks after it, and of those that have ended. */
export class KernelRepository {
  readonly logs: KernelLogs;
  /** Those that are not live here. An ended one never changes, so it is read once. */
  private readonly stored = new Map<string, Entry>();
  private readonly scan = new CoalescedTask(() => this.readAll());
  private hasScanned = false;

  constructor(
    private readonly folders: KernelFolders,
    clusters: Pick<Clusters, 'of'>,
    private readonly live: ReadonlyMap<string, LiveKernel>
  ) {
    this.logs = new KernelLogs(folders, clusters, {
      get: id => this.get(id),
      logsWritten: async id => live.get(id)?.host.writer.logsWritten()
    });
  }

  /** Whether the kernel is known to have ended, without a look at the disk. */
  hasEnded(id: string): boolean {
    return !this.live.has(id) && Boolean(this.endedEntry(id));
  }

  /** The records as the kernel sees them. Throws if there is no such kernel, or its files are damaged. */
  async get(id: string): Promise<Records> {
    return (
      this.live.get(id)?.records ??
      asSeenByKernel(this.endedEntry(id)?.records ?? (await this.getStored(id)))
    );
  }

  /** The records as they are on disk, in which the allocation may go on without the kernel. */
  async getStored(id: string): Promise<Records> {
    const known = this.stored.get(id)?.records;
    const records = known && known.allocation.endedAt !== null ? known : await this.read(id);
    if (!records) {
      throw new NotFoundError(`There is no kernel ${id}. List them with: jupyter tether ls --all`);
    }
    return records;
  }

  /** The readable records of the kernels that have not ended, and of the first kernel of each such allocation. */
  async unended(): Promise<Records[]> {
    return (await this.ids()).flatMap(id => {
      const live = this.live.get(id);
      const records = live
        ? { kernel: live.record, allocation: live.host.allocation }
        : this.stored.get(id)?.records;
      return records && !isFinal(records) ? records : [];
    });
  }

  /** Every kernel, newest first. */
  async views(): Promise<KernelView[]> {
    return (await this.ids())
      .flatMap(id => this.liveView(id) ?? this.stored.get(id)?.view ?? [])
      .sort((a, b) => b.createdAt - a.createdAt);
  }

  /** The ids of a notebook's last kernels, oldest first. */
  async ofNotebook(file: string): Promise<string[]> {
    const own = (await this.views()).filter(({ notebook }) => notebook === file);
    return own
      .slice(0, KERNELS_OF_NOTEBOOK)
      .map(({ id }) => id)
      .reverse();
  }

  async view(id: string): Promise<KernelView | undefined> {
    return this.liveView(id) ?? (this.endedEntry(id) ?? (await this.load(id)))?.view;
  }

  samplesOf(id: string, worker: string): Samples {
    return this.live.get(id)?.host.liveAllocation.metrics.history.of(worker) ?? {};
  }

  /** Keeps the last state of a kernel that is no longer live here. A full disk may not have it. */
  remember(records: Records, sources: string[]): void {
    const { id } = records.kernel;
    this.stored.set(id, entryOf(records, sources));
    // A cluster forgets its logs sooner or later. These say the most.
    for (const source of records.allocation.endedAt === null ? [] : ['job', 'engine']) {
      this.logs.read(id, source, { offset: 0 }, true).catch(() => undefined);
    }
  }

  forget(id: string): void {
    this.stored.delete(id);
  }

  /** Removes the folders of old kernels, and of launches that failed before they had a record. */
  async prune(now: number): Promise<void> {
    const ids = await this.folders.ids();
    await this.scan.run();
    const old = [...this.stored.values()]
      .flatMap(({ view: { id, endedAt } }) => (endedAt === null ? [] : { id, age: now - endedAt }))
      .sort((a, b) => a.age - b.age)
      .filter(({ age }, place) => age > KEPT_MS || (place >= KEPT_COUNT && age > FRESH_MS));
    const oldIds = new Set(old.map(({ id }) => id));
    // The first kernel's folder holds the allocation, so it stays as long as that or any kernel of it.
    for (const [id, { records }] of this.stored) {
      if (records && (!oldIds.has(id) || !isFinal(records))) {
        oldIds.delete(records.allocation.id);
      }
    }
    for (const id of ids) {
      const folder = this.folders.folder(id);
      const isEmpty = !this.stored.has(id) && now - (await folder.changedAt()) > DAY_MS;
      if ((isEmpty || oldIds.has(id)) && !this.live.has(id)) {
        await folder.remove();
        this.forget(id);
      }
    }
  }

  private endedEntry(id: string): Entry | undefined {
    const entry = this.stored.get(id);
    return entry?.records && entry.view.endedAt !== null ? entry : undefined;
  }

  private liveView(id: string): KernelView | undefined {
    const kernel = this.live.get(id);
    return kernel && viewKernel(kernel.records, [...kernel.host.writer.sources], kernel.status);
  }

  private async ids(): Promise<string[]> {
    await (this.hasScanned ? waitAtMost(SCAN_MS, this.scan.run()) : this.scan.run());
    return [...new Set([...this.live.keys(), ...this.stored.keys()])];
  }

  private async readAll(): Promise<void> {
    const known = [...this.stored.keys()];
    const ids = new Set(await this.folders.ids());
    known.filter(id => !ids.has(id)).forEach(id => this.forget(id));
    const changing = [...ids].filter(id => {
      const { records } = this.stored.get(id) ?? {};
      return !this.live.has(id) && !(records && isFinal(records));
    });
    await Promise.all(changing.map(id => this.load(id)));
    this.hasScanned = true;
  }

  /** Reads a kernel anew, and keeps what it finds. */
  private async load(id: string): Promise<Entry | undefined> {
    const folder = this.folders.folder(id);
    const before = this.stored.get(id);
    let entry: Entry | undefined;
    try {
      const records = await this.read(id);
      entry =
        records &&
        entryOf(records, await this.folders.folder(records.allocation.id).logs.sources());
    } catch (error) {
      // A folder that cannot even be entered must not keep the others from being read.
      const [isRevoked, changedAt, logs] = await Promise.all([
        folder.isRevoked().catch(() => false),
        folder.changedAt().catch(() => 0),
        folder.logs.sources().catch(() => [])
      ]);
      entry = { view: viewUnreadable(id, messageOf(error), { isRevoked, changedAt, logs }) };
    }
    // What has been learnt during the read is newer.
    if (this.stored.get(id) !== before) {
      return this.stored.get(id);
    }
    if (entry && !this.live.has(id)) {
      this.stored.set(id, entry);
    } else {
      this.forget(id);
    }
    return entry;
  }

  /** A kernel that has not ended is of no use with damaged secrets, so those are checked too. */
  private async read(id: string): Promise<Records | undefined> {
    const folder = this.folders.folder(id);
    const records = await readRecords(folder);
    if (records?.allocation.endedAt === null) {
      await folder.readSecrets();
    }
    return records;
  }
}

/** Whether nothing in this kernel's folder can change any more. */
function isFinal({ kernel, allocation }: Records): boolean {
  return (
    allocation.endedAt !== null || (kernel.endedAt !== undefined && kernel.id !== allocation.id)
  );
}

function entryOf(records: Records, sources: string[]): Entry {
  const view = viewKernel(asSeenByKernel(records), sources);
  if (view.endedAt === null) {
    view.message ??= `This is what Tether on ${records.allocation.owner} last knew of it.`;
  }
  return { records, view };
}
