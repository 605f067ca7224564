/** The Python environments that a user has. Only the default one is run. */
import { DEFAULT_ENGINE } from '../../../../protocol/names';
import type { Host } from '../../model/host';
import { engineNames, engines } from '../../plugins';

/** A Python environment that can run a kernel, and the engines that it has. */
export interface FoundEnvironment {
  kind: 'default' | 'conda' | 'venv';
  path: string;
  engines: string[];
}

/** Lines that add to `$site` the module of each engine that the site provides for any environment. */
const FIND_SITE_MODULES = Object.values(engines).flatMap(({ detectSiteCommand, module }) =>
  detectSiteCommand ? `if ${detectSiteCommand}; then site+=" ${module}"; fi` : []
);

/** Arguments: the default Python, the modules to look for, and further folders to look at. */
const LIST = `
python=$1 modules=$2; shift 2
site=
${FIND_SITE_MODULES.join('\n')}
find='import sys, importlib.util as u; print(*(m for m in sys.argv[1:] if sys.version_info >= (3, 9) and u.find_spec(m)))'
printf 'default\\t%s\\t%s\\n' "$python" "$site $("$python" -c "$find" $modules 2>/dev/null)"
{
  printf '%s\\n' "$@" "$CONDA_PREFIX" "$VIRTUAL_ENV"
  cat ~/.conda/environments.txt 2>/dev/null
  printf '%s\\n' ~/{.conda,miniforge3,miniconda3,anaconda3,micromamba}/envs/* ~/{.virtualenvs,.venvs,venvs,envs}/* ~/.venv ~/* ~/*/{.venv,venv}
} | while IFS= read -r prefix; do
  if [ -d "$prefix/conda-meta" ]; then kind=conda; elif [ -f "$prefix/pyvenv.cfg" ]; then kind=venv; else continue; fi
  [ -x "$prefix/bin/python" ] || continue
  found=$site
  for module in $modules; do
    for folder in "$prefix"/lib/python3.{9,[1-9][0-9]*}/site-packages/$module; do [ ! -d "$folder" ] || found+=" $module"; done
  done
  printf '%s\\t%s\\t%s\\n' $kind "$prefix" "$found"
done`;

/**
 * Lists the environments on a host that have Python 3.9 or later and ipykernel. The default one
 * comes first.
 */
export async function findEnvironments(
  host: Host,
  python: string,
  folders: string[]
): Promise<FoundEnvironment[]> {
  const modules = engineNames.map(name => engines[name].module).join(' ');
  const { stdout } = await host.run([
    'bash',
    '--norc',
    '-c',
    LIST,
    'list',
    python,
    modules,
    ...folders
  ]);
  return [...new Set(stdout.split('\n'))].flatMap(line => {
    const [kind, path, found = ''] = line.split('\t');
    const able = engineNames.filter(name => found.split(' ').includes(engines[name].module));
    return able.includes(DEFAULT_ENGINE)
      ? { kind: kind as FoundEnvironment['kind'], path, engines: able }
      : [];
  });
}
