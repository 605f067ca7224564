/**
 * The part of the reducer that fits workers' jobs into a site's limits on arrays and on queued jobs.
 * It halves a refused submission until one is taken, so it needs to know neither limit.
 */
import type { Wait } from '../../../../protocol/views';
import type { Failure } from '../../model/failure';
import { workerJobSize } from '../../sizing/request';
import type { AllocationStep } from './events';
import { submit } from './jobs';
import { agentKey, type AllocationRecord, type Submission, type Worker } from './record';
import { activeWorkers } from './scaling';

/** The pause after even one job has been refused. */
export const FULL_PAUSE_MS = 30_000;

const FULL =
  'You have as many jobs as the site allows, so some workers wait for other jobs to end.';

const partName = ({ tag, lastPart }: AllocationRecord) => `${tag}-workers-part-${lastPart}`;

function unsubmittedWorkers(record: AllocationRecord): Worker[] {
  const names = new Set(record.submissions.map(({ name }) => name));
  return activeWorkers(record).filter(({ agent }) => !names.has(agent.split('/')[0]));
}

/** Forgets a submission that was refused for its number of jobs. Its workers then wait for another. */
export function takeLimitRefusal(
  step: AllocationStep,
  submission: Submission,
  { message, evidence = message }: Failure
): void {
  const { record, now } = step;
  const { copies } = submission.size;
  if (copies === 1 && record.submitLimit?.retryAt === undefined) {
    step.note(`${FULL}\n${evidence}`);
  }
  record.submissions = record.submissions.filter(each => each !== submission);
  for (const worker of record.workers.filter(({ agent }) =>
    agent.startsWith(`${submission.name}/`)
  )) {
    worker.agent = agentKey(`refused-${worker.id}`, 0);
  }
  // The next try takes the same name, or each would leave a script of its own in the job's folder.
  if (submission.name === partName(record)) {
    record.lastPart! -= 1;
  }
  record.submitLimit = {
    copies: Math.min(Math.ceil(copies / 2), record.submitLimit?.copies ?? Infinity),
    retryAt: copies === 1 ? now + FULL_PAUSE_MS : undefined,
    evidence
  };
}

/** Submits the next of the workers that have no job, once the last submission has had its answer. */
export function submitWithinLimit(step: AllocationStep): void {
  const { record, now } = step;
  const limit = record.submitLimit;
  if (!limit || record.submissions.some(({ phase }) => phase === 'intended')) {
    return;
  }
  const workers = unsubmittedWorkers(record).slice(0, limit.copies);
  if (!workers.length) {
    delete record.submitLimit;
  } else if (now >= (limit.retryAt ?? 0)) {
    record.lastPart = (record.lastPart ?? 0) + 1;
    const name = partName(record);
    workers.forEach((worker, index) => (worker.agent = agentKey(name, index)));
    submit(step, name, workerJobSize(record.profile, workers[0], workers.length));
  }
}

/** Why some workers have no job yet, if the site's limit is the reason. */
export function waitForLimit({ submitLimit }: AllocationRecord): Wait | undefined {
  return submitLimit?.retryAt === undefined
    ? undefined
    : { code: 'submit-limit', text: FULL, blocked: false };
}
