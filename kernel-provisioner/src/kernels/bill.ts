/** What a kernel used of what it held, and a better size for next time. */
import type { Bill } from '../../../protocol/views';
import { engineOf } from '../pairings';
import { formatDuration, formatMemory } from '../profiles/units';
import type { KernelRecord, Spent } from './record';

/** Samples miss short peaks, so only half of what was held is called too much. */
const MARGIN = 1.5;
const STEP_MIB = 512;
/** A shorter run says little of the next. */
const TELLING_SECONDS = 60;

const enough = (used: number, least: number) =>
  Math.max(least, Math.ceil((used * MARGIN) / STEP_MIB) * STEP_MIB);

function adviceOf(record: KernelRecord, spent: Spent): string[] {
  const { profile, workerSize, incident, ending } = record;
  const { cluster, headMemory } = engineOf(profile);
  const wasShort = [
    ending,
    incident,
    ...Object.values(record.casualties),
    ...Object.values(record.relapses)
  ].some(each => each?.cause === 'out-of-memory');
  const [key, held, needed] = cluster
    ? [
        'workers.memory',
        spent.workerMemory && workerSize?.memory,
        enough(spent.workerMemory, cluster.rules(profile).leastMemory)
      ]
    : ['memory', spent.heldMemory, enough(spent.headMemory, headMemory(profile))];
  const cores = Math.max(1, Math.ceil(spent.cores));
  const wholeHours = Math.ceil((spent.seconds * MARGIN) / 3600) * 3600;
  return [
    !wasShort &&
      held &&
      needed <= held / 2 &&
      `"${key}": ${formatMemory(needed)} would have been enough.`,
    cores <= spent.heldCores / 2 &&
      `At most ${cores} of ${spent.heldCores} cores were busy. Ask for fewer${cluster && !profile.workers?.max ? ', or set "workers.max"' : ''}.`,
    ending?.asked &&
      wholeHours <= (profile.walltime ?? 0) / 2 &&
      `"walltime": ${formatDuration(wholeHours)} would have been enough, and may start sooner.`
  ].filter(advice => typeof advice === 'string');
}

export function billOf(record: KernelRecord): Bill | null {
  const { spent, ending, profile } = record;
  if (!spent || !ending) {
    return null;
  }
  const { seconds, heldCoreSeconds, usedCoreSeconds, heldMemory, usedMemory } = spent;
  const isTelling = seconds >= TELLING_SECONDS && profile.scheduler !== 'local';
  return {
    seconds,
    heldCoreSeconds,
    usedCoreSeconds,
    heldMemory,
    usedMemory,
    advice: isTelling ? adviceOf(record, spent) : []
  };
}
