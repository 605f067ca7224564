/** What the keys under `workers` ask of each other. */
import type { KeyProblem, Profile } from '../model/profile';
import { schedulerOf } from '../plugins';

/**
 * Fills in `workers.count` where workers follow the load or have their own queue, and so cannot
 * simply fill the nodes.
 */
export function withFirstCount(profile: Profile): Profile {
  const { count, min = 1, max, queue } = profile.workers ?? {};
  return count === undefined && (max ?? queue)
    ? { ...profile, workers: { ...profile.workers, count: min } }
    : profile;
}

/** Finds keys under `workers` that contradict each other or the scheduler. */
export function checkWorkers(profile: Profile): KeyProblem | undefined {
  const { count, min, max, queue, walltime } = profile.workers ?? {};
  if (min !== undefined && max === undefined) {
    return { key: 'workers.min', message: 'It needs "max" beside it. Add that, or use "count".' };
  }
  if (max !== undefined && Math.max(min ?? 0, count ?? 0) > max) {
    return { key: 'workers.max', message: 'It is below "min" or "count". Raise it.' };
  }
  if ((queue ?? walltime) && schedulerOf(profile).workersJoinMainJob) {
    const message =
      "Here workers are containers of the kernel's own job, and share its queue and time. Remove this line.";
    return { key: queue ? 'workers.queue' : 'workers.walltime', message };
  }
  const message =
    'With "workers.queue", the kernel is alone in its job. Remove this line, and set "workers.count".';
  return queue && (profile.nodes ?? 1) > 1 ? { key: 'nodes', message } : undefined;
}
