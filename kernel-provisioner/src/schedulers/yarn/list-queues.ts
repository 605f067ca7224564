import type { Queue } from '../../../../protocol/launch-views';
import type { Host } from '../../model/host';
import type { QueueList } from '../../model/scheduler';
import { callBridge } from './bridge';

/** Every queue is below `root`, which a name may leave out. */
export const ROOT_PREFIX = /^root\./;

/** Lists YARN's queues, with their load and the size of the largest container. */
export async function listQueues(host: Host): Promise<QueueList> {
  const [most] = await callBridge(host, 'limits');
  const queues = (await callBridge(host, 'queues')).map(
    ({ name = '', used, waiting, preemptible }): Queue => ({
      name: name.replace(ROOT_PREFIX, ''),
      isDefault: /^(root\.)?default$/.test(name),
      isPreemptible: preemptible === 'true',
      cores: Number(most.cores),
      memory: Number(most.memory),
      gpus: Number(most.gpus) ? { '': Number(most.gpus) } : {},
      load: `${Math.round(Number(used) * 100)}% of its share in use, ${waiting ?? 0} waiting`
    })
  );
  return { queues, accounts: [], free: {} };
}
