/** Starts Tether's agents as one step of a job that the user has. */
import { loginFunction, SCRIPT_FD } from '../../../environments/scripts/login';
import { errorTextOf } from '../../../hosts/commands';
import { FailureError } from '../../../model/failure';
import type { Host } from '../../../model/host';
import type { JobRequest, SubmitOutcome } from '../../../model/scheduler';
import { fieldOf } from '../config';
import { FACTS, TRAPS } from '../script';

/** A step's variables do not say how much memory its job has on this node. */
const MEMORY = `
tether_given=$(scontrol --details show job "$SLURM_JOB_ID" </dev/null |
  sed -n 's/^ *Nodes=\\([^ ]*\\) CPU_IDs=.* Mem=\\([0-9]*\\).*/\\1 \\2/p' |
  while read -r nodes memory; do
    scontrol show hostnames "$nodes" </dev/null | grep -qxF "$SLURMD_NODENAME" && echo "$memory"
  done)
((\${tether_given:-0})) && tether_memory=$tether_given
`;

/** As a job of Tether's own does, the step lasts as long as the first node's agent. */
const END_STEP =
  '((SLURM_PROCID || SLURM_STEP_NUM_TASKS < 2)) || scancel --signal=TERM "${SLURM_JOB_ID:?}.${SLURM_STEP_ID:?}"';

/**
 * Arguments: the file for the output, and srun's command. The script comes on the input, where no other
 * user can read it. A session of its own keeps srun, and so the step, from ending with the service.
 */
const DETACH = `
script=$(cat)
setsid bash --norc -c '"$@" || echo "tether: [unknown] The step in your job has failed."' srun "\${@:2}" \\
  <<<"$script" >>"\${1/#\\~/"$HOME"}" 2>&1 &`;

/** Without it, a notebook's own srun would wait for what Tether's step holds. */
const STEP_FOR_USER = 'export SLURM_OVERLAP=1';

interface Job {
  /** As squeue gives it, and as srun takes it. They differ for a task of an array. */
  id: string;
  rawId: string;
  nodes: number;
  /** The fewest that it has on any node. */
  gpus: number;
}

function fewestGpus(details: string): number {
  const counts = [...details.matchAll(/ CPU_IDs=\S+ Mem=\d+ GRES=(\S*)/g)].map(([, given]) =>
    [...given.matchAll(/(?:^|,)gpu[^(,]*:(\d+)\(/g)].reduce(
      (sum, [, count]) => sum + Number(count),
      0
    )
  );
  return counts.length ? Math.min(...counts) : 0;
}

/** Throws unless this is a running job of the user's. */
async function findJob(host: Host, written: string): Promise<Job> {
  const [shown, user] = await Promise.all([
    host.run(['scontrol', '--oneliner', '--details', 'show', 'job', written]),
    host.run(['id', '-u'])
  ]);
  const advice = 'List your jobs with "squeue --me", or remove "job" to get a new one.';
  const refusal = (cause: 'bad-request' | 'permission', what: string, evidence: string) =>
    new FailureError(cause, `Job ${written} ${what}. ${advice}`, evidence);
  if (/Invalid job id/.test(shown.stderr)) {
    throw refusal(
      'bad-request',
      'has ended, or is not one of yours',
      errorTextOf('scontrol', shown)
    );
  }
  const lines = shown.stdout.split('\n').filter(line => line.startsWith('JobId='));
  if (shown.code !== 0 || !lines.length) {
    throw new FailureError(
      'scheduler-unreachable',
      `Slurm does not say what job ${written} is.`,
      errorTextOf('scontrol', shown)
    );
  }
  // The id of an array's last task also names the whole array.
  const line = lines.find(each => fieldOf(each, 'JobId') === written) ?? lines[0];
  // The job's name comes before these fields, and may hold anything.
  const field = (name: string) => fieldOf(line.slice(line.lastIndexOf(' UserId=')), name) ?? '';
  const [owner, state] = [field('UserId'), field('JobState')];
  if (!owner.endsWith(`(${user.stdout.trim()})`)) {
    throw refusal(
      'permission',
      `belongs to ${owner.split('(')[0]}, and not to you`,
      `UserId=${owner}`
    );
  }
  if (/^JobId=\d+ HetJobId=/.test(line)) {
    throw refusal(
      'bad-request',
      'is heterogeneous, and Tether cannot run in such a job',
      line.split(' JobName=')[0]
    );
  }
  if (state !== 'RUNNING') {
    const isToCome = /^(PENDING|CONFIGURING|SUSPENDED)$/.test(state);
    const what = isToCome
      ? `is ${state.toLowerCase()}, and can take a kernel once it runs`
      : 'has ended';
    throw refusal('bad-request', what, `JobState=${state}`);
  }
  const [, rawId, array, task] = /^JobId=(\d+)(?: ArrayJobId=(\d+) ArrayTaskId=(\d+))?/.exec(line)!;
  return {
    id: array ? `${array}_${task}` : rawId,
    rawId,
    nodes: parseInt(field('NumNodes')),
    gpus: fewestGpus(line)
  };
}

/** Starts the step, and gives the job's id for it. It shares all that the job has with the job's other steps. */
export async function startStep(host: Host, request: JobRequest): Promise<SubmitOutcome> {
  const { name, size, output, nodeScript, borrowedJob } = request;
  const job = await findJob(host, borrowedJob!);
  const nodes = size.spread ? job.nodes : 1;
  const wrapper = [
    // The node's own Slurm is the job's cluster.
    'unset SLURM_CLUSTERS',
    loginFunction(TRAPS),
    `tether_login "$1" "$2" "$SLURM_PROCID" ${SCRIPT_FD}<&0`,
    'status=$?',
    END_STEP,
    'exit $status'
  ].join('\n');
  const srun = [
    ...['srun', `--jobid=${job.rawId}`, `--job-name=${name}`, '--overlap', '--whole'],
    ...[`--nodes=${nodes}`, `--ntasks=${nodes}`, '--ntasks-per-node=1', '--cpu-bind=none'],
    ...[
      '--export=ALL',
      '--chdir=/',
      '--no-kill',
      '--kill-on-bad-exit=0',
      '--wait=0',
      '--input=all'
    ],
    // A step gets only the GPUs that it names, where the job has them by task or with whole nodes.
    ...(job.gpus ? [`--gres=gpu:${job.gpus}`] : []),
    ...['bash', '--norc', '-c', wrapper, 'bash', name, String(nodes)]
  ];
  const input = [STEP_FOR_USER, FACTS, MEMORY, nodeScript].join('\n');
  const result = await host.run(['bash', '--norc', '-c', DETACH, 'start', output, ...srun], {
    input
  });
  return result.code === 0
    ? {
        type: 'submitted',
        jobIds: [job.id],
        warning: 'It is your own job, in which Tether has started a step.'
      }
    : { type: 'unsure', message: errorTextOf('srun', result) };
}
