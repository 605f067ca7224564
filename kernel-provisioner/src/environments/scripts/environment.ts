/** The part of a job's script that turns a profile's `environment` into a Python. */
import { EXIT_STATUSES } from '../../diagnosis/stated';
import type { Profile } from '../../model/profile';
import type { JupyterPython, Shipment } from '../../model/shipment';
import { quote, quotePath } from '../../util/shell';
import { pythonInImage } from './container';

type Settings = NonNullable<Profile['environment']>;

/**
 * Matches the variables by which Jupyter's Python finds its packages, where a site's module
 * provides it. The last is EasyBuild's.
 */
export const PYTHON_VARIABLES = /^(PYTHON(PATH|HOME|USERBASE)|EBPYTHONPREFIXES)$/;

/**
 * The Bash functions that the generated lines call. `tether_fail` tells the service why a job
 * cannot go on.
 */
export const HELPERS = `
tether_fail() {
  printf 'tether: [%s] %s\\n' "$1" "\${2//$'\\n'/ }" >&2
  case $1 in
    ${Object.entries(EXIT_STATUSES)
      .map(([cause, status]) => `${cause}) exit ${status} ;;`)
      .join(' ')}
  esac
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
  tether_enter_conda "$1"
}

tether_enter_conda() {
  local hook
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

tether_enter_shipped() {
  local prefix=$tether_shipped/$1
  prefix=\${prefix%/}
  if [ -d "$prefix/base-python/lib" ]; then
    export LD_LIBRARY_PATH=$prefix/base-python/lib\${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  fi
  tether_shipped_python=$prefix/bin/python
  [ -e "$prefix/bin/python" ] || [ ! -e "$prefix/bin/python3" ] || tether_shipped_python=$prefix/bin/python3
  [ ! -e "$tether_shipped_python" ] || [ -x "$tether_shipped_python" ] ||
    tether_fail permission "$HOSTNAME does not let $tether_shipped_python run. Set scratch to a folder where programs may."
  [ -x "$tether_shipped_python" ] ||
    tether_fail env-not-found "The shipped environment needs $(readlink -m "$tether_shipped_python"), which $HOSTNAME does not have. Ship a conda environment, which brings its own Python."
  if [ -d "$prefix/conda-meta" ]; then
    tether_enter_conda "$prefix"
    [ ! -f "$prefix/ssl/cacert.pem" ] || export SSL_CERT_FILE=\${SSL_CERT_FILE:-$prefix/ssl/cacert.pem}
  else
    export VIRTUAL_ENV=$prefix PATH=$prefix/bin:$PATH
  fi
}

tether_choose() {
  tether_python=$1 tether_was_venv=$VIRTUAL_ENV tether_was_conda=$CONDA_PREFIX
  tether_was_first=$(command -v python3)
}

# conda swaps one PATH entry for another, so its environment need not come first.
tether_notice() {
  if [ -n "$VIRTUAL_ENV" ] && [ "$VIRTUAL_ENV" != "$tether_was_venv" ]; then
    tether_choose "$VIRTUAL_ENV/bin/python"
  elif [ "$CONDA_PREFIX" != "$tether_was_conda" ] && [ -x "$CONDA_PREFIX/bin/python" ]; then
    tether_choose "$CONDA_PREFIX/bin/python"
  elif [ "$(command -v python3)" != "$tether_was_first" ]; then
    tether_choose "$(command -v python3)"
  fi
}

# Puts the interpreter's folder first, for !pip, unless that would hide the modules' programs.
tether_settle() {
  local found
  found=$(command -v "$tether_python") && [ -x "$found" ] ||
    tether_fail env-not-found "$HOSTNAME has no Python at $tether_python. Name one that the nodes can read, with environment.conda, venv or python, or set environment.ship."
  [[ $found == /* ]] || found=$PWD/$found
  tether_python=$found
  case \${found%/*} in
    /bin | /usr/bin | /usr/local/bin) ;;
    *) export PATH=\${found%/*}:$PATH ;;
  esac
}
`;

function exportLines(variables: [string, string][]): string[] {
  return variables.map(([name, value]) => `export ${name}=${quote(value)}`);
}

function modulePathLines({ module_paths = [] }: Settings): string[] {
  return module_paths.map(
    path => `export MODULEPATH=${quotePath(path)}\${MODULEPATH:+:$MODULEPATH}`
  );
}

function setupLines(setup: string): string[] {
  return [
    `tether_setup() { eval ${quote(setup)}; }`,
    'tether_setup; tether_status=$?',
    'set +aeuvx',
    '((tether_status == 0)) ||',
    `  tether_fail unknown "environment.setup failed on $HOSTNAME with status $tether_status. Its output is in the job log."`
  ];
}

/** What a module has added to one of these stays in front. */
function fallBackTo({ executable, variables }: JupyterPython): string[] {
  return [
    'if [ -z "$tether_python" ]; then',
    `  tether_python=${quote(executable)}`,
    ...Object.entries(variables).map(([name, value]) =>
      name === 'PYTHONPATH'
        ? `  export PYTHONPATH=\${PYTHONPATH:+$PYTHONPATH:}${quote(value)}`
        : `  [ -n "$${name}" ] || export ${name}=${quote(value)}`
    ),
    'fi'
  ];
}

/** The shipped Python is the one, unless `setup` activates another environment. A module may exist on Jupyter's host alone. */
function shippedLines(settings: Settings, { root }: Shipment): string[] {
  const { modules = [], variables = {}, setup } = settings;
  const entries = Object.entries(variables);
  return [
    ...exportLines(entries),
    ...modulePathLines(settings),
    ...modules
      .map(quote)
      .map(
        name =>
          `(tether_module ${name}) &>/dev/null && tether_module ${name} || echo "$HOSTNAME goes on without the module" ${name}`
      ),
    `tether_enter_shipped ${quote(root)}`,
    ...exportLines(entries.filter(([name]) => !name.endsWith('PATH'))),
    'tether_choose "$tether_shipped_python"',
    ...(setup
      ? [...setupLines(setup), 'tether_was_first=$(command -v python3)', 'tether_notice']
      : [])
  ];
}

/** Modules and `setup` prepare the node, where the runtime comes from. The Python is the image's. */
function hostLines(settings: Settings): string[] {
  const { modules = [], variables = {}, setup } = settings;
  return [
    ...modulePathLines(settings),
    ...modules.map(name => `tether_module ${quote(name)}`),
    ...exportLines(Object.entries(variables)),
    ...(setup ? setupLines(setup) : []),
    `tether_python=${pythonInImage(settings)}`
  ];
}

/**
 * Bash that activates the environment. It leaves in `$tether_python` the last interpreter that a
 * step chose, or else Jupyter's.
 */
export function environmentLines(
  settings: Settings,
  jupyterPython: JupyterPython,
  shipment?: Shipment | null
): string[] {
  if (shipment) {
    return shippedLines(settings, shipment);
  }
  if (settings.container) {
    return hostLines(settings);
  }
  const { modules = [], conda, venv, setup, python } = settings;
  const variables = Object.entries(settings.variables ?? {});
  return [
    'tether_choose ""',
    // Variables come first, for MODULEPATH, and again last, to win over what modules set.
    ...exportLines(variables),
    ...modulePathLines(settings),
    ...modules.map(name => `tether_module ${quote(name)}`),
    'tether_notice',
    ...(conda
      ? [`tether_conda ${quotePath(conda)}`, 'tether_choose "$CONDA_PREFIX/bin/python"']
      : []),
    ...(venv
      ? [`tether_venv ${quotePath(venv)}`, `tether_choose ${quotePath(venv)}/bin/python`]
      : []),
    ...exportLines(variables.filter(([name]) => !name.endsWith('PATH'))),
    ...(setup ? [...setupLines(setup), 'tether_notice'] : []),
    ...(python ? [`tether_choose ${quotePath(python)}`] : fallBackTo(jupyterPython)),
    'tether_settle'
  ];
}
