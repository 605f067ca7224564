/** The partitions and accounts that a user can choose from, and what is free. */
import type { Queue } from '../../../../protocol/views';
import type { Host } from '../../model/host';
import type { QueueList } from '../../model/scheduler';
import { outputOf } from '../common';

const COLUMNS = 'PartitionName:|,StateCompact:|,CPUs:|,CPUsState:|,Memory:|,AllocMem:';
const ACCOUNTS = 'sacctmgr -nP show associations "user=$(id -un)" format=account';
/** `plnd` is idle, and promised to a job that has yet to start. */
const TAKES_JOBS = /^(idle|mix|plnd)-?$/;

/** The time limit in scontrol's line about a partition, in seconds, if it has one. */
export function maxTimeOf(partition: string): number | undefined {
  const [, days = 0, clock] = /MaxTime=(?:(\d+)-)?(\d+:\d+:\d+)/.exec(partition) ?? [];
  return clock
    ? Number(days) * 86400 + clock.split(':').reduce((sum, part) => sum * 60 + Number(part), 0)
    : undefined;
}

/** Runs a Slurm command with times as epoch seconds, and returns its lines that are not empty. */
export async function linesOf(host: Host, command: string[]): Promise<string[]> {
  const output = await outputOf(host, command, { SLURM_TIME_FORMAT: '%s' });
  return output.split('\n').filter(line => line.trim());
}

function nodeOf(row: string) {
  const [partition, state, cores, states, memory, taken] = row.split('|').map(cell => cell.trim());
  const size = { cores: Number(cores), memory: Number(memory) };
  const free = {
    cores: Number(states.split('/')[1]),
    memory: size.memory - Number(taken),
    isEmpty: !state.startsWith('mix')
  };
  return { partition, ...size, free: TAKES_JOBS.test(state) ? [free] : [] };
}

function queueOf(line: string, nodes: ReturnType<typeof nodeOf>[]): Queue {
  const field = (key: string) => new RegExp(`(?:^| )${key}=(\\S+)`).exec(line)?.[1];
  const least = (...limits: unknown[]) => {
    const known = limits.map(Number).filter(limit => limit > 0);
    return known.length ? Math.min(...known) : undefined;
  };
  const name = field('PartitionName')!;
  const own = nodes.filter(({ partition }) => partition === name);
  const idle = own.flatMap(({ free }) => free).filter(({ isEmpty }) => isEmpty).length;
  const memory = Math.max(0, ...own.map(node => node.memory));
  return {
    name,
    isDefault: field('Default') === 'YES',
    isPreemptible: /CANCEL|REQUEUE/.test(field('PreemptMode') ?? ''),
    walltime: maxTimeOf(line),
    nodes: least(field('MaxNodes'), field('TotalNodes')),
    cores: least(field('MaxCPUsPerNode'), Math.max(0, ...own.map(node => node.cores))),
    // A site that does not track memory gives each node 1 MiB.
    memory: least(field('MaxMemPerNode'), memory > 1 && memory),
    load: `${idle} of ${field('TotalNodes')} nodes idle`
  };
}

/** Lists the partitions that are up, their limits and free room, and the user's accounts. */
export async function listQueues(host: Host): Promise<QueueList> {
  const [partitions, rows, accounts] = await Promise.all([
    linesOf(host, ['scontrol', '--oneliner', 'show', 'partition']),
    linesOf(host, ['sinfo', '--noheader', '--Node', `--Format=${COLUMNS}`]),
    // A site with no accounting has none.
    linesOf(host, ['sh', '-c', ACCOUNTS]).catch(() => [])
  ]);
  const nodes = rows.map(nodeOf);
  const queues = partitions
    .filter(line => line.includes(' State=UP'))
    .map(line => queueOf(line, nodes));
  const freeIn = (name: string) =>
    nodes.flatMap(({ partition, free }) => (partition === name ? free : []));
  return {
    queues,
    accounts: [...new Set(accounts)],
    free: Object.fromEntries(queues.map(({ name }) => [name, freeIn(name)]))
  };
}
