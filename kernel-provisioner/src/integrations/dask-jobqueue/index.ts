/** Imports the configuration of dask-jobqueue, with its old or its new keys. */
import * as yaml from 'yaml';
import { daskSize } from '../../engines/dask/importer';
import type { Importer, ProfileDraft, SettingsContext } from '../../model/importer';
import { lsfTime, readBsubOptions } from '../../schedulers/lsf/read-directives';
import { readSbatchOptions, slurmTime } from '../../schedulers/slurm/read-directives';
import { directiveWords, parseBinarySize } from '../../script-parsing/directives';
import { messageOf, UserError } from '../../util/errors';

type Section = Map<string, unknown>;

const SCHEDULERS = new Map(
  Object.entries({ slurm: 'slurm', lsf: 'lsf', sge: 'drmaa', pbs: 'drmaa' })
);
/** These are about how dask-jobqueue itself starts its jobs. */
const NEEDLESS =
  /^(name|shebang|use-stdin|lsf-units|death-timeout|log-directory|silence-logs|worker-command)$/;

const isUnset = (value: unknown) =>
  typeof value === 'string' ? /^(null|~|None|)$/i.test(value) : !Object.keys(value ?? {}).length;

/** Dask takes `_` for `-`. */
function sectionOf(value: unknown): Section {
  const entries = typeof value === 'object' ? Object.entries(value ?? {}) : [];
  return new Map(
    entries.flatMap(([key, each]) => (isUnset(each) ? [] : [[key.replaceAll('_', '-'), each]]))
  );
}

function parse(text: string, schema: 'failsafe' | 'yaml-1.1'): Record<string, unknown> {
  const options = { schema, merge: true, uniqueKeys: false, logLevel: 'error' } as const;
  try {
    const spaced = text
      .replace(/^[ \t]+/gm, indent => indent.replaceAll('\t', '    '))
      .replace(/\t+$/gm, '');
    return (yaml.parse(spaced, options) ?? {}) as Record<string, unknown>;
  } catch (error) {
    throw new UserError(
      `This is not valid YAML. Mend it first: ${messageOf(error).split('\n')[0].replace(/:$/, '')}`
    );
  }
}

/** The file that dask-jobqueue installs has a blank section for each scheduler. */
function choose(
  draft: ProfileDraft,
  sections: Section,
  availableSchedulers: string[]
): [string, Section] {
  const all = [...sections].map(([kind, value]) => [kind, sectionOf(value)] as [string, Section]);
  const sized = all.filter(([, section]) => section.has('cores') || section.has('memory'));
  const named = all.filter(([, section]) =>
    ['queue', 'project', 'account'].some(key => section.has(key))
  );
  const filled = [sized, named, all].find(each => each.length) ?? [];
  const usable = filled.filter(([kind]) => SCHEDULERS.has(kind));
  const chosen =
    usable.find(([kind]) => availableSchedulers.includes(SCHEDULERS.get(kind)!)) ??
    usable.find(([kind]) => SCHEDULERS.get(kind) === kind) ??
    usable[0];
  if (!chosen) {
    throw new UserError(
      `Under "jobqueue", Tether reads the sections ${[...SCHEDULERS.keys()].join(', ')}. This file fills in none of them.`
    );
  }
  for (const [kind] of filled.filter(each => each !== chosen)) {
    draft.leaveOut(
      `the section "${kind}"`,
      `a profile has one scheduler, and "${chosen[0]}" was taken.`
    );
  }
  return chosen;
}

/** Dask's own rule: about as many processes as threads in each. */
function defaultProcesses(cores: number): number {
  let processes = cores <= 4 ? cores : Math.ceil(Math.sqrt(cores));
  while (cores % processes) {
    processes++;
  }
  return processes;
}

function clockTime(text: string): number | undefined {
  return text.split(':').reduce((sum, part) => sum * 60 + Number(part), 0) || undefined;
}

function takeSection(
  draft: ProfileDraft,
  kind: string,
  section: Section,
  context: SettingsContext
): void {
  const list = (...keys: string[]): string[] => {
    const value = keys.map(key => section.get(key)).find(Boolean);
    keys.forEach(key => section.delete(key));
    return [value ?? []].flat().filter(item => typeof item === 'string');
  };
  const read = <T>(reader: (text: string) => T, ...keys: string[]): T | undefined => {
    const [text] = list(...keys) as (string | undefined)[];
    const value = text === undefined ? undefined : reader(text);
    if (text !== undefined && value === undefined) {
      draft.leaveOut(keys[0], `"${text}" is not a value that it can have.`);
    }
    return value;
  };
  const whole = (text: string) => (/^\d{1,5}$/.test(text) && Number(text)) || undefined;

  const cores = read(whole, 'cores');
  const memory = read(daskSize, 'memory');
  const processes = read(whole, 'processes') ?? defaultProcesses(cores ?? 1);
  draft.set('scheduler', SCHEDULERS.get(kind));
  draft.set('engine', 'dask');
  draft.set('cores', read(whole, 'job-cpu', 'ncpus') ?? cores);
  draft.set(
    'memory',
    (kind === 'slurm' ? read(parseBinarySize, 'job-mem') : read(daskSize, 'mem')) ?? memory
  );
  draft.set('workers.count', read(whole, 'n-workers') ?? processes);
  draft.set('workers.cores', cores && Math.max(1, Math.floor(cores / processes)));
  draft.set('workers.memory', memory && Math.floor(memory / processes));
  draft.set(
    'walltime',
    read(kind === 'slurm' ? slurmTime : kind === 'lsf' ? lsfTime : clockTime, 'walltime')
  );
  draft.set('interface', read(String, 'interface'));
  draft.set('scratch', read(String, 'local-directory'));
  draft.set('environment.python', read(String, 'python'));

  const names = { queue: read(String, 'queue'), account: read(String, 'account', 'project') };
  for (const [key, name] of Object.entries(names)) {
    if (kind !== 'pbs') {
      draft.set(key, name);
    } else if (name) {
      draft.append('options', `${key === 'queue' ? '-q' : '-A'} ${name}`);
    }
  }
  const directives = list('job-extra-directives', 'job-extra');
  const words = directives.flatMap(line => directiveWords(line, false));
  if (kind === 'slurm' || kind === 'lsf') {
    (kind === 'slurm' ? readSbatchOptions : readBsubOptions)(draft, words);
  } else {
    draft.notes.add(
      `Tether reaches ${kind.toUpperCase()} through DRMAA, which needs the site's libdrmaa.`
    );
    [...list('resource-spec').map(spec => `-l ${spec}`), ...directives].forEach(each =>
      draft.append('options', each)
    );
  }
  context.readScript(list('job-script-prologue', 'env-extra').join('\n'));
  const skips = list('job-directives-skip', 'header-skip');
  if (skips.length) {
    draft.leaveOut(
      `the skipping of ${skips.join(', ')}`,
      'if your site refuses one of these, remove its key from the profile.'
    );
  }
  const needless = [...section.keys()].filter(each => NEEDLESS.test(each));
  if (needless.length) {
    draft.leaveOut(needless.join(', '), 'Tether starts its jobs in its own way.');
  }
  for (const key of [...section.keys()].filter(each => !NEEDLESS.test(each))) {
    draft.leaveOut(
      key,
      'Tether starts and replaces workers by itself. Settings of Dask go in "dask.config".'
    );
  }
}

async function readJobqueue(
  draft: ProfileDraft,
  text: string,
  context: SettingsContext
): Promise<void> {
  const headings = text.match(/^[ \t]+(slurm|lsf|sge|pbs) *:/gm) ?? [];
  const availableSchedulers = headings.length > 1 ? await context.availableSchedulers() : [];
  // As text, 02:00 is a time and 0042 an account.
  takeSection(
    draft,
    ...choose(draft, sectionOf(parse(text, 'failsafe').jobqueue), availableSchedulers),
    context
  );
  draft.set('engine', 'dask');
  for (const [key, value] of Object.entries(parse(text, 'yaml-1.1'))) {
    if (/^(labextension|gateway|kubernetes|yarn)$/.test(key)) {
      draft.leaveOut(`the section "${key}"`, 'it is for another tool.');
    } else if (key !== 'jobqueue' && value !== null) {
      draft.set(`dask.config.${key}`, value);
    }
  }
}

/** Imports a jobqueue.yaml, which describes Dask workers and the batch jobs that hold them. */
export const daskJobqueueImporter: Importer = {
  settingsFile: {
    mayQuoteDirectives: true,
    matches: text => /^[ \t{]*["']?jobqueue["']?[ \t]*:/m.test(text),
    read: readJobqueue
  }
};
