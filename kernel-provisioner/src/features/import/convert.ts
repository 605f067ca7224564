/** Tells which kind of file an import was given, and hands it to the plug-in that reads that kind. */
import { LOCAL_SCHEDULER } from '../../../../protocol/names';
import type { Queue } from '../../../../protocol/launch-views';
import { importers, schedulerNames, schedulers } from '../../plugins';
import { Draft } from '../../profiles/draft';
import { WorkingFolder } from '../../script-parsing/working-folder';
import { UserError } from '../../util/errors';
import { readScript } from './script';
import { plainText } from './text';

/** Questions about this host's schedulers. They are slow, so they are asked only where the file leaves a choice. */
export interface SchedulerLookup {
  /** The names of the schedulers that answer. */
  availableSchedulers(): Promise<string[]>;
  /** Empty if the scheduler does not say. */
  queuesOf(scheduler: string): Promise<Queue[]>;
}

/** The directives of systems that Tether has no scheduler for, so that it can say so. */
const UNSUPPORTED: [name: string, pattern: RegExp][] = [
  ['PBS or Torque', /^[ \t]*#PBS[ \t]+-/m],
  ['Moab', /^[ \t]*#MSUB[ \t]+-/m],
  ['Flux', /^[ \t]*#[ \t]*flux:[ \t]*-/im],
  ['OAR', /^[ \t]*#OAR[ \t]+-/m],
  ['Cobalt', /^[ \t]*#COBALT[ \t]+-/m],
  ["Fujitsu's PJM", /^[ \t]*#PJM[ \t]+-/m],
  ['LoadLeveler', /^[ \t]*#[ \t]*@[ \t]*(job_type|wall_clock_limit|queue)\b/m],
  ['HTCondor', /^[ \t]*(universe[ \t]*=|(executable|request_(cpus|memory))[ \t]+=)/im]
];

/** The scheduler whose directives are to be read. A script may have those of several, or of none. */
async function chooseScheduler(
  draft: Draft,
  text: string,
  lookup: SchedulerLookup
): Promise<string | undefined> {
  const readable = schedulerNames.filter(name => schedulers[name].directives?.pattern.test(text));
  const unsupported = UNSUPPORTED.flatMap(([name, pattern]) => (pattern.test(text) ? name : []));
  if (unsupported.length && !readable.length) {
    throw new UserError(
      `This is a file for ${unsupported[0]}, which Tether has no scheduler for. If your site has a DRMAA library for it, write a profile with "scheduler: drmaa" and its requests in "options".`
    );
  }
  const available = readable.length > 1 ? await lookup.availableSchedulers() : [];
  const chosen = readable.find(each => available.includes(each)) ?? readable.at(0);
  const others = readable
    .filter(each => each !== chosen)
    .map(each => schedulers[each].directives!.name);
  for (const name of [...others, ...unsupported]) {
    draft.leaveOut(`the lines for ${name}`, 'a profile has one scheduler.');
  }
  return chosen;
}

async function readInto(
  draft: Draft,
  text: string,
  folder: WorkingFolder,
  lookup: SchedulerLookup
): Promise<void> {
  const settingsFile = importers.find(each => each.settingsFile?.matches(text))?.settingsFile;
  const scheduler = settingsFile?.mayQuoteDirectives
    ? undefined
    : await chooseScheduler(draft, text, lookup);
  if (scheduler) {
    draft.set('scheduler', scheduler);
    const listQueues = () => lookup.queuesOf(scheduler);
    const variables = await schedulers[scheduler].directives!.read(draft, text, folder, listQueues);
    readScript(draft, text, folder, variables);
  } else if (settingsFile) {
    await settingsFile.read(draft, text, {
      availableSchedulers: () => lookup.availableSchedulers(),
      readScript: script => readScript(draft, script, new WorkingFolder())
    });
  } else {
    readScript(draft, text, folder);
  }
}

/** Makes a draft profile from a job script or a settings file. The content tells which, not the name. */
export async function convert(
  bytes: Uint8Array,
  lookup: SchedulerLookup,
  folder = new WorkingFolder()
): Promise<Draft> {
  const draft = new Draft();
  await readInto(draft, plainText(bytes), folder, lookup);
  if (draft.isEmpty) {
    throw new UserError(
      `Nothing in it makes a profile. ${[...draft.notes].find(note => note.includes('quote')) ?? ''}`.trim() +
        ' Tether reads sbatch, bsub and qsub scripts, jobqueue.yaml, spark-defaults.conf and spark-submit lines.'
    );
  }
  if (!draft.get('scheduler')) {
    const [scheduler = LOCAL_SCHEDULER] = await lookup.availableSchedulers();
    draft.set('scheduler', scheduler);
    draft.notes.add(
      scheduler === LOCAL_SCHEDULER
        ? `The file names no scheduler, and this host has none, so the scheduler is "${scheduler}".`
        : `The file names no scheduler, so the one at hand was taken: ${schedulers[scheduler].label}.`
    );
  }
  importers.forEach(importer => importer.finish?.(draft, folder));
  return draft;
}
