/** Logs that no agent carries. They stay on the cluster, and are fetched when someone reads them. */
import type { Host } from '../../model/host';
import { schedulerOf } from '../../plugins';
import { KeyedQueue } from '../../util/async';
import { messageOf, NotFoundError } from '../../util/errors';
import { readJson, writeJson } from '../../util/files';
import { headKey, type AllocationRecord } from '../state/record';
import type { AllocationFolder } from '../store/folder';
import { clusterLogsOf, type ClusterLog } from '../views/cluster-logs';

const PAUSE_MS = 2000;
const PAUSE_AFTER_FAILURE_MS = 10_000;
/** By then, the containers of a kernel that has ended have written all that they will. */
const SETTLED_MS = 10_000;

/** For each source, how much of each file is here, and whether that is all. */
type Fetched = Record<string, { offsets: Record<string, number>; complete: boolean } | undefined>;

/** A container has no log while its node fetches its files. */
function isStarting(record: AllocationRecord, source: string): boolean {
  const agent = record.workers.find(({ id }) => id === source)?.agent ?? headKey(record);
  return !record.ending && !(agent in record.agents);
}

interface Attempt {
  done: Promise<void>;
  /** Infinity while it runs. */
  nextAt: number;
  problem: string | null;
}

/** Copies logs from the cluster into an allocation's folder, when someone reads them. */
export class LogFetcher {
  private readonly attempts = new Map<string, Attempt>();
  /** All of an allocation's sources share one file of offsets. */
  private readonly updates = new KeyedQueue();

  /** Starts a fetch, unless one is running or has just run. */
  refresh(
    record: AllocationRecord,
    folder: AllocationFolder,
    host: Host,
    source: string
  ): Readonly<Attempt> | undefined {
    const log = clusterLogsOf(record).get(source);
    const key = `${record.tag}/${source}`;
    const last = this.attempts.get(key);
    if (!log || Date.now() < (last?.nextAt ?? 0)) {
      return last;
    }
    const finish = (problem: string | null) => {
      Object.assign(attempt, {
        problem,
        nextAt: Date.now() + (problem ? PAUSE_AFTER_FAILURE_MS : PAUSE_MS)
      });
    };
    const attempt: Attempt = {
      done: this.fetch(record, folder, host, source, log).then(
        () => finish(null),
        (error: unknown) =>
          finish(
            error instanceof NotFoundError && isStarting(record, source)
              ? null
              : `A part of this log cannot be fetched. ${messageOf(error)}`
          )
      ),
      nextAt: Infinity,
      problem: last?.problem ?? null
    };
    this.attempts.set(key, attempt);
    return attempt;
  }

  private async fetch(
    record: AllocationRecord,
    folder: AllocationFolder,
    host: Host,
    source: string,
    log: ClusterLog
  ): Promise<void> {
    const read = async () => ((await readJson(folder.fetchedFile)) ?? {}) as Fetched;
    await folder.logs.append(source, '');
    const { offsets = {}, complete = false } = (await read())[source] ?? {};
    const isSettled = Date.now() - (record.endedAt ?? Infinity) > SETTLED_MS;
    for (const file of complete ? [] : log.files) {
      const { bytes, next } = await schedulerOf(record.profile).clusterLogs!.fetch(
        host,
        log,
        file,
        offsets[file] ?? 0
      );
      await folder.logs.append(source, bytes);
      if (next !== offsets[file] || isSettled) {
        offsets[file] = next;
        const progress = { offsets, complete: isSettled && file === log.files.at(-1) };
        await this.updates.run(folder.fetchedFile, async () =>
          writeJson(folder.fetchedFile, { ...(await read()), [source]: progress })
        );
      }
    }
  }
}
