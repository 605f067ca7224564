/** The part of a job's script that turns a profile's `environment` into a Python. */
import path from 'node:path';
import type { Profile } from '../profiles/schema';
import { quote, quotePath } from '../util/shell';

type Settings = NonNullable<Profile['environment']>;

/** `tether: [cause] message` is how a job tells the service why it cannot go on. */
export const HELPERS = `
tether_fail() {
  printf 'tether: [%s] %s\\n' "$1" "\${2//$'\\n'/ }" >&2
  exit 1
}

tether_module() {
  local init
  for init in "\${MODULESHOME:-/usr/share/modules}/init/bash" /etc/profile.d/{lmod,modules}.sh; do
    if ! type module &>/dev/null && [ -r "$init" ]; then . "$init"; fi
  done
  type module &>/dev/null ||
    tether_fail module-not-found "$HOSTNAME has no module command. Remove environment.modules."
  module load "$1" ||
    tether_fail module-not-found "The module $1 did not load on $HOSTNAME. Check it with: module avail"
}

tether_conda() {
  local tool hook
  for tool in "$CONDA_EXE" conda "$MAMBA_EXE" mamba micromamba ~/{miniforge3,miniconda3,anaconda3}/bin/conda; do
    [ -n "$tool" ] && command -v "$tool" >/dev/null || continue
    case $tool in
      *conda) hook=$("$tool" shell.posix activate "$1") ;;
      *) hook=$("$tool" shell activate --shell bash "$1") ;;
    esac && eval "$hook" && [ -x "$CONDA_PREFIX/bin/python" ] && return
  done
  [ -x "$1/bin/python" ] ||
    tether_fail env-not-found "The conda environment $1 was not found on $HOSTNAME. Give its full path, or load conda with environment.modules."
  export CONDA_PREFIX=$1 PATH=$1/bin:$PATH
  for hook in "$1"/etc/conda/activate.d/*.sh; do
    if [ -r "$hook" ]; then . "$hook"; fi
  done
}

tether_venv() {
  [ -r "$1/bin/activate" ] ||
    tether_fail env-not-found "$HOSTNAME has no virtual environment at $1. Check environment.venv."
  . "$1/bin/activate"
}
`;

function exportLines(variables: [string, string][]): string[] {
  return variables.map(([name, value]) => `export ${name}=${quote(value)}`);
}

/** It is Jupyter's Python unless the profile names another, or puts another first on the PATH. */
function choosePython({ python }: Settings, jupyterPython: string): string[] {
  const advice = 'Name one that the nodes can read, with environment.conda, venv or python.';
  return [
    python ? `tether_python=${quotePath(python)}` : 'tether_python=$(command -v python3)',
    ...(python
      ? []
      : [`[ "$tether_python" != "$tether_before" ] || tether_python=${quote(jupyterPython)}`]),
    `[ -x "$(command -v "$tether_python")" ] ||`,
    `  tether_fail env-not-found "$HOSTNAME has no Python at $tether_python. ${advice}"`
  ];
}

/** Leaves the interpreter in `$tether_python`. */
export function environmentLines(settings: Settings, jupyterPython: string): string[] {
  const { modules = [], conda, venv, setup } = settings;
  const variables = Object.entries(settings.variables ?? {});
  return [
    // Variables come first, for MODULEPATH, and again last, to win over what modules set.
    ...exportLines(variables),
    `export PATH=${quote(path.dirname(jupyterPython))}:$PATH`,
    'tether_before=$(command -v python3)',
    ...modules.map(name => `tether_module ${quote(name)}`),
    ...(conda ? [`tether_conda ${quotePath(conda)}`] : []),
    ...(venv ? [`tether_venv ${quotePath(venv)}`] : []),
    ...exportLines(variables.filter(([name]) => !name.endsWith('PATH'))),
    ...(setup
      ? [
          `tether_setup() { eval ${quote(setup)}; }`,
          'tether_setup; tether_status=$?',
          'set +aeuvx',
          '((tether_status == 0)) ||',
          `  tether_fail unknown "environment.setup failed on $HOSTNAME with status $tether_status. Its output is in the job log."`
        ]
      : []),
    ...choosePython(settings, jupyterPython)
  ];
}
