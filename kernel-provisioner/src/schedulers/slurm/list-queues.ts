/** The partitions, accounts and QOS that a user can choose from, and what is free. */
import type { Queue } from '../../../../protocol/launch-views';
import type { Host } from '../../model/host';
import type { QueueList } from '../../model/scheduler';
import { outputOf } from '../common';
import { fieldOf } from './config';

const COLUMNS = 'PartitionName:|,StateCompact:|,CPUs:|,CPUsState:|,Memory:|,AllocMem:|,Gres:';
const ASSOCIATIONS =
  'sacctmgr -nP show associations "user=$(id -un)" ${SLURM_CLUSTERS:+"cluster=$SLURM_CLUSTERS"} format=account,qos';
/** `plnd` is idle, and promised to a job that has yet to start. */
const TAKES_JOBS = /^(idle|mix|plnd)-?$/;

/** The time limit in scontrol's line about a partition, in seconds, if it has one. */
export function maxTimeOf(partition: string): number | undefined {
  const [, days = 0, clock] = /MaxTime=(?:(\d+)-)?(\d+:\d+:\d+)/.exec(partition) ?? [];
  return clock
    ? Number(days) * 86400 + clock.split(':').reduce((sum, part) => sum * 60 + Number(part), 0)
    : undefined;
}

/** Runs a Slurm command with times as epoch seconds, and returns its lines of data. */
export async function linesOf(host: Host, command: string[]): Promise<string[]> {
  const output = await outputOf(host, command, { SLURM_TIME_FORMAT: '%s' });
  return output.split('\n').filter(line => line.trim() && !line.startsWith('CLUSTER: '));
}

/** A site with no accounting has none. */
async function associations(host: Host): Promise<{ account: string; qos: string[] }[]> {
  const lines = await linesOf(host, ['sh', '-c', ASSOCIATIONS]).catch(() => []);
  return lines.map(line => {
    const [account, qos = ''] = line.split('|');
    return { account, qos: qos.split(',').filter(Boolean) };
  });
}

const qosIn = (list: { qos: string[] }[]) => [...new Set(list.flatMap(({ qos }) => qos))];

/** The QOS that the user has with this account, or with any. */
export async function qosOfUser(host: Host, account?: string): Promise<string[]> {
  const all = await associations(host);
  return qosIn(all.filter(each => !account || each.account === account.toLowerCase()));
}

/** Reads sinfo's list, such as `gpu:a100:4(S:0-1),shard:8`. */
function gpusIn(gres = ''): [type: string, count: number][] {
  const found = gres.matchAll(/(?:^|,)gpu:(?:([^:,(]+):)?(?:no_consume:)?(\d+)(?=[(,]|$)/g);
  return [...found].map(([, type = '', count]) => [type, Number(count)]);
}

function nodeOf(row: string) {
  const [partition, state, cores, states, memory, taken, gres] = row
    .split('|')
    .map(cell => cell.trim());
  const size = { cores: Number(cores), memory: Number(memory) };
  const free = {
    cores: Number(states.split('/')[1]),
    memory: size.memory - Number(taken),
    isEmpty: !state.startsWith('mix')
  };
  return { partition, ...size, gpus: gpusIn(gres), free: TAKES_JOBS.test(state) ? [free] : [] };
}

function queueOf(line: string, nodes: ReturnType<typeof nodeOf>[], qos: string[]): Queue {
  const field = (key: string) => fieldOf(line, key);
  const least = (...limits: unknown[]) => {
    const known = limits.map(Number).filter(limit => limit > 0);
    return known.length ? Math.min(...known) : undefined;
  };
  const name = field('PartitionName')!;
  const own = nodes.filter(({ partition }) => partition === name);
  const idle = own.flatMap(({ free }) => free).filter(({ isEmpty }) => isEmpty).length;
  const memory = Math.max(0, ...own.map(node => node.memory));
  const [allowed, denied] = ['AllowQos', 'DenyQos'].map(key => field(key)?.split(','));
  const takes = (each: string) =>
    !denied?.includes(each) && (!allowed || allowed.includes('ALL') || allowed.includes(each));
  return {
    name,
    isDefault: field('Default') === 'YES',
    isPreemptible: /CANCEL|REQUEUE/.test(field('PreemptMode') ?? ''),
    walltime: maxTimeOf(line),
    nodes: least(field('MaxNodes'), field('TotalNodes')),
    cores: least(field('MaxCPUsPerNode'), Math.max(0, ...own.map(node => node.cores))),
    // A site that does not track memory gives each node 1 MiB.
    memory: least(field('MaxMemPerNode'), memory > 1 && memory),
    // The largest number of each type comes last, and so stands.
    gpus: Object.fromEntries(own.flatMap(node => node.gpus).sort((a, b) => a[1] - b[1])),
    qos: qos.length ? qos.filter(takes) : undefined,
    load: `${idle} of ${field('TotalNodes')} nodes idle`
  };
}

/** Lists the partitions that are up, their limits and free room, and the user's accounts. */
export async function listQueues(host: Host): Promise<QueueList> {
  const [partitions, rows, own] = await Promise.all([
    linesOf(host, ['scontrol', '--oneliner', 'show', 'partition']),
    linesOf(host, ['sinfo', '--noheader', '--Node', `--Format=${COLUMNS}`]),
    associations(host)
  ]);
  const nodes = rows.map(nodeOf);
  const queues = partitions
    .filter(line => line.includes(' State=UP'))
    .map(line => queueOf(line, nodes, qosIn(own)));
  const freeIn = (name: string) =>
    nodes.flatMap(({ partition, free }) => (partition === name ? free : []));
  return {
    queues,
    accounts: [...new Set(own.map(({ account }) => account))],
    free: Object.fromEntries(queues.map(({ name }) => [name, freeIn(name)]))
  };
}
