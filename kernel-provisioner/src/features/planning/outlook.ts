/** When a job will start, and a smaller one that would start sooner. */
import type { Outlook } from '../../../../protocol/launch-views';
import type { Changes } from '../../../../protocol/views';
import type { Host } from '../../model/host';
import type { Profile } from '../../model/profile';
import type { Estimator, QueueList } from '../../model/scheduler';
import { applyChanges } from '../../profiles/changes';
import { mainJobSize } from '../../sizing/request';
import { formatMemory } from '../../util/units';
import { queueOf } from './limits';
import { counted } from './summary';

/** An estimate is in whole seconds, by another host's clock. */
const NOW_MS = 15_000;
const WORTH_MS = 120_000;
const STEP_MIB = 256;

type Free = NonNullable<QueueList['free'][string]>;

/** The largest request within this one that the free nodes could hold, if this one does not fit. */
export function smallerRequest(
  profile: Profile,
  free: Free
): { changes: Changes; text: string } | undefined {
  const { nodes, cores = 1, memory, leastMemory } = mainJobSize(profile);
  const needed = typeof memory === 'number' ? memory : leastMemory;
  const usable = free.filter(node => node.cores > 0 && (memory !== 'all' || node.isEmpty));
  const fitting = usable.filter(node => node.cores >= cores && node.memory >= needed).length;
  if (fitting) {
    return fitting < nodes
      ? { changes: { nodes: String(fitting) }, text: counted(fitting, 'node') }
      : undefined;
  }
  const best = usable.sort((a, b) => b.cores - a.cores || b.memory - a.memory).slice(0, nodes);
  const fewer = Math.min(cores, ...best.map(node => node.cores));
  const less = Math.min(needed, ...best.map(node => Math.floor(node.memory / STEP_MIB) * STEP_MIB));
  const changes = {
    ...(best.length < nodes && { nodes: String(best.length) }),
    ...(fewer < cores && { cores: String(fewer) }),
    ...(less < needed && { memory: formatMemory(less) })
  };
  const text = `${counted(best.length, 'node')} of ${counted(fewer, 'core')}${less < needed ? `, ${formatMemory(less)}` : ''}`;
  return best.length ? { changes, text } : undefined;
}

/**
 * Predicts when a launch will start, or with `jobId` a job that waits, and offers a smaller job
 * that would start sooner. It costs one listing and at most two estimates.
 */
export async function predictStart(
  host: Host,
  estimator: Estimator,
  queueList: QueueList,
  profile: Profile,
  jobId?: string
): Promise<Outlook> {
  const queue = queueOf(queueList.queues, profile)?.name ?? profile.queue;
  const estimate = (each: Profile) => estimator.estimate(host, each, mainJobSize(each));
  const isNow = (time: number | null) => time !== null && time - Date.now() < NOW_MS;
  const tried = jobId ? null : await estimate(profile);
  if (isNow(tried) || !queue) {
    return { startsNow: isNow(tried), startsAt: tried, ahead: null, offer: null };
  }
  const {
    ahead,
    startsAt: planned,
    isShortOfNodes
  } = await estimator.queuePosition(host, queue, jobId);
  const startsAt = jobId ? planned : tried;
  const outlook = { startsNow: false, startsAt, ahead, offer: null };
  const smaller = smallerRequest(profile, queueList.free[queue] ?? []);
  const changed = smaller && applyChanges(profile, smaller.changes);
  if (!smaller || !changed || changed.problems.length) {
    return outlook;
  }
  // A trial would count the waiting job as ahead of its own smaller self. Free nodes say it all, if any will do.
  if (isShortOfNodes && ahead === 0 && !profile.options?.length && !profile.gpus) {
    return { ...outlook, offer: { ...smaller, startsAt: null } };
  }
  const sooner = await estimate(changed.profile).catch(() => null);
  const isWorth =
    isNow(sooner) || (sooner !== null && startsAt !== null && sooner < startsAt - WORTH_MS);
  return isWorth
    ? { ...outlook, offer: { ...smaller, startsAt: isNow(sooner) ? null : sooner } }
    : outlook;
}
