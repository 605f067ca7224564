/**
 * Imports spark-defaults.conf and the arguments of spark-submit. It is an integration because
 * Spark's `master` chooses a scheduler, and some settings mean something else on YARN.
 */
import os from 'node:os';
import path from 'node:path';
import { sparkSize } from '../../engines/spark/memory';
import { parseProperties } from '../../engines/spark/properties';
import type { Importer, ProfileDraft } from '../../model/importer';
import type { Word } from '../../script-parsing/commands';
import type { WorkingFolder } from '../../script-parsing/working-folder';

/** The property behind each option. */
const OPTIONS = new Map(
  Object.entries({
    master: 'master',
    'deploy-mode': 'submit.deployMode',
    queue: 'yarn.queue',
    'num-executors': 'executor.instances',
    'executor-cores': 'executor.cores',
    'executor-memory': 'executor.memory',
    'total-executor-cores': 'cores.max',
    'driver-cores': 'driver.cores',
    'driver-memory': 'driver.memory',
    'driver-class-path': 'driver.extraClassPath',
    'driver-java-options': 'driver.extraJavaOptions',
    'driver-library-path': 'driver.extraLibraryPath',
    jars: 'jars',
    packages: 'jars.packages',
    'exclude-packages': 'jars.excludes',
    repositories: 'jars.repositories',
    files: 'files',
    'py-files': 'submit.pyFiles',
    archives: 'archives',
    principal: 'kerberos.principal',
    keytab: 'kerberos.keytab'
  }).map(([option, property]) => [`--${option}`, `spark.${property}`])
);
const SUBMITTER = /^(spark[23]?-(submit|shell|sql)|pyspark[23]?)$/;
const DAEMON = /^(spark-(class|start)|start-spark.*|start-(master|(worker|slave)s?|all)\.sh)$/;
const ARCHIVES = ['spark.conf.spark.archives', 'spark.conf.spark.yarn.dist.archives'];
const FILE_LISTS =
  /^spark\.(jars|files|archives|submit\.pyFiles|kerberos\.keytab|yarn\.dist\.\w+)$/;
const SWITCHES = /^(-v|--(verbose|supervise|load-spark-defaults|help|version))$/;
const TETHERS = /^spark\.(driver\.(host|bindAddress)|pyspark\.driver\.python|remote)$/;

function takeMaster(draft: ProfileDraft, master: string): void {
  const [isLocal, cores] = /^local(?:\[(?:(\d+)|\*)(?:, *\d+)?\])?$/.exec(master) ?? [];
  if (draft.get('scheduler')) {
    return;
  }
  if (/^yarn(-client|-cluster)?$/.test(master)) {
    draft.set('scheduler', 'yarn');
  } else if (isLocal) {
    draft.set('scheduler', 'local');
    draft.set('cores', cores && Number(cores));
  } else {
    draft.leaveOut('the master', 'Tether starts a Spark of its own.');
  }
}

function takeProperties(draft: ProfileDraft, properties: Map<string, string>): void {
  const take = <T>(key: string, read: (text: string) => T): T | undefined => {
    const text = properties.get(key);
    const value = text === undefined ? undefined : read(text);
    if (text !== undefined && value === undefined) {
      draft.leaveOut(key, `Spark would not take "${text}".`);
    }
    properties.delete(key);
    return value;
  };
  const whole = (text: string) => (/^\d+$/.test(text) ? Number(text) : undefined);
  draft.set('engine', 'spark');
  take('spark.master', master => takeMaster(draft, master) ?? true);
  if (take('spark.submit.deployMode', String) === 'cluster') {
    draft.leaveOut('the deploy mode', "the driver always runs in the kernel's job.");
  }
  const queue = take('spark.yarn.queue', String);
  draft.set('queue', draft.get('queue') ?? queue);
  draft.set('workers.count', take('spark.executor.instances', whole));
  draft.set('workers.cores', take('spark.executor.cores', whole));
  draft.set('workers.memory', take('spark.executor.memory', sparkSize));
  const cores = draft.get<number>('workers.cores');
  if (cores && draft.get('workers.count') === undefined && draft.get('scheduler') !== 'yarn') {
    const total = take('spark.cores.max', whole);
    draft.set('workers.count', total && Math.floor(total / cores));
  }
  for (const [key, value] of properties) {
    if (!key.startsWith('spark.')) {
      draft.leaveOut(key, 'Spark ignores a name that does not start with "spark.".');
    } else if (TETHERS.test(key)) {
      draft.leaveOut(key, 'Tether sets it for each job.');
    } else {
      draft.set(`spark.conf.${key}`, value);
    }
  }
}

/** The interpreter is the whole job's, since the kernel and the executors must have the same. */
function movePythonToEnvironment(draft: ProfileDraft, folder: WorkingFolder): void {
  const key = 'spark.conf.spark.pyspark.python';
  const python = draft.get(key);
  const alias = python && path.normalize(python).split('/')[0];
  const list = ARCHIVES.find(each =>
    draft
      .get(each)
      ?.split(',')
      .some(item => item.endsWith(`#${alias}`))
  );
  const items = list ? draft.get(list)!.split(',') : [];
  const archive = items.find(item => item.endsWith(`#${alias}`))?.replace(/^file:\/\/|#.*/g, '');
  if (!python || archive?.includes('://')) {
    return;
  }
  draft.unset(key);
  if (!archive && python.includes('/') && /^[/~$]/.test(folder.resolve(python))) {
    draft.set('environment.python', folder.resolve(python));
  } else if (list && archive) {
    const others = items.filter(item => !item.endsWith(`#${alias}`)).join();
    draft.unset(list);
    draft.set(list, others || undefined);
    draft.set('environment.ship', archive);
  } else {
    draft.leaveOut(`Spark's Python, ${python}`, 'the executors get the Python of "environment".');
  }
}

/** On YARN, Spark can do its own scaling. Elsewhere the executors are Tether's workers. */
function moveScalingToWorkers(draft: ProfileDraft): void {
  const key = (name: string) => `spark.conf.spark.dynamicAllocation.${name}`;
  const [min, max, first] = ['min', 'max', 'initial'].map(name => {
    const text = draft.get(key(`${name}Executors`)) ?? '';
    return /^\d+$/.test(text) ? Number(text) : undefined;
  });
  if (!max || draft.get(key('enabled'))?.toLowerCase() === 'false') {
    return;
  }
  const isSparks = draft.get('scheduler') === 'yarn' && draft.get(key('enabled'));
  draft.set('workers.min', min);
  draft.set(
    'workers.max',
    max,
    isSparks ? 'Spark scales by itself, by its own settings below' : undefined
  );
  draft.set('workers.count', draft.get('workers.count') ?? first);
  if (!isSparks) {
    ['enabled', 'minExecutors', 'maxExecutors', 'initialExecutors'].forEach(name =>
      draft.unset(key(name))
    );
  }
}

function readDefaults(draft: ProfileDraft, text: string): void {
  const properties = new Map<string, string>();
  for (const [key, value] of Object.entries(parseProperties(text))) {
    properties.set(key, value.trim());
    if (/\s#\s/.test(value)) {
      draft.notes.add(`In ${key}, what follows "#" is part of the value, as it is to Spark.`);
    }
  }
  takeProperties(draft, properties);
}

/** The shell would expand these, and Spark does not. */
function withHome(word: Word): Word {
  const text = word.text.replace(/^~(?=\/)|\$HOME\b|\$\{HOME\}/g, () => os.homedir());
  return { text, isOpen: word.isOpen && /[$`]/.test(text) };
}

/** Options end at the application's file. One such as `--queue` wins over a `--conf`. */
function readSubmitArguments(draft: ProfileDraft, given: Word[], folder: WorkingFolder): void {
  const [confs, options] = [new Map<string, string>(), new Map<string, string>()];
  const words = given.map(withHome);
  while (
    words[0]?.text.startsWith('-') ||
    /^\$\{?\w*(OPT|ARG|CONF|FLAG|PARAM)\w*\}?$/i.test(words[0]?.text ?? '')
  ) {
    const word = words.shift()!;
    const [, name = word.text, joined] = /^(--[^=]+)=(.*)/s.exec(word.text) ?? [];
    if (SWITCHES.test(name)) {
      continue;
    }
    const value =
      joined === undefined && name[0] === '-' ? words.shift() : { ...word, text: joined };
    const isConf = name === '--conf' || name === '-c';
    const [, key, text] = isConf
      ? (/^([^=]+)=(.*)/s.exec(value?.text ?? '') ?? [])
      : [name, OPTIONS.get(name), value?.text];
    if (value?.isOpen && key !== 'spark.master') {
      draft.leaveOut(key ?? name, 'its value is known only when the script runs.');
    } else if (name === '--name') {
      draft.set('display_name', draft.get('display_name') ?? text);
    } else if (key && text !== undefined) {
      const files = text
        .split(',')
        .map(each =>
          each.includes(':') ? each : withHome({ text: folder.resolve(each), isOpen: false }).text
        );
      (isConf ? confs : options).set(key, FILE_LISTS.test(key) ? files.join() : text);
    } else {
      draft.leaveOut(
        name,
        name === '--properties-file'
          ? 'import that file too, and name its profile in "extends".'
          : 'a kernel has no use for it.'
      );
    }
  }
  takeProperties(draft, new Map([...confs, ...options]));
}

/** Imports Spark's settings file, and the Spark commands and variables of a job script. */
export const sparkImporter: Importer = {
  settingsFile: {
    matches: text =>
      /^[ \t]*spark\.[\w.]+/m.test(text) &&
      !/^(#!\/|[^#!\n]*(spark\d?-submit|pyspark)[ \t\\]+(-|$))/m.test(text),
    read: readDefaults
  },
  programs: new RegExp(`${SUBMITTER.source}|${DAEMON.source}`),
  reservedVariables:
    /^(PYSPARK_(DRIVER_PYTHON\w*|SUBMIT_ARGS)|SPARK_(MASTER|WORKER|PID|LOG|LOCAL_IP|IDENT|NO_DAEMON)\w*)$/,

  readCommand(draft, program, args, folder) {
    if (SUBMITTER.test(program)) {
      readSubmitArguments(draft, args, folder);
    } else {
      draft.set('engine', 'spark');
    }
    return true;
  },

  readVariable(draft, name, value, folder) {
    if (name === 'SPARK_LOCAL_DIRS') {
      draft.set('scratch', folder.resolve(value.split(',')[0]));
    } else if (name === 'PYSPARK_PYTHON') {
      const isPath = /^[/~$]/.test(value);
      draft.set(isPath ? 'environment.python' : 'spark.conf.spark.pyspark.python', value);
    } else {
      return false;
    }
    return true;
  },

  readModules(draft, modules) {
    if (modules.some(name => /(^|[/ ]|py)spark\b/i.test(name))) {
      draft.set('engine', 'spark');
    }
  },

  finish(draft, folder) {
    movePythonToEnvironment(draft, folder);
    moveScalingToWorkers(draft);
  }
};
