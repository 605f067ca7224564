import type { Queue } from '../../../protocol/launch-views';
import type { Engine } from '../model/engine';
import type { ProfileDraft } from '../model/importer';
import type { Scheduler } from '../model/scheduler';

const KERNEL_ALONE = { cores: 2, memory: 4096 };
const WITH_WORKERS = { cores: 4, memory: 8192 };
const WORKER_CONTAINERS = 2;

/** Gives a profile that `init` writes a size that is small enough to start soon. */
export function setStarterSize(
  draft: ProfileDraft,
  scheduler: Scheduler,
  engine: Engine,
  queue?: Queue
): void {
  if (!scheduler.containers) {
    const { cores, memory } = engine.cluster ? WITH_WORKERS : KERNEL_ALONE;
    // Where the nodes are not known, the scheduler's own defaults are safer.
    draft.set('cores', queue?.cores && Math.min(cores, queue.cores), 'per node');
    draft.set('memory', queue?.memory && Math.min(memory, queue.memory), 'per node');
  } else if (engine.cluster) {
    draft.set('workers.count', WORKER_CONTAINERS, 'a container each');
  }
}
