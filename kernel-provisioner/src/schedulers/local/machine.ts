/** How much of a host Tether may use. Jupyter may itself be in a job or a container. */
import type { Environment, Host } from '../../model/host';
import type { NodeSize } from '../../model/scheduler';

const MIB = 2 ** 20;

/**
 * Prints a name and its numbers on each line. A limit may be set on any cgroup above a process's own,
 * and srun tells of its own only by `ulimit -m`.
 */
const MEASURE = `
echo online $(getconf _NPROCESSORS_ONLN)
echo allowed $(unset OMP_NUM_THREADS OMP_THREAD_LIMIT; nproc)
echo kibibytes $(ulimit -m)
echo bytes $(sysctl -n hw.memsize)
echo bytes $(($(getconf _PHYS_PAGES) * $(getconf PAGESIZE)))
while IFS=: read -r _ controllers group; do
  while :; do
    folder=/sys/fs/cgroup/$controllers$group
    for file in memory.max memory.limit_in_bytes; do
      [ ! -r "$folder/$file" ] || echo bytes $(cat "$folder/$file")
    done
    [ ! -r "$folder/cpu.max" ] || echo quota $(cat "$folder/cpu.max")
    [ ! -r "$folder/cpu.cfs_quota_us" ] || echo quota $(cat "$folder"/cpu.cfs_{quota,period}_us)
    [ -n "$group" ] || break
    group=\${group%/*}
  done
done </proc/self/cgroup`;

/** Those that are not positive numbers stand for no limit. */
const least = (...limits: (number | string | undefined)[]) =>
  Math.min(...limits.map(Number).filter(limit => limit > 0));

/** What a scheduler or JupyterHub has given the job that these variables are from. */
function jobLimits(variables: Partial<Environment>): NodeSize {
  const { SLURM_CPUS_ON_NODE, SLURM_MEM_PER_NODE, SLURM_MEM_PER_CPU, MEM_LIMIT } = variables;
  const { SLURM_MEM_PER_GPU, SLURM_GPUS_ON_NODE, LSB_CG_MEMLIMIT } = variables;
  const { LSB_DJOB_NUMPROC, NSLOTS, NCPUS, CPU_LIMIT } = variables;
  return {
    cores: least(SLURM_CPUS_ON_NODE, LSB_DJOB_NUMPROC, NSLOTS, NCPUS, CPU_LIMIT),
    memory: least(
      // A site that does not track memory gives 1.
      Number(SLURM_MEM_PER_NODE) > 1 ? SLURM_MEM_PER_NODE : 0,
      Number(SLURM_MEM_PER_CPU) * Number(SLURM_CPUS_ON_NODE),
      Number(SLURM_MEM_PER_GPU) * Number(SLURM_GPUS_ON_NODE),
      least(MEM_LIMIT, LSB_CG_MEMLIMIT) / MIB
    )
  };
}

/** The least of what the machine, its cgroups and the surrounding job allow. Memory is 0 if not known. */
export async function measureMachine(host: Host, variables: Environment): Promise<NodeSize> {
  const { stdout } = await host.run(['bash', '--norc', '-c', MEASURE]);
  const lines = stdout.split('\n').map(line => line.split(' '));
  const values = (...names: string[]) =>
    lines.flatMap(([name, value, per = 1]) => (names.includes(name) ? +value / +per : []));
  const job = jobLimits(variables);
  const cores = least(job.cores, ...values('online', 'allowed', 'quota'));
  const memory = least(
    job.memory,
    least(...values('bytes')) / MIB,
    least(...values('kibibytes')) / 1024
  );
  return {
    cores: Number.isFinite(cores) ? Math.ceil(cores) : 1,
    memory: Number.isFinite(memory) ? Math.floor(memory) : 0
  };
}
