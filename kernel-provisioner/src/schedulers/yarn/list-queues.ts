import type { Host } from '../../model/host';
import type { QueueList } from '../../model/scheduler';
import { ask } from './bridge';

export async function listQueues(host: Host): Promise<QueueList> {
  const [most] = await ask(host, 'limits');
  const queues = (await ask(host, 'queues')).map(({ name = '', used, waiting, preemptible }) => ({
    name: name.replace(/^root\./, ''),
    isDefault: /^(root\.)?default$/.test(name),
    isPreemptible: preemptible === 'true',
    cores: Number(most.cores),
    memory: Number(most.memory),
    load: `${Math.round(Number(used) * 100)}% of its share in use, ${waiting ?? 0} waiting`
  }));
  return { queues, accounts: [], free: {} };
}
