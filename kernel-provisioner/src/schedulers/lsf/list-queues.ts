import type { Queue } from '../../../../protocol/launch-views';
import type { Host } from '../../model/host';
import type { QueueList } from '../../model/scheduler';
import { outputOf } from '../common';

/** One queue's part of `bqueues -l`. */
function queueOf(section: string): Queue | [] {
  const [, heading = '', cells = ''] = /^(PRIO .*)\n(.*)/m.exec(section) ?? [];
  const column = (name: string) => cells.trim().split(/\s+/)[heading.split(/\s+/).indexOf(name)];
  const limits = section.replace(/^DEFAULT LIMITS:[^]*?(?=^MAXIMUM LIMITS:|^SCHEDULING P)/m, '');
  const [, names = '', amounts = ''] = /^(.*RUNLIMIT.*)\n(.*)/m.exec(limits) ?? [];
  const minutes = parseFloat(amounts.slice(names.indexOf('RUNLIMIT')));
  return column('STATUS')?.startsWith('Open')
    ? {
        name: section.split(/\s/)[0],
        isDefault: /(is|one of) the default queues?/.test(section.replace(/\s+/g, ' ')),
        isPreemptible: /PREEMPTABLE/.test(section),
        walltime: minutes * 60 || undefined,
        load: `${column('RUN')} slots in use, ${column('PEND')} waiting`
      }
    : [];
}

/** Lists the open queues that the user may submit to. */
export async function listQueues(host: Host): Promise<QueueList> {
  const output = await outputOf(host, ['sh', '-c', 'bqueues -l -u "$(id -un)"']);
  const sections = output.split(/^QUEUE: /m).slice(1);
  return { queues: sections.flatMap(queueOf), accounts: [], free: {} };
}
