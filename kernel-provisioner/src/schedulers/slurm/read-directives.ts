/** Imports `#SBATCH` lines into a profile, reading them as sbatch does. */
import type { DirectiveReader, ProfileDraft } from '../../model/importer';
import { directiveWords, parseBinarySize } from '../../script-parsing/directives';
import { spreadTasks, type UnplacedTasks } from './spread-tasks';

/** What the directives say that has no key in a profile. */
export interface Directives {
  /** Those that the job would have had. */
  variables: Record<string, string>;
  folder?: string;
  tasks?: UnplacedTasks;
}

const VALUED =
  `A:account acctg-freq a:array batch bb bbf b:begin D:chdir cluster-constraint M:clusters
  comment C:constraint container S:core-spec cores-per-socket cpu-freq cpus-per-gpu c:cpus-per-task
  deadline delay-boot d:dependency m:distribution e:error x:exclude export export-file extra
  B:extra-node-info gid gpu-bind gpu-freq G:gpus gpus-per-node gpus-per-socket gpus-per-task gres
  gres-flags hint i:input J:job-name kill-on-invalid-dep L:licenses mail-type mail-user mcs-label mem
  mem-bind mem-per-cpu mem-per-gpu mincpus network F:nodefile w:nodelist N:nodes n:ntasks
  ntasks-per-core ntasks-per-gpu ntasks-per-node ntasks-per-socket open-mode o:output p:partition
  prefer priority profile q:qos reservation signal sockets-per-node switches tasks-per-node
  thread-spec threads-per-core t:time time-min tmp uid wait-all-nodes wckey workdir wrap`.split(
    /\s+/
  );
const SWITCHES = `contiguous exclusive get-user-env H:hold nice k:no-kill no-requeue O:overcommit
  s:oversubscribe parsable propagate pty Q:quiet reboot requeue spread-job test-only use-min-nodes
  v:verbose W:wait`.split(/\s+/);
const KNOWN = [...VALUED, ...SWITCHES].map(entry => ({
  name: entry.replace(/^.:/, ''),
  letter: /^(.):/.exec(entry)?.[1],
  isValued: VALUED.includes(entry)
}));

const UNWANTED: [RegExp, string][] = [
  [
    /^(begin|deadline|dependency|hold|signal|pty|parsable|quiet|verbose)$/,
    'it was for that one job.'
  ],
  [
    /^(input|open-mode|chdir|workdir)$/,
    "a kernel runs in its notebook's folder, and Tether keeps its output."
  ],
  [/^export/, 'set variables in "environment".'],
  [/^(ntasks-per-|distribution)/, 'Tether runs one task on each node.']
];

type Options = Map<string, string | undefined>;

/** As getopt does it: the start of a name is enough, and the last of each option wins. */
function optionsOf(draft: ProfileDraft, given: string[]): Options {
  const options: Options = new Map();
  const words = given.filter(word => word !== '=');
  while (words.length) {
    const word = words.shift()!;
    const [, long, joined] = /^--([^=]+)(?:=(.*))?$/s.exec(word) ?? [];
    const fitting = KNOWN.filter(({ name, letter }) =>
      long ? name.startsWith(long) : word.startsWith(`-${letter}`)
    );
    const known = fitting.length === 1 ? fitting[0] : fitting.find(({ name }) => name === long);
    let value: string | undefined = (long ? joined : word.slice(2).replace(/^=/, '')) || undefined;
    if (!long && !known) {
      draft.leaveOut(`"${word}"`, 'it is not an option of sbatch.');
      continue;
    }
    if (!long && !known?.isValued && value) {
      words.unshift(`-${value}`);
      value = undefined;
    } else if (known ? known.isValued : !words[0]?.startsWith('-')) {
      value ??= words.shift();
    }
    const name = (known?.name ?? long).replace(/^tasks-per-node$/, 'ntasks-per-node');
    options.delete(name);
    options.set(name, value);
  }
  return options;
}

/**
 * Parses a Slurm time into seconds: minutes, minutes:seconds, hours:minutes:seconds, or
 * days-hours[:minutes[:seconds]].
 */
export function slurmTime(text: string): number | undefined {
  const [, days, clock] = /^(?:(\d+)-)?(\d+(?::\d+){0,2})$/.exec(text) ?? [];
  const parts = clock?.split(':').map(Number) ?? [];
  const [hours, minutes = 0, seconds = 0] = days || parts.length === 3 ? parts : [0, ...parts];
  return ((Number(days ?? 0) * 24 + hours) * 60 + minutes) * 60 + seconds || undefined;
}

const count = (text: string) => Number(/^(\d+)(-\d+)?$/.exec(text)?.[1]) || undefined;

/** A site may take only one way to ask for GPUs, so any but a plain `--gres` stays beside the key. */
function takeGpus(
  draft: ProfileDraft,
  options: Options,
  nodes: number,
  tasks: number
): number | undefined {
  const shares = { gres: 1, 'gpus-per-node': 1, gpus: 1 / nodes, 'gpus-per-task': tasks };
  for (const [name, share] of Object.entries(shares)) {
    const items = options.get(name)?.split(',') ?? [];
    const item = name === 'gres' ? items.find(each => /^(gres[:/])?gpu(:|$)/.test(each)) : items[0];
    const [, type, amount = 1] =
      /^(?:(?:gres[:/])?gpu(?::|$))?(?:(?!\d+$)([^:]+):?)?(\d+)?$/.exec(item ?? ':::') ?? [];
    if (item) {
      const gpus = Math.ceil(Number(amount) * share);
      const value = type ? `${type}:${gpus}` : gpus;
      if (name === 'gres' && items.length === 1) {
        options.delete(name);
      } else if (name === 'gpus-per-task') {
        // Tether runs one task on each node.
        options.set(name, String(value));
      }
      draft.set('gpus', value, options.has(name) ? `asked for with --${name}, below` : undefined);
      return gpus;
    }
  }
  return undefined;
}

/** Reads sbatch's options, given as words, into the draft. */
export function readSbatchOptions(draft: ProfileDraft, words: string[]): Directives {
  const options = optionsOf(draft, words);
  const take = <T>(name: string, read: (text: string) => T): T | undefined => {
    const text = options.get(name);
    const value = text === undefined || text.includes('$') ? undefined : read(text);
    if (options.delete(name) && value === undefined) {
      draft.leaveOut(`--${name}`, `"${text ?? ''}" is not a value that a profile can have.`);
    }
    return value;
  };
  draft.set('display_name', take('job-name', String));
  draft.set('queue', take('partition', String));
  draft.set('account', take('account', String));
  draft.set('qos', take('qos', String));
  draft.set('reservation', take('reservation', String));
  draft.set('walltime', take('time', slurmTime));

  const [tasks, perNode, perTask] = ['ntasks', 'ntasks-per-node', 'cpus-per-task'].map(name =>
    take(name, count)
  );
  const nodes = take('nodes', count) ?? (tasks && perNode && Math.ceil(tasks / perNode));
  const tasksOnNode = tasks
    ? Math.min(Math.ceil(tasks / (nodes ?? 1)), perNode ?? Infinity)
    : perNode;
  // dask-jobqueue gives each task the cores that its own keys name.
  const taskCores = perTask ?? draft.get<number>('cores') ?? 1;
  const gpus = takeGpus(draft, options, nodes ?? 1, tasksOnNode ?? 1);
  const perGpu = gpus && take('cpus-per-gpu', count);
  const cores = perGpu ? perGpu * gpus : (tasksOnNode ?? perTask) && (tasksOnNode ?? 1) * taskCores;
  // They exclude each other. A site's rules may allow one and refuse another, so each keeps its kind.
  for (const name of [...options.keys()].filter(each => /^mem(-per-[cg]pu)?$/.test(each))) {
    const size = take(name, parseBinarySize);
    if (size !== undefined) {
      ['memory', 'memory_per_core'].forEach(key => draft.unset(key));
    }
    if (size && name === 'mem-per-cpu') {
      draft.set('memory_per_core', size);
    } else if (size && name === 'mem-per-gpu') {
      draft.set('memory', size * (gpus ?? 1), 'and see --mem-per-gpu below');
      options.set(name, `${size}M`);
    } else {
      draft.set('memory', size === 0 ? 'all' : size);
    }
  }
  draft.set('nodes', nodes);
  draft.set('cores', cores);

  for (const [name, value] of options) {
    const why = UNWANTED.find(([names]) => names.test(name))?.[1];
    if (why) {
      draft.leaveOut(`--${name}`, why);
    } else {
      draft.append('options', value === undefined ? `--${name}` : `--${name}=${value}`);
    }
  }
  const memory = draft.get<number | 'all'>('memory');
  const variables = {
    CPUS_PER_TASK: perTask,
    CPUS_ON_NODE: cores,
    NTASKS_PER_NODE: perNode,
    NNODES: nodes,
    JOB_NUM_NODES: nodes,
    MEM_PER_NODE: memory === 'all' ? 0 : memory,
    MEM_PER_CPU: draft.get<number>('memory_per_core'),
    NTASKS: tasks ?? (nodes && nodes * (perNode ?? 1))
  };
  return {
    variables: Object.fromEntries(
      Object.entries(variables).flatMap(([name, value]) =>
        value ? [[`SLURM_${name}`, String(value)]] : []
      )
    ),
    folder: options.get('chdir') ?? options.get('workdir'),
    tasks: !nodes && tasks && tasks > 1 ? { count: tasks, cores: taskCores } : undefined
  };
}

/** sbatch takes only lines that are not indented, and come before the first command. */
function readSbatchLines(draft: ProfileDraft, script: string): Directives {
  const lines = script.split('\n');
  const firstCommand = lines.findIndex(line => /^\s*[^\s#]/.test(line));
  const all = lines.flatMap((line, index) => {
    const [, indent, rest] = /^(\s*)#SBATCH(.*)/.exec(line) ?? [];
    return rest === undefined
      ? []
      : { indent, rest, index, isEarly: index < firstCommand || firstCommand < 0 };
  });
  const strict = all.filter(({ indent, isEarly }) => isEarly && !indent);
  // With none of those, the script was pasted with an indent, or is inside another.
  const early = strict.length ? strict : all.filter(({ isEarly }) => isEarly);
  const chosen = early.length ? early : all;
  const ignored = all.filter(each => !chosen.includes(each)).map(({ index }) => index + 1);
  if (ignored.length) {
    draft.leaveOut(
      `#SBATCH on line ${ignored.join(', ')}`,
      'sbatch ignores one that is indented, or comes after a command.'
    );
  }
  const words = chosen.flatMap(({ rest }) => directiveWords(rest, true));
  const second = words.findIndex(word => /^(hetjob|packjob)$/i.test(word));
  if (second >= 0) {
    draft.leaveOut('all but the first part of the job', 'the nodes of a profile are alike.');
  }
  return readSbatchOptions(draft, second < 0 ? words : words.slice(0, second));
}

/** Imports the `#SBATCH` lines of a job script. */
export const directives: DirectiveReader = {
  name: '#SBATCH',
  pattern: /^[ \t]*#SBATCH/m,
  async read(draft, script, folder, listQueues) {
    const { variables, folder: start, tasks } = readSbatchLines(draft, script);
    if (start) {
      folder.enter(start);
    }
    if (tasks) {
      spreadTasks(draft, tasks, await listQueues());
    }
    const cores = draft.get<number>('cores');
    return { ...variables, ...(cores && { SLURM_CPUS_ON_NODE: String(cores) }) };
  }
};
