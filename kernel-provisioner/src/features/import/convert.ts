import type { Queue } from '../../../../protocol/views';
import { schedulers } from '../../plugins';
import { Draft } from '../../profiles/draft';
import { UserError } from '../../util/errors';
import { takeBsub } from './bsub';
import { WorkingFolder } from './folder';
import { takeJobqueue } from './jobqueue';
import { QSUB_LINE, takeQsub } from './qsub';
import { takeSbatch } from './sbatch';
import { takeScript } from './script';
import { settleSpark, takeDefaults } from './spark';
import { spreadTasks } from './spread';
import { plainText } from './text';

/** What is asked only if the file leaves a doubt. */
export interface Site {
  atHand(): Promise<string[]>;
  /** Empty if the scheduler does not say. */
  queuesOf(scheduler: string): Promise<Queue[]>;
}

/** The lines by which each scheduler's files are known. Those with no reader come last. */
const DIRECTIVES: [name: string, line: RegExp, scheduler?: string][] = [
  ['#SBATCH', /^[ \t]*#SBATCH/m, 'slurm'],
  ['#BSUB', /^[ \t]*#[ \t]*BSUB[ \t]+-/m, 'lsf'],
  ['#$', new RegExp(QSUB_LINE.source, 'm'), 'drmaa'],
  ['PBS or Torque', /^[ \t]*#PBS[ \t]+-/m],
  ['Moab', /^[ \t]*#MSUB[ \t]+-/m],
  ['Flux', /^[ \t]*#[ \t]*flux:[ \t]*-/im],
  ['OAR', /^[ \t]*#OAR[ \t]+-/m],
  ['Cobalt', /^[ \t]*#COBALT[ \t]+-/m],
  ["Fujitsu's PJM", /^[ \t]*#PJM[ \t]+-/m],
  ['LoadLeveler', /^[ \t]*#[ \t]*@[ \t]*(job_type|wall_clock_limit|queue)\b/m],
  ['HTCondor', /^[ \t]*(universe[ \t]*=|(executable|request_(cpus|memory))[ \t]+=)/im]
];

/** A script may have lines for several schedulers. Undefined if it has none. */
async function chooseScheduler(
  draft: Draft,
  text: string,
  site: Site
): Promise<string | undefined> {
  const found = DIRECTIVES.filter(([, line]) => line.test(text));
  const readable = found.flatMap(([, , scheduler]) => scheduler ?? []);
  if (found.length && !readable.length) {
    throw new UserError(
      `This is a file for ${found[0][0]}, which Tether has no scheduler for. If your site has a DRMAA library for it, write a profile with "scheduler: drmaa" and its requests in "options".`
    );
  }
  const atHand = readable.length > 1 ? await site.atHand() : [];
  const chosen = readable.find(each => atHand.includes(each)) ?? readable.at(0);
  for (const [name] of found.filter(([, , scheduler]) => scheduler !== chosen)) {
    draft.leaveOut(`the lines for ${name}`, 'a profile has one scheduler.');
  }
  return chosen;
}

async function takeSlurmScript(
  draft: Draft,
  text: string,
  folder: WorkingFolder,
  site: Site
): Promise<void> {
  const { variables, folder: start, tasks } = takeSbatch(draft, text);
  if (start) {
    folder.enter(start);
  }
  if (tasks) {
    spreadTasks(draft, tasks, await site.queuesOf('slurm'));
  }
  const cores = draft.get<number>('cores');
  takeScript(draft, text, folder, {
    ...variables,
    ...(cores && { SLURM_CPUS_ON_NODE: String(cores) })
  });
}

/** Reads a file by what it holds, whatever its name. */
export async function convert(
  bytes: Uint8Array,
  site: Site,
  folder = new WorkingFolder()
): Promise<Draft> {
  const text = plainText(bytes);
  const draft = new Draft();
  const isJobqueue = /^[ \t{]*["']?jobqueue["']?[ \t]*:/m.test(text);
  const named = isJobqueue ? undefined : await chooseScheduler(draft, text, site);
  if (isJobqueue) {
    const sections = text.match(/^[ \t]+(slurm|lsf|sge|pbs) *:/gm) ?? [];
    takeJobqueue(draft, text, sections.length > 1 ? await site.atHand() : []);
  } else if (named === 'slurm') {
    await takeSlurmScript(draft, text, folder, site);
  } else if (named) {
    takeScript(
      draft,
      text,
      folder,
      named === 'lsf' ? takeBsub(draft, text, folder) : takeQsub(draft, text, folder)
    );
  } else if (
    /^[ \t]*spark\.[\w.]+/m.test(text) &&
    !/^(#!\/|[^#!\n]*(spark\d?-submit|pyspark)[ \t\\]+(-|$))/m.test(text)
  ) {
    takeDefaults(draft, text);
  } else {
    takeScript(draft, text, folder);
  }
  if (draft.isEmpty) {
    throw new UserError(
      `Nothing in it makes a profile. ${[...draft.notes].find(note => note.includes('quote')) ?? ''}`.trim() +
        ' Tether reads sbatch, bsub and qsub scripts, jobqueue.yaml, spark-defaults.conf and spark-submit lines.'
    );
  }
  if (!draft.get('scheduler')) {
    const [scheduler = 'local'] = await site.atHand();
    draft.set('scheduler', scheduler);
    draft.notes.add(
      scheduler === 'local'
        ? 'The file names no scheduler, and this host has none, so the scheduler is "local".'
        : `The file names no scheduler, so the one at hand was taken: ${schedulers[scheduler].label}.`
    );
  }
  settleSpark(draft, folder);
  return draft;
}
