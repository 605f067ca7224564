/** What DRMAA leaves to each scheduler, for Grid Engine: sizes, queues, and a list of jobs. */
import type { Queue } from '../../../../protocol/launch-views';
import { FailureError } from '../../model/failure';
import type { Host } from '../../model/host';
import type { Profile } from '../../model/profile';
import type { JobHandle, JobSize, JobStatus, QueueList } from '../../model/scheduler';
import { memoryOf, outputOf, refusalOf } from '../common';

/** Some versions let only an administrator's host run qconf. Then the usual names are tried. */
const ONE_HOST_ENVIRONMENTS = `
if names=$(qconf -spl); then
  for name in $names; do qconf -sp "$name" | grep -q "^allocation_rule.*pe_slots" && echo "$name"; done
else
  for name in smp shm shared sharedmem threaded threads openmp OpenMP omp multicore def_slot; do
    qselect -pe $name >/dev/null && echo $name && break
  done
fi; :`;

const elements = (xml: string, name: string) =>
  [...xml.matchAll(new RegExp(`<${name}(?: [^>]*)?>([^]*?)</${name}>`, 'g'))].map(([, x]) => x);
const field = (xml: string, name: string): string | undefined => elements(xml, name)[0];

async function parallelEnvironment(host: Host): Promise<string> {
  const names = (await outputOf(host, ['sh', '-c', ONE_HOST_ENVIRONMENTS])).split('\n');
  if (!names[0]) {
    throw new FailureError(
      'request-too-large',
      'No parallel environment was found for several cores of one host. Set "cores" to 1, or add "-pe NAME" to "options".'
    );
  }
  return names.includes('smp') ? 'smp' : names[0];
}

/**
 * Makes qsub's options for a job. Memory is asked for as `mem_free`, since `h_vmem` would count
 * the addresses that a JVM merely reserves.
 */
export async function nativeOptions(
  host: Host,
  profile: Profile,
  size: JobSize
): Promise<string[]> {
  const { queue, account, walltime, options = [] } = profile;
  const { cores = 1, gpus } = size;
  const names = (pattern: RegExp) => options.some(option => pattern.test(option));
  const memory = names(/mem\w*=/) ? undefined : memoryOf(size);
  return [
    '-r n -notify',
    queue && `-q ${queue}`,
    account && `-P ${account}`,
    walltime && `-l h_rt=${walltime}`,
    cores > 1 && !names(/^-pe\b/) && `-pe ${await parallelEnvironment(host)} ${cores}`,
    memory && `-l mem_free=${Math.ceil(memory / cores)}M`,
    gpus && !names(/gpu\w*=/) && `-l gpu=${gpus}`,
    ...options.map(option => (/^-pe +\S+$/.test(option) ? `${option} ${cores}` : option))
  ].filter(option => typeof option === 'string');
}

/**
 * Checks a request with `qsub -w v`, and returns options that turn the library's own check off.
 * The library would check against an empty cluster, which has no `mem_free`, and refuse the job.
 */
export async function verifyOptions(host: Host, options: string[]): Promise<string[]> {
  const rest = options.filter(option => !option.includes('mem_free='));
  if (rest.length === options.length) {
    return options;
  }
  const words = rest.flatMap(option => option.match(/"[^"]*"|'[^']*'|\S+/g) ?? []);
  const plain = words.map(word => word.replace(/^(["'])(.*)\1$/, '$2'));
  const { code, stderr } = await host.run(['qsub', ...plain, '-w', 'v', '-b', 'y', 'true']);
  if (code) {
    throw refusalOf('Grid Engine', stderr);
  }
  return ['-w n', ...options];
}

async function statusOf(host: Host, id: string, code: string): Promise<JobStatus> {
  if (code.includes('E')) {
    const { stdout } = await host.run(['qstat', '-j', id.split('.')[0]]);
    const reason = /^error reason.*?: +(.*)/m.exec(stdout)?.[1] ?? 'it gives no reason';
    const text = `Grid Engine could not start the job (${reason}).`;
    return { id, state: 'pending', wait: { code, text, blocked: true } };
  }
  if (code.includes('q')) {
    const text = code.includes('h')
      ? `The job is held. Release it with: qrls ${id}`
      : `Waiting for its turn. For the reasons, run: qalter -w p ${id}`;
    return { id, state: 'pending', wait: { code, text, blocked: false } };
  }
  return { id, state: 'running', closing: code.includes('d'), suspended: /[sST]/.test(code) };
}

async function isUnknown(host: Host, id: string): Promise<boolean> {
  const { stdout, stderr } = await host.run(['qstat', '-j', id.split('.')[0]]);
  return /do(es)? not exist/.test(stdout + stderr);
}

/**
 * Lists the jobs of each submission with qstat. It omits jobs that have ended, but an empty list
 * alone does not prove their end.
 */
export async function listJobs(
  host: Host,
  handles: JobHandle[]
): Promise<Map<string, JobStatus[]>> {
  const xml = await outputOf(host, ['sh', '-c', 'qstat -xml -g d -s prs -u "$(id -un)"']);
  if (!xml.includes('</job_info>')) {
    throw new Error(`qstat gave no list of jobs. ${xml.slice(0, 500)}`);
  }
  const rows = elements(xml, 'job_list').map(job => ({
    id: [field(job, 'JB_job_number'), field(job, 'tasks') ?? []].flat().join('.'),
    name: field(job, 'JB_name'),
    code: field(job, 'state') ?? ''
  }));
  const answer = new Map<string, JobStatus[]>();
  for (const { name, ids, unended, isUnwanted } of handles) {
    const own = rows.filter(row => row.name === name || ids.includes(row.id));
    const gone = [...new Set([...ids, ...unended])].filter(id => !own.some(row => row.id === id));
    const jobs: JobStatus[] = gone.map(id => ({ id, state: 'ended' }));
    for (const row of own) {
      jobs.push({ ...(await statusOf(host, row.id, row.code)), renamed: row.name !== name });
    }
    const isSure = own.length || isUnwanted || (unended[0] && (await isUnknown(host, unended[0])));
    answer.set(name, isSure ? jobs : []);
  }
  return answer;
}

/** Lists Grid Engine's queues, with their free slots. */
export async function listQueues(host: Host): Promise<QueueList> {
  const xml = await outputOf(host, ['qstat', '-g', 'c', '-xml']);
  const queues = elements(xml, 'cluster_queue_summary').map((queue): Queue => ({
    name: field(queue, 'name') ?? '',
    // Grid Engine chooses one that fits.
    isDefault: false,
    isPreemptible: false,
    load: `${field(queue, 'available')} of ${field(queue, 'total')} slots free`
  }));
  return { queues, accounts: [], free: {} };
}
