/** The part of a job's script that runs the agent, and so all that it starts, in Apptainer or Singularity. */
import type { ContainerSettings, EnvironmentSettings } from '../../model/profile';
import { quote, quotePath } from '../../util/shell';

/** These lead to the host's software. */
const HOST_VARIABLES =
  'JAVA_HOME SPARK_HOME SPARK_CONF_DIR PYTHONPATH PYTHONHOME VIRTUAL_ENV CONDA_PREFIX';
/** The agent and the GPUs' libraries need these, even with an option that clears the environment. */
const JOB_VARIABLES =
  '${!TETHER_@} ${!SLURM_@} {CUDA,ROCR}_VISIBLE_DEVICES ZE_AFFINITY_MASK TMPDIR';

/**
 * The shell stays, because the runtime renames its process and passes no SIGURG on. The runtime's own
 * failures have the status 255.
 */
const HELPERS = `
tether_bind() {
  [ -d "$1" ] || return 0
  case $1 in
    *[,:]*) tether_flags+=(--mount "type=bind,\\"src=$1\\",\\"dst=$1\\"") ;;
    *) tether_flags+=(--bind "$1") ;;
  esac
}

tether_variables() {
  local name
  for name; do [ -z "\${!name+set}" ] || printf '%s=%s\\0' "$name" "\${!name}"; done
}

tether_wait_for_container() {
  local runtime=$! status
  trap '' TERM INT HUP USR1 USR2
  trap 'kill -URG $(cat /proc/$runtime/task/*/children) 2>/dev/null' URG
  while kill -0 $runtime 2>/dev/null; do wait $runtime; done
  wait $runtime
  status=$?
  ((status != 255)) || tether_fail container "The container did not start on $HOSTNAME. The job log has the reason. Check environment.container, and that the image has $tether_python."
  exit $status
}
`;

/** The interpreter in the image, as a shell word. */
export function pythonInImage({ python, conda, venv }: EnvironmentSettings): string {
  const prefix = conda ?? venv;
  return python ? quotePath(python) : prefix ? `${quotePath(prefix)}/bin/python` : 'python3';
}

function flagsOf({ mounts = [], options = [] }: ContainerSettings): string[] {
  return [
    ...mounts.flatMap(mount => ['--bind', quotePath(mount)]),
    ...options
      .flatMap(option => /^(--?[\w-]+)\s+(.+)$/s.exec(option)?.slice(1) ?? option)
      .map(quotePath)
  ];
}

/**
 * Bash that runs `$tether_python` in the image and waits for it. `rest` is its arguments and
 * redirections, and `folders` are shell words for those that it must see.
 */
export function containerLines(
  container: ContainerSettings,
  variables: string[],
  folders: string[],
  rest: string
): string[] {
  const hidden = HOST_VARIABLES.split(' ').filter(name => !variables.includes(name));
  return [
    HELPERS,
    'tether_runtime=$(command -v apptainer || command -v singularity) ||',
    '  tether_fail container "$HOSTNAME has neither apptainer nor singularity. Load one with environment.modules."',
    `tether_image=${quotePath(container.image)}`,
    '[[ $tether_image == *://* ]] || [ -r "$tether_image" ] ||',
    '  tether_fail container "$HOSTNAME cannot read the image $tether_image. Correct environment.container."',
    'tether_flags=(--pwd "$PWD")',
    'if ((tether_gpus)); then [ -e /dev/kfd ] && tether_flags+=(--rocm) || tether_flags+=(--nv); fi',
    ...folders.map(folder => `tether_bind ${folder}`),
    `unset ${hidden.join(' ')}`,
    `"$tether_runtime" exec "\${tether_flags[@]}" ${flagsOf(container).join(' ')} "$tether_image" "$tether_python" ${rest} \\`,
    `  4< <(tether_variables ${JOB_VARIABLES} ${variables.map(quote).join(' ')}) &`,
    'tether_wait_for_container'
  ];
}
