import path from 'node:path';
import { errorTextOf } from '../../hosts/commands';
import type { Host } from '../../model/host';
import type { JobHandle, JobStatus, Scheduler } from '../../model/scheduler';
import { measureMachine } from './machine';

/** Arguments: name, pid file, output, copies. Job control gives each copy its own process group. */
const START = `
set -m
script=$(cat)
for ((copy = 0; copy < $4; copy++)); do
  bash -s "$1" "$copy" <<<"$script" >>"\${3/#\\~/"$HOME"}" 2>&1 &
  echo $! >>"\${2/#\\~/"$HOME"}"
  echo $!
done`;

/** Arguments: pairs of name and pid file. A pid counts only while its command line holds the name. */
const LIST = `
while (($#)); do
  for pid in $(cat "\${2/#\\~/"$HOME"}" 2>/dev/null); do
    for try in first again; do # A command line is empty for a moment during exec.
      line=$({ tr '\\0' ' ' <"/proc/$pid/cmdline" || ps -ww -o args= -p "$pid"; } 2>/dev/null)
      if [ -z "$line" ] && [ $try = first ] && kill -0 "$pid" 2>/dev/null; then sleep 0.3; else break; fi
    done
    if [[ $line == *"$1"* ]]; then echo "$1 $pid running"; else echo "$1 $pid ended"; fi
  done
  shift 2
done`;

function pidFile({ name, folder }: JobHandle): string {
  return path.join(folder, `${name}.pids`);
}

async function query(host: Host, handles: JobHandle[]): Promise<Map<string, JobStatus[]>> {
  const pairs = handles.flatMap(handle => [handle.name, pidFile(handle)]);
  const result = await host.run(['bash', '--norc', '-c', LIST, 'list', ...pairs]);
  if (result.code !== 0) {
    throw new Error(errorTextOf('bash', result));
  }
  const rows = result.stdout.split('\n').map(line => line.split(' '));
  return new Map(
    handles.map(({ name }) => [
      name,
      rows
        .filter(([owner]) => owner === name)
        .map(([, id, state]) => ({ id, state: state === 'running' ? state : 'ended' }))
    ])
  );
}

/** Runs the agent on the host itself. By default a job takes all the cores and half the memory that it may use. */
export const local: Scheduler = {
  label: 'This machine',
  reach: 'loopback',
  enforcesWalltime: false,
  sharesFiles: true,
  hasNoMemoryLimit: true,
  unusedKeys: ['queue', 'account', 'nodes', 'gpus', 'workers.gpus', 'workers.queue'],
  variables: /^(PATH|HOME|MODULEPATH|CONDA_EXE|MAMBA_EXE|MAMBA_ROOT_PREFIX)$/,

  check({ nodes = 1 }) {
    const message =
      'The local scheduler has one node. Remove this line, or use "scheduler: slurm".';
    return nodes > 1 ? { key: 'nodes', message } : undefined;
  },

  identify: async host => (await host.run(['uname', '-n'])).stdout,

  async submit(host, request) {
    const { name, size, output, nodeScript, callerEnvironment } = request;
    const { ssh } = request.profile;
    const machine = await measureMachine(host, ssh ? {} : callerEnvironment);
    const half = Math.max(Math.floor(machine.memory / 2), size.leastMemory);
    const memory = size.memory === 'all' ? machine.memory : (size.memory ?? half);
    const facts =
      `tether_job=$$ tether_index=$2 tether_peers=1 tether_gpus=0 tether_memory=${memory} ` +
      `tether_cores=${size.cores ?? machine.cores}`;
    const result = await host.run(
      ['bash', '--norc', '-c', START, 'start', name, pidFile(request), output, String(size.copies)],
      { input: `${facts}\n${nodeScript}`, env: ssh ? {} : callerEnvironment }
    );
    return result.code === 0
      ? { type: 'submitted', jobIds: result.stdout.split('\n'), warning: '' }
      : { type: 'unsure', message: errorTextOf('bash', result) };
  },

  query,

  async cancel(host, handle, only) {
    const jobs = (await query(host, [handle])).get(handle.name) ?? [];
    const groups = jobs
      .filter(({ id, state }) => state === 'running' && (only?.includes(id) ?? true))
      .map(({ id }) => `-${id}`);
    if (groups.length) {
      // An agent has had its chance to leave by now, and its reaper ends what it started.
      await host.run(['bash', '--norc', '-c', 'kill -KILL -- "$@"', 'cancel', ...groups]);
    }
  }
};
