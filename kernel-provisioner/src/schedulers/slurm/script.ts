import { loginFunction, PASS_ON_TERM, SCRIPT_FD } from '../../environments/scripts/login';
import { EXIT_STATUSES } from '../../diagnosis/stated';
import { placeFile } from '../../hosts/commands';
import type { Host } from '../../model/host';
import type { JobRequest } from '../../model/scheduler';
import { quote, quoteFile } from '../../util/shell';
import { userOptions } from './options';

/** Sets the facts that the node script needs. `--mem=0` sets none of the memory variables. */
export const FACTS = `
tether_job=\${SLURM_ARRAY_JOB_ID:+\${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID}
tether_job=\${tether_job:-$SLURM_JOB_ID}
tether_peers=$2
tether_index=\${3:-$((SLURM_PROCID + 1))}
tether_cores=$SLURM_CPUS_ON_NODE
tether_gpus=$SLURM_GPUS_ON_NODE
tether_memory=\${SLURM_MEM_PER_NODE:-$((\${SLURM_MEM_PER_CPU:-0} * tether_cores))}
((tether_memory)) || tether_memory=$((\${SLURM_MEM_PER_GPU:-0} * \${SLURM_GPUS_ON_NODE:-1}))
if ((tether_memory == 0)); then
  tether_memory=$(sinfo --all -h -N -n "$SLURMD_NODENAME" -o %m </dev/null | head -n 1)
fi
`;

/**
 * A signal that is meant for the user's programs must not end the shell. With cgroups, Slurm tells
 * only that shell of the job's end, and kills the rest outright 30 s later.
 */
export const TRAPS = ["trap '' INT HUP USR1", `trap ${quote(PASS_ON_TERM)} TERM`];

const IS_CLOSING = '[ "$(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%T)" = COMPLETING ]';

/** With these, srun would give each node only a task's share of what the job has there. */
const TASK_SIZES = 'SLURM_{CPUS_PER_{TASK,GPU},TRES_{PER_TASK,BIND},GPUS{,_PER_TASK,_PER_NODE}}';

/** A step gets only the GPUs that it names, and the same number on each node. */
const FEWEST_GPUS =
  'scontrol --details show job "$SLURM_JOB_ID" | ' +
  `sed -n 's/.* Nodes=.*GRES=\\(.*,\\)\\?gpu[^(]*:\\([0-9][0-9]*\\)(.*/\\2/p' | sort -n | head -n 1`;

/** On the first node alone, which has a third argument. The others get this script on srun's input, where no other user can read it. */
function peerLines(name: string): string[] {
  const wrapper = `${loginFunction(TRAPS)}tether_login "$@" ${SCRIPT_FD}<&0`;
  const srun =
    'srun --nodes=$(($2 - 1)) --ntasks=$(($2 - 1)) --exclude="$SLURMD_NODENAME" --export=ALL ' +
    `--job-name=${name} --cpu-bind=none --no-kill --kill-on-bad-exit=0 --wait=0 --input=all`;
  return [
    'if (($# == 3 && $2 > 1)); then',
    '  (',
    `    tether_gpus=\${SLURM_GPUS_ON_NODE:+$(${FEWEST_GPUS})}`,
    '    tether_kept=(${SLURM_CPUS_PER_TASK:+SLURM_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK})',
    `    unset ${TASK_SIZES}`,
    // With this variable, the step leaves the nodes free for the user's own srun. An old Slurm would refuse the option.
    // The subshell keeps srun from being a child of the agent, which ends all its children.
    `    SLURM_OVERLAP=1 ${srun} \${tether_gpus:+--gres=gpu:$tether_gpus} \\`,
    `      env "\${tether_kept[@]}" bash --norc -c ${quote(wrapper)} bash "$1" "$2" <<<"$tether_script" &`,
    '  )',
    'fi'
  ];
}

/** The agent passes the signal on to the kernel. It is told with SIGURG, since the signal itself may be one that ends it. */
function warningLines({ name, profile }: JobRequest): [variable: string, trap: string] {
  const { signal, isForSteps } = userOptions(profile).warning ?? { signal: 'USR1' };
  const steps =
    `squeue --steps --jobs="$SLURM_JOB_ID" --noheader --format='%i %j' | ` +
    `awk '$1 ~ /\\.[0-9]+$/ && $2 != "${name}" { print $1 }' | xargs -r scancel --signal=${signal}`;
  const pass = ['kill -URG $tether_child', ...(isForSteps ? [steps] : [])].join('; ');
  const action = /^(TERM|15)$/.test(signal)
    ? `if ${IS_CLOSING}; then ${PASS_ON_TERM}; else ${pass}; fi`
    : pass;
  return [`export TETHER_WARNING_SIGNAL=${signal}`, `trap ${quote(action)} ${signal}`];
}

/**
 * Makes the script that sbatch runs. The job lasts as long as the first node's agent. The shell
 * stays above the agent, so that a job which Slurm has killed can be told from one whose agent was
 * killed.
 */
export function batchScript(request: JobRequest): string {
  const { name, folder, output, size, nodeScript } = request;
  // A job that waits may be given fewer nodes than it asked for.
  const peers = size.spread && size.nodes > 1 ? '$SLURM_JOB_NUM_NODES' : '1';
  const [variable, trap] = warningLines(request);
  const script = [...peerLines(name), FACTS, nodeScript].join('\n');
  return [
    '#!/bin/bash',
    `if [ -d ${quoteFile(folder)} ]; then exec >>${quoteFile(output)} 2>&1; fi`,
    // The node's own Slurm is the job's cluster.
    'unset SLURM_CLUSTERS',
    variable,
    loginFunction([...TRAPS, trap]),
    `tether_login ${name} ${peers} "\${SLURM_ARRAY_TASK_ID:-0}" ${SCRIPT_FD}<<<${quote(script)}`,
    ''
  ].join('\n');
}

/** Puts the script into a private file in the shared home, and returns one that only runs it. */
export async function scriptThroughFile(host: Host, request: JobRequest): Promise<string> {
  const path = `${request.folder}/${request.name}.sh`;
  await placeFile(host, path, batchScript(request));
  const file = quoteFile(path);
  return `#!/bin/bash\ntest -r ${file} || exit ${EXIT_STATUSES.permission}\n. ${file}\n`;
}
