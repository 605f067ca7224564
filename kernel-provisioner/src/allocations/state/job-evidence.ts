/** The part of the reducer that waits for proof before a scheduler's answer may end a job. */
import type { JobStatus } from '../../model/scheduler';
import type { AllocationStep } from './events';
import type { AllocationRecord, Submission } from './record';

/**
 * How long every answer must leave a job out, where nothing else shows that it has ended. A submission
 * that got no answer has been seen to make a job 11 s later.
 */
export const ABSENT_MS = 120_000;
/** How long a job that was impossible from the first must stay so. */
export const IMPOSSIBLE_MS = 20_000;
/** Slurm may give a new job a passing reason for a few seconds, before the one that bars it. */
export const NEW_JOB_MS = 10_000;
/** A job that once seemed possible may have met a change of the site's, which may be undone. */
export const TURNED_IMPOSSIBLE_MS = 30 * 60_000;

function linksOf(
  { agents }: AllocationRecord,
  { name, size }: Submission,
  job?: JobStatus
): string[] {
  return Object.values(agents)
    .filter(({ submission }) => submission === name)
    .filter(({ facts }) => size.copies === 1 || [job?.id, job?.container?.id].includes(facts.job))
    .map(({ link }) => link);
}

/** Whether something other than its absence says that the job is over. */
function hasSignOfEnd(record: AllocationRecord, submission: Submission, job?: JobStatus): boolean {
  const links = linksOf(record, submission, job);
  return Boolean(
    (job && submission.cancelledAt !== null) ||
    job?.closing ||
    (links.length && links.every(link => link === 'left')) ||
    (submission.name === record.tag && record.output.failure)
  );
}

/**
 * Gives a test for whether a job that this answer leaves out has ended. With no job, the test is for
 * a submission whose ids were never learnt. An agent that is linked proves its job, whatever the list says.
 */
export function confirmAbsence(
  { record, now }: AllocationStep,
  submission: Submission,
  missing: JobStatus[]
): (job?: JobStatus) => boolean {
  const isLinked = (job?: JobStatus) => linksOf(record, submission, job).includes('up');
  const unproven = (submission.jobs.length ? missing : [undefined]).filter(job => !isLinked(job));
  const ids = unproven.map(job => job?.id).join();
  const since = submission.absence?.ids === ids ? submission.absence.since : now;
  if (unproven.length) {
    submission.absence = { ids, since };
  } else {
    delete submission.absence;
  }
  const hasLasted = now - Math.max(since, record.resumedAt) >= ABSENT_MS;
  const suspects = new Set(unproven);
  return job => suspects.has(job) && (hasLasted || hasSignOfEnd(record, submission, job));
}

/** The job as it is to be recorded. A wait counts as `blocked` only once it has lasted. */
export function confirmBlocked(
  { now }: AllocationStep,
  { since }: Submission,
  job: JobStatus,
  before?: JobStatus
): JobStatus {
  const { wait } = job;
  if (!wait) {
    return job;
  }
  if (!wait.blocked) {
    return { ...job, wasPossible: before?.wasPossible || !job.isUnexamined };
  }
  const blockedSince = before?.blockedSince ?? now;
  const wasPossible = Boolean(before?.wasPossible) && blockedSince - since >= NEW_JOB_MS;
  const blocked = now - blockedSince >= (wasPossible ? TURNED_IMPOSSIBLE_MS : IMPOSSIBLE_MS);
  const text = wasPossible
    ? `${wait.text} It keeps its place for ${TURNED_IMPOSSIBLE_MS / 60_000} minutes, in case the limits change.`
    : `The queue's limits do not allow this job. Tether is making sure of that.`;
  return { ...job, blockedSince, wasPossible, wait: blocked ? wait : { ...wait, blocked, text } };
}
