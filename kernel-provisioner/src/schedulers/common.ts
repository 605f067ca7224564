/** What the batch schedulers have in common. */
import { failureOf } from '../diagnosis/output';
import { readText } from '../diagnosis/reader';
import { EXIT_STATUSES } from '../diagnosis/stated';
import { loginFunction, SCRIPT_FD } from '../environments/scripts/login';
import { errorTextOf, placeFile } from '../hosts/commands';
import { FailureError } from '../model/failure';
import type { Host } from '../model/host';
import type { KeyProblem, Profile } from '../model/profile';
import type { JobRequest, JobSize, Scheduler } from '../model/scheduler';
import { quote, quoteFile } from '../util/shell';

const FOR_THE_JOB = [
  'PATH',
  'HOME',
  'USER',
  'LOGNAME',
  'SHELL',
  'LANG',
  'LC_\\w+',
  'TZ',
  'LD_LIBRARY_PATH',
  'KRB5CCNAME',
  'MODULEPATH',
  'JAVA_HOME',
  'SPARK_HOME',
  'SPARK_CONF_DIR',
  'HADOOP_CONF_DIR',
  'CONDA_EXE',
  'CONDA_ENVS_PATH',
  'MAMBA_EXE',
  'MAMBA_ROOT_PREFIX'
];

/** The usual explanations for refusing one of a profile's `options`. */
export const WHY_RESERVED = {
  name: 'Tether finds its jobs by their names.',
  output: "The job's output is in the panel and in `jupyter tether logs`.",
  unfit: 'A kernel cannot run with it.'
};

/** Makes a `Scheduler.variables` pattern: those that any job needs, and the scheduler's own. */
export function variablesWith(...own: string[]): RegExp {
  return new RegExp(`^(${[...FOR_THE_JOB, ...own].join('|')})$`);
}

/**
 * What suits most batch schedulers: jobs run on other hosts that share the user's home, and Tether
 * enforces the time limit. A cluster is known by the name of the host that submits to it, so give an
 * `identify` of your own if it has several login nodes.
 */
export const BATCH_DEFAULTS = {
  reach: 'network',
  enforcesWalltime: false,
  sharesFiles: true,
  variables: variablesWith(),
  identify: host => outputOf(host, ['uname', '-n'])
} satisfies Partial<Scheduler>;

/** Splits an option as a job script has it, such as `-C skylake`, into command-line arguments. */
export function splitOption(option: string): string[] {
  const [, name, , value] = /^(--?[\w-]+)\s+(["']?)(.+)\2$/s.exec(option) ?? [];
  return name ? [name, value] : [option];
}

/**
 * Refuses a profile's option that would hide a job or break its layout. `reserved` has a pattern
 * for each, with what to do instead, and `form` shows how an option is written.
 */
export function checkReserved(
  { options = [] }: Profile,
  reserved: [RegExp, string][],
  form: string
): KeyProblem | undefined {
  for (const [index, option] of options.entries()) {
    const advice = reserved.find(([pattern]) => pattern.test(option))?.[1];
    if (advice) {
      return { key: 'options', message: `Remove "${option}". ${advice}` };
    }
    if (!option.startsWith('-') && !/^--?[\w-]+$/.test(options[index - 1] ?? '')) {
      return { key: 'options', message: `"${option}" is not an option. Write it as ${form}.` };
    }
  }
  return undefined;
}

/**
 * Turns the words with which a scheduler refused a job into an error with a cause and a next step.
 */
export function refusalOf(scheduler: string, words: string): FailureError {
  const what = `${scheduler} refused the job.`;
  const found = readText(words, true);
  const { cause, message } =
    found && (found.cause !== 'unknown' || found.hint)
      ? failureOf(found, what)
      : { cause: 'unknown' as const, message: `${what} Check the profile against its words.` };
  return new FailureError(cause, message, words);
}

/** Runs a command and returns what it printed. Throws if the command fails. */
export async function outputOf(host: Host, command: string[], env = {}): Promise<string> {
  const result = await host.run(command, { env });
  if (result.code !== 0) {
    throw new Error(errorTextOf(command[0], result));
  }
  return result.stdout;
}

/** The MiB to request for each node, from a scheduler whose default is not known. */
export function memoryOf({ memory, leastMemory }: JobSize): number | undefined {
  return memory === 'all' ? undefined : (memory ?? (leastMemory || undefined));
}

/**
 * Writes a job's script to a private file in the shared home, and returns the one line of `sh`
 * that runs it. This suits a scheduler that shows scripts to other users, or takes none. The file is
 * deleted when the allocation ends.
 *
 * The `lines` run in a login shell. They must set the variables that `JobRequest.nodeScript` needs, and
 * `$1` with `set -- NAME`, and then give that script. `traps` are `trap` commands for the shell that waits
 * for the login shell. They are needed only where the scheduler signals every process of a job.
 */
export async function placeScript(
  host: Host,
  { name, folder, output }: JobRequest,
  traps: string[],
  lines: string[]
): Promise<string> {
  const file = `${folder}/${name}.sh`;
  const run = `tether_login "$@" ${SCRIPT_FD}<<<${quote(lines.join('\n'))}`;
  await placeFile(
    host,
    file,
    [`exec >>${quoteFile(output)} 2>&1`, "trap '' USR1", loginFunction(traps), run, ''].join('\n')
  );
  return `test -r ${quoteFile(file)} || exit ${EXIT_STATUSES.permission}; exec bash ${quoteFile(file)}`;
}
