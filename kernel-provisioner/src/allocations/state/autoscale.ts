/** The part of the reducer that fits the number of workers to the load, and releases idle ones. */
import { formatDuration } from '../../util/units';
import type { AllocationStep, Demand } from './events';
import { headKey, type AllocationRecord } from './record';
import { activeWorkers, countOf, rangeOf, requestCount, whyNotScalable } from './scaling';
import { engineWorkersOf, isInMainJob } from './workers';

/**
 * How long tasks must wait before workers are added, since a job takes longer to get than a burst
 * lasts.
 */
export const RISE_MS = 5000;
/**
 * How long the load must be lower before workers go, since a job is worth keeping through a pause.
 */
export const FALL_MS = 60_000;
/**
 * How long a cell with no task runs before idle workers return. It may be waiting to send one
 * data.
 */
export const WAKE_MS = 10_000;

/** To release a worker in the kernel's own job would free nothing. */
const countInMainJob = (record: AllocationRecord) =>
  activeWorkers(record).filter(worker => isInMainJob(record, worker)).length;

function followLoad(step: AllocationStep, { ready, holders }: Demand, isAwaited: boolean): void {
  const { record, now } = step;
  const { scaling } = record;
  const range = rangeOf(record);
  if (!range || scaling.isManual) {
    return;
  }
  const { min, max } = range;
  const cores = engineWorkersOf(record)?.workers.at(0)?.cores ?? record.workerSize?.cores ?? 1;
  const count = countOf(record);
  const least = Math.max(min, countInMainJob(record), Math.min(holders, count), +isAwaited);
  const needed = Math.min(
    scaling.isCapped ? count : max,
    Math.max(least, Math.ceil(ready / cores))
  );
  if (needed === count) {
    scaling.trend = null;
    return;
  }
  const isUp = needed > count;
  const trend = scaling.trend?.isUp === isUp ? scaling.trend : { isUp, since: now, peak: 0 };
  scaling.trend = { ...trend, peak: Math.max(trend.peak, needed) };
  if (now - trend.since >= (isUp ? (count ? RISE_MS : 0) : FALL_MS)) {
    requestCount(
      step,
      isUp ? needed : scaling.trend.peak,
      isUp ? 'Tasks are waiting.' : 'The load has fallen.'
    );
    scaling.trend = null;
  }
}

function releaseWhenIdle(step: AllocationStep, timeout: number, hasWork: boolean): void {
  const { record, now } = step;
  const { scaling } = record;
  const { isIdle, since } = scaling.activity!;
  const lasted = now - since;
  if (
    scaling.countBeforeIdle === null &&
    isIdle &&
    lasted >= timeout * 1000 &&
    countOf(record) > countInMainJob(record)
  ) {
    scaling.countBeforeIdle = countOf(record);
    requestCount(
      step,
      countInMainJob(record),
      `They were idle for ${formatDuration(timeout)}, and come back on demand.`
    );
  } else if (scaling.countBeforeIdle !== null && hasWork) {
    requestCount(step, scaling.countBeforeIdle, 'There is work again.');
    scaling.countBeforeIdle = null;
  }
}

/**
 * Takes the engine's load at a tick. While the link is down, nothing is known of it, so nothing
 * changes.
 */
export function takeDemand(step: AllocationStep, busy: boolean, demand: Demand | undefined): void {
  const { record, now } = step;
  const { scaling, profile } = record;
  if (
    demand === undefined ||
    !step.kernels.isReady ||
    record.agents[headKey(record)]?.link !== 'up' ||
    whyNotScalable(record)
  ) {
    scaling.trend = scaling.activity = null;
    return;
  }
  if (!profile.idle_timeout && !rangeOf(record)) {
    return;
  }
  const isIdle = !busy && !demand.ready;
  scaling.activity =
    scaling.activity?.isIdle === isIdle ? scaling.activity : { isIdle, since: now };
  const hasWork = demand.ready > 0 || (busy && now - scaling.activity.since >= WAKE_MS);
  if (profile.idle_timeout) {
    releaseWhenIdle(step, profile.idle_timeout, hasWork);
  }
  if (scaling.countBeforeIdle === null) {
    followLoad(step, demand, hasWork);
  }
}
