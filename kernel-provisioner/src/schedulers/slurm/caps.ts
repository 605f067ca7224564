/**
 * Slurm gives one reason for a job that waits for a user's or a group's other jobs, and for one that is
 * above their cap by itself. Only the cap tells them apart.
 */
import type { Host } from '../../model/host';
import { parseBinarySize } from '../../script-parsing/directives';
import { fieldOf, show } from './config';
import { linesOf } from './list-queues';

/** The reasons that name a cap on a resource. */
export const CAP_REASON =
  /^(?:(?:QOS)?Max(?=\w+Per)|(?<group>QOS|Assoc)Grp)(?<kind>Cpu|Mem|Node|GRES|Billing|License)(?:ory)?(?:Per(?<whose>User|Account))?(?:Limit)?$/i;
const KEYS: Record<string, string> = { cpu: 'cores', mem: 'memory', node: 'nodes' };

/** Amounts by resource, as Slurm writes them. */
type Resources = Record<string, string>;

const resourcesIn = (text = ''): Resources =>
  Object.fromEntries(
    text.split(',').flatMap(pair => (pair ? [pair.split('=') as [string, string]] : []))
  );

const amountOf = (resource: string, text = '0') =>
  resource === 'mem' ? (parseBinarySize(text) ?? 0) : Number(text);

async function qosCaps(host: Host, job: string, column: string): Promise<[string, Resources][]> {
  const partition = await show(host, 'partition', fieldOf(job, 'Partition') ?? '');
  const names = [fieldOf(job, 'QOS'), fieldOf(partition, 'QoS')];
  const lines = await linesOf(host, ['sacctmgr', '-nP', 'show', 'qos', `format=Name,${column}`]);
  const caps = lines
    .map(line => line.split('|'))
    .filter(([name, cap]) => names.includes(name) && cap);
  // Which of the job's and the queue's QOS wins is the site's choice.
  return caps.length === 1 ? [[`The QOS ${caps[0][0]}`, resourcesIn(caps[0][1])]] : [];
}

async function accountCaps(host: Host, job: string): Promise<[string, Resources][]> {
  const script =
    'sacctmgr -nP show associations "account=$0" ${SLURM_CLUSTERS:+"cluster=$SLURM_CLUSTERS"} format=Cluster,User,Partition,GrpTRES';
  const [account = '', user = ''] = [fieldOf(job, 'Account'), fieldOf(job, 'UserId')];
  const cluster = /^ClusterName *= *(\S+)/m.exec(await show(host, 'config'))?.[1];
  return (await linesOf(host, ['sh', '-c', script, account]))
    .map(line => line.split('|'))
    .filter(
      ([of, whose, queue]) => of === cluster && !queue && (!whose || user.startsWith(`${whose}(`))
    )
    .map(([, , , cap]) => [`The account ${account}`, resourcesIn(cap)]);
}

/**
 * Says how the job alone is above the cap that its reason names. `job` is its line of scontrol's. Null if it is within
 * the cap, and undefined if none is known.
 */
export async function compareWithCaps(
  host: Host,
  job: string,
  reason: string
): Promise<string | null | undefined> {
  const { whose, group, kind } = CAP_REASON.exec(reason)!.groups!;
  const asked = resourcesIn(fieldOf(job, 'ReqTRES') ?? fieldOf(job, 'TRES'));
  const column = group ? 'GrpTRES' : whose === 'User' ? 'MaxTRESPU' : 'MaxTRESPA';
  const caps = await (group === 'Assoc' ? accountCaps(host, job) : qosCaps(host, job, column));
  for (const [owner, cap] of caps) {
    for (const [resource, most] of Object.entries(cap)) {
      const isNamed = resource.startsWith(kind.toLowerCase());
      if (isNamed && amountOf(resource, asked[resource]) > amountOf(resource, most)) {
        const key = resource.startsWith('gres/gpu') ? 'gpus' : KEYS[resource];
        return `${owner} allows ${resource}=${most} at a time, and the job asks for ${resource}=${asked[resource]}. ${key ? `Lower "${key}"` : 'Ask for less'}, or choose another "${group === 'Assoc' ? 'account' : 'qos'}".`;
      }
    }
  }
  return caps.length && Object.keys(asked).length ? null : undefined;
}
