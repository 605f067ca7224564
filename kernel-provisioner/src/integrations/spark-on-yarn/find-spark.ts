import path from 'node:path';
import { parseProperties } from '../../engines/spark/properties';
import { activationLines, runInNotebookFolder } from '../../environments/shipping/locate';
import type { Host } from '../../model/host';
import type { LaunchOrigin } from '../../model/shipment';
import { quote } from '../../util/shell';

/** The Spark installation on Jupyter's host that submits the application. */
export interface FoundSpark {
  /** Bash that makes `$tether_submit` its spark-submit. */
  activation: string[];
  jars: string;
  /** The site's spark-defaults.conf. */
  defaults: Record<string, string>;
}

const FIND_PYSPARK =
  'import importlib.util as u, os; s = u.find_spec("pyspark"); print(os.path.dirname(s.origin) if s else "")';

/** The environment may exist on the nodes alone, or be an archive. */
function activation(origin: LaunchOrigin): string[] {
  const { variables, modules } = origin.profile.environment ?? {};
  const plain = { ...origin, profile: { ...origin.profile, environment: { variables, modules } } };
  const pyspark = (python: string) => `${python} -c ${quote(FIND_PYSPARK)} 2>/dev/null | tail -n 1`;
  return [
    `if (${activationLines(origin).join('\n')}) &>/dev/null; then`,
    ...activationLines(origin),
    'else',
    ...activationLines(plain),
    'fi',
    `SPARK_HOME=\${SPARK_HOME:-$(cd / && ${pyspark('"$tether_python"')})}`,
    'if [ -z "$SPARK_HOME" ] && ! tether_submit=$(command -v spark-submit); then',
    `  SPARK_HOME=$(cd / && ${pyspark(quote(origin.jupyterPython.executable))})`,
    '  [ -n "$SPARK_HOME" ] ||',
    '    tether_fail missing-package "$HOSTNAME has no SPARK_HOME, spark-submit or pyspark. Load a Spark module, or run: pip install pyspark"',
    'fi',
    'if [ -n "$SPARK_HOME" ]; then export SPARK_HOME; tether_submit=$SPARK_HOME/bin/spark-submit; fi',
    '[ -x "$tether_submit" ] ||',
    '  tether_fail env-not-found "SPARK_HOME is $SPARK_HOME, but $HOSTNAME has no Spark there. Correct it or unset it."'
  ];
}

/** A site's spark-submit is often a wrapper. The class path that it would use tells where Spark is. */
const DESCRIBE = [
  'if [ -n "$SPARK_HOME" ]; then',
  '  conf=${SPARK_CONF_DIR:-$SPARK_HOME/conf} jars=$SPARK_HOME/jars',
  'else',
  `  parts=$(SPARK_PRINT_LAUNCH_COMMAND=1 "$tether_submit" --version 2>&1 | sed -n 's/^Spark Command: .* -cp \\([^ ]*\\) .*/\\1/p' | tr : '\\n')`,
  `  conf=$(head -n 1 <<<"$parts") jars=$(sed -n 's|/\\*$||p' <<<"$parts" | head -n 1)`,
  'fi',
  `echo "tether-found $({ echo "$jars"; cat "$conf/spark-defaults.conf" 2>/dev/null; } | base64 | tr -d '\\n')"`
];

/** Finds Spark by SPARK_HOME, the environment's pyspark or the PATH, and reads its defaults. */
export async function findSpark(host: Host, origin: LaunchOrigin): Promise<FoundSpark> {
  const lines = activation(origin);
  const [jars, ...defaults] = Buffer.from(
    await runInNotebookFolder(host, origin, [...lines, ...DESCRIBE]),
    'base64'
  )
    .toString()
    .split('\n');
  return {
    activation: lines,
    jars: jars && path.resolve(jars),
    defaults: parseProperties(defaults.join('\n'))
  };
}
