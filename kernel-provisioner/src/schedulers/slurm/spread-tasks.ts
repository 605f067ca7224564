/** Slurm spreads a job's tasks over as many nodes as they need. A profile must name that number. */
import type { Queue } from '../../../../protocol/launch-views';
import type { ProfileDraft } from '../../model/importer';

/** Tasks for which a script has named no number of nodes, and the cores of each. */
export interface UnplacedTasks {
  count: number;
  cores: number;
}

/** Sets the draft's `nodes` and `cores` so that the tasks fit the nodes of its queue. */
export function spreadTasks(
  draft: ProfileDraft,
  { count, cores }: UnplacedTasks,
  queues: Queue[]
): void {
  const name = draft.get('queue')?.split(',')[0];
  const queue = queues.find(each => (name ? each.name === name : each.isDefault));
  if (!queue?.cores) {
    draft.notes.add(
      `The ${count} tasks were put on one node, since the size of the queue's nodes is not known here. If they do not fit, set "nodes" and "cores".`
    );
    return;
  }
  const memory = cores * (draft.get<number>('memory_per_core') ?? 0);
  const fitting = Math.min(queue.cores / cores, (queue.memory ?? Infinity) / memory);
  const nodes = Math.ceil(count / Math.max(1, Math.floor(fitting)));
  if (nodes > 1) {
    draft.set('nodes', nodes);
    draft.set('cores', Math.ceil(count / nodes) * cores);
    draft.notes.add(`The ${count} tasks need ${nodes} of the nodes in ${queue.name}.`);
  }
}
