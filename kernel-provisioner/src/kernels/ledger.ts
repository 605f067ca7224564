import type {
  KernelView,
  LogChunk,
  LogDiagnosis,
  LogSearch,
  Samples
} from '../../../protocol/views';
import type { Stretch } from '../logs/files';
import { searchLogs, type Query } from '../logs/search';
import { messageOf, NotFoundError, UserError } from '../util/errors';
import { clusterLogsOf, LogFetcher } from './cluster-logs';
import type { Clusters } from './clusters';
import { diagnoseKernel } from './inquest';
import type { LiveKernel } from './live-kernel';
import type { KernelRecord } from './record';
import type { Store } from './store';
import { viewKernel, viewUnreadable } from './view';

const DAY_MS = 24 * 3600 * 1000;
export const KEPT_MS = 30 * DAY_MS;
export const KEPT_COUNT = 200;
/** However many there are, since a script may yet ask about them. */
const FRESH_MS = 3600 * 1000;
const MOST_FETCHED = 32;

/** What is known of each kernel, whichever service looks after it, and of those that have ended. */
export class Ledger {
  /** These never change again. One that a full disk kept from being saved is still known here. */
  private readonly ended = new Map<string, { record: KernelRecord; view: KernelView }>();
  private readonly fetcher = new LogFetcher();

  constructor(
    private readonly store: Store,
    private readonly clusters: Pick<Clusters, 'of'>,
    private readonly live: ReadonlyMap<string, LiveKernel>
  ) {}

  record(id: string): KernelRecord {
    const record = (this.live.get(id) ?? this.ended.get(id))?.record ?? this.read(id);
    if (!record) {
      throw new NotFoundError(`There is no kernel ${id}. List them with: jupyter tether ls --all`);
    }
    return record;
  }

  /** The readable records of the kernels that have not ended. */
  unended(): KernelRecord[] {
    return this.ids().flatMap(id => {
      try {
        const record = this.record(id);
        return record.endedAt === null ? record : [];
      } catch {
        return [];
      }
    });
  }

  /** Newest first. */
  views(): KernelView[] {
    return this.ids()
      .flatMap(id => this.view(id) ?? [])
      .sort((a, b) => b.createdAt - a.createdAt);
  }

  view(id: string): KernelView | undefined {
    const folder = this.store.folder(id);
    try {
      return this.ended.get(id)?.view ?? this.describe(this.record(id));
    } catch (error) {
      return error instanceof NotFoundError
        ? undefined
        : viewUnreadable(id, messageOf(error), folder);
    }
  }

  samplesOf(id: string, worker: string): Samples {
    return this.live.get(id)?.samplesOf(worker) ?? {};
  }

  /** Unless it `waits`, what is on the cluster is there for the next call. */
  async readLog(id: string, source: string, stretch: Stretch, waits: boolean): Promise<LogChunk> {
    const folder = this.store.folder(id);
    let record;
    try {
      record = this.record(id);
    } catch (error) {
      if (error instanceof NotFoundError) {
        throw error;
      }
    }
    const fetch =
      record && this.fetcher.refresh(record, folder, this.clusters.of(record).host, source);
    if (waits) {
      await fetch?.done;
    }
    const { logs } = folder;
    return {
      ...logs.read(source, stretch),
      end: logs.endOf(source),
      problem: fetch?.problem ?? null
    };
  }

  async search(id: string, query: Omit<Query, 'sources'>, source?: string): Promise<LogSearch> {
    const { logs } = this.store.folder(id);
    const problem = await this.gather(id, source);
    const sources = logs.sources().filter(each => each === (source ?? each));
    return { ...(await searchLogs(logs, { ...query, sources })), problem };
  }

  async diagnose(id: string): Promise<LogDiagnosis> {
    await this.gather(id);
    return diagnoseKernel(this.record(id), this.store.folder(id).logs);
  }

  enter(last: KernelRecord): void {
    this.describe(last);
    // A cluster forgets its logs sooner or later. These say the most.
    for (const source of ['job', 'engine']) {
      this.readLog(last.id, source, { offset: 0 }, true).catch(() => undefined);
    }
  }

  forget(id: string): void {
    this.ended.delete(id);
  }

  /** Removes the folders of old kernels, and of launches that failed before they had a record. */
  prune(now: number): void {
    const views = this.views();
    const listed = new Set(views.map(({ id }) => id));
    const old = views
      .flatMap(({ id, endedAt }) => (endedAt === null ? [] : { id, age: now - endedAt }))
      .sort((a, b) => a.age - b.age)
      .filter(({ age }, place) => age > KEPT_MS || (place >= KEPT_COUNT && age > FRESH_MS));
    const empty = this.store
      .ids()
      .filter(id => !listed.has(id) && now - this.store.folder(id).changedAt > DAY_MS);
    for (const id of [...old.map(({ id }) => id), ...empty]) {
      this.store.folder(id).remove();
      this.forget(id);
    }
  }

  /** Fetches the logs that are on the cluster. Gives why some are missing. */
  private async gather(id: string, only?: string): Promise<string | null> {
    const all = [...clusterLogsOf(this.record(id)).keys()].filter(each => each === (only ?? each));
    const chunks = await Promise.all(
      all.slice(0, MOST_FETCHED).map(source => this.readLog(id, source, {}, true))
    );
    const tooMany = `Of the logs on the cluster, only the first ${MOST_FETCHED} were fetched. Open a worker's log to add it.`;
    return (
      chunks.find(({ problem }) => problem)?.problem ?? (all.length > MOST_FETCHED ? tooMany : null)
    );
  }

  private ids(): string[] {
    return [...new Set([...this.live.keys(), ...this.store.ids()])];
  }

  /** A kernel that lives is of no use without its secrets. */
  private read(id: string): KernelRecord | undefined {
    const folder = this.store.folder(id);
    const record = folder.readRecord();
    if (record && record.id !== id) {
      throw new UserError(`${folder.location} holds the record of another kernel.`);
    }
    if (record?.endedAt === null && !folder.isRevoked) {
      folder.readSecrets();
    }
    return record;
  }

  private describe(record: KernelRecord): KernelView {
    const kernel = this.live.get(record.id);
    const view = viewKernel(record, this.store.folder(record.id).logs.sources(), kernel?.vitals);
    if (record.endedAt !== null) {
      this.ended.set(record.id, { record, view });
    } else if (!kernel) {
      view.message ??= `This is what Tether on ${record.owner} last knew of it.`;
    }
    return view;
  }
}
