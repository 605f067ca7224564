/**
 * Slurm gives one reason for a job that waits for a user's or a group's other jobs, and for one that is
 * above their cap by itself. Only the cap tells them apart.
 */
import type { Wait } from '../../../../protocol/views';
import type { Host } from '../../model/host';
import { parseBinarySize } from '../../script-parsing/directives';
import { fieldOf, show } from './config';
import { linesOf } from './list-queues';
import type { Row } from './rows';

const USAGE_LIMIT =
  /^(?:QOSMax\w+Per(?<whose>User|Account)|Max\w+PerAccount|(?<group>QOS|Assoc)Grp(?!\w*Minutes)(?!Jobs|Wall))/;
const CAPS_FRESH_MS = 60_000;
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

/** Says how the job alone is above a cap. Null if it is within them, and undefined if none is known. */
async function compareWithCaps(
  host: Host,
  { id, reason }: Row
): Promise<string | null | undefined> {
  const { whose, group } = USAGE_LIMIT.exec(reason)!.groups!;
  const [job] = (await show(host, 'job', id)).split('\n');
  const asked = resourcesIn(fieldOf(job, 'ReqTRES') ?? fieldOf(job, 'TRES'));
  const column = group ? 'GrpTRES' : whose === 'User' ? 'MaxTRESPU' : 'MaxTRESPA';
  const caps = await (group === 'Assoc' ? accountCaps(host, job) : qosCaps(host, job, column));
  for (const [owner, cap] of caps) {
    for (const [resource, most] of Object.entries(cap)) {
      if (amountOf(resource, asked[resource]) > amountOf(resource, most)) {
        const key = resource.startsWith('gres/gpu') ? 'gpus' : KEYS[resource];
        return `${owner} allows ${resource}=${most} at a time, and the job asks for ${resource}=${asked[resource]}. ${key ? `Lower "${key}"` : 'Ask for less'}, or choose another "${group === 'Assoc' ? 'account' : 'qos'}".`;
      }
    }
  }
  return caps.length && Object.keys(asked).length ? null : undefined;
}

const answers = new WeakMap<Host, Map<string, Promise<string | null | undefined>>>();

/**
 * The wait of a job that is above a cap by itself, or else undefined. The jobs of an array are alike, so
 * Slurm is asked about one of them, once a minute. `isAlone` says that the user has no job that runs.
 */
export async function waitAboveCap(
  host: Host,
  row: Row,
  isAlone: boolean
): Promise<Wait | undefined> {
  if (row.state !== 'PENDING' || !USAGE_LIMIT.test(row.reason)) {
    return undefined;
  }
  const known = answers.get(host) ?? new Map<string, Promise<string | null | undefined>>();
  const key = `${row.id.split('_')[0]} ${row.reason}`;
  if (!known.has(key)) {
    answers.set(
      host,
      known.set(
        key,
        compareWithCaps(host, row).catch(() => undefined)
      )
    );
    setTimeout(() => known.delete(key), CAPS_FRESH_MS).unref();
  }
  const found = await known.get(key);
  const isProvenAlone = found === undefined && isAlone && row.reason.includes('PerUser');
  const why = isProvenAlone
    ? 'You have no other job. Ask for less, or choose another "qos".'
    : found;
  const text = `The job can never start, since it is above a limit by itself. ${why}`;
  return why ? { code: row.reason, text, blocked: true, cause: 'request-too-large' } : undefined;
}
