import type {
  KernelState,
  KernelView,
  Progress,
  Scaling,
  Tasks,
  Usage,
  WorkerView
} from '../../../protocol/views';
import type { Verdict } from '../diagnosis/verdict';
import { footprintOf } from '../engines/request';
import { inOrder } from '../logs/files';
import { engineOf } from '../pairings';
import { billOf } from './bill';
import { clusterLogsOf } from './cluster-logs';
import { isUnclaimed, releaseAt } from './detached';
import { explain, troubleOf, wordsOf } from './explain';
import { endsAt, isOwnJob } from './jobs';
import { headKey, KERNEL, reportsOf, type KernelRecord } from './record';
import { countOf, obstacleToScaling } from './scaling';
import type { KernelFolder } from './store';
import { censusOf, workerStatus } from './workers';

/** What changes too often to be worth keeping on disk. */
export interface Vitals {
  progress: Progress | null;
  busy: boolean;
  usage: Map<string, Usage>;
  tasks: Tasks | null;
  remark: string | null;
  /** Why the kernel's files cannot be written. */
  trouble: string | null;
}

/** What the provisioner needs to stand in for a process. */
export interface ProcessView {
  state: KernelState;
  /** Whether the scheduler has answered the submission. */
  submitted: boolean;
  ready: boolean;
  /** Whether a kernel process has ever been ready. */
  opened: boolean;
  busy: boolean;
  /** The kernel process's exit code, while its allocation lives on. */
  exit: number | null;
  /** Why the allocation is ending. */
  ending: string | null;
  /** Why the kernel process has died, or its allocation ended unasked, for a script's exception. */
  death: string | null;
  /** The id of the client that has it. */
  holder: string | null;
}

const SUSPENDED = 'The job is suspended. It goes on when the scheduler resumes it.';

export function stateOf(record: KernelRecord): KernelState {
  const link = record.agents[headKey(record)]?.link;
  if (record.endedAt !== null) {
    return 'ended';
  }
  if (record.ending || link === 'leaving' || link === 'left') {
    return 'stopping';
  }
  if (record.hasOpened) {
    return link === 'up' ? 'running' : 'reconnecting';
  }
  return record.startedAt === null ? 'queued' : 'starting';
}

export function viewProcess(record: KernelRecord, vitals?: Vitals): ProcessView {
  const state = stateOf(record);
  const { ending, incident, processes } = record;
  const hasDied = ending
    ? !ending.asked
    : incident?.subject === 'kernel' && processes[KERNEL]?.exit;
  const trouble = hasDied && troubleOf(record);
  const death = trouble
    ? `${wordsOf(trouble)}\nCause: ${trouble.cause}. Logs: jupyter tether logs ${record.id}`
    : null;
  return {
    state,
    death,
    submitted: record.submissions[0]?.phase !== 'intended',
    ready: record.open,
    opened: record.hasOpened,
    busy: vitals?.busy ?? false,
    exit: state === 'stopping' ? null : (record.processes[KERNEL]?.exit?.code ?? null),
    ending: ending && (death ?? ending.message),
    holder: record.holder?.id ?? null
  };
}

type WorkerFacts = Omit<WorkerView, 'usage'>;

function viewWorkers(record: KernelRecord): WorkerFacts[] {
  const why = (worker: string, verdict: Verdict | null | undefined) =>
    verdict ? explain(record, { ...verdict, subject: 'worker', worker }) : null;
  const census = censusOf(record);
  const goneAt = (own: number | null | undefined) => own ?? record.ending?.at ?? null;
  if (census) {
    return census.workers.map(({ id, host, state, ending, cores, memory, upAt, ...rest }) => ({
      ...{ id, host, cores, memory, log: id, times: 1, diagnosis: why(id, ending) },
      ...{ askedAt: upAt, upAt, goneAt: goneAt(rest.goneAt) },
      isLeaving: rest.isLeaving && !ending && !record.ending,
      state: record.ending ? 'ended' : state,
      cause: (ending ?? record.ending)?.cause ?? null
    }));
  }
  const reports = reportsOf(record);
  const workers = record.workers.map(worker => ({
    ...{ id: worker.id, log: worker.id, times: 1, cores: worker.cores },
    ...{ askedAt: worker.askedAt, upAt: worker.upAt ?? null, goneAt: goneAt(worker.goneAt) },
    isLeaving: worker.leave?.isDrained === false && !record.ending,
    host: record.agents[worker.agent]?.facts.host ?? null,
    ...workerStatus(record, worker, reports),
    diagnosis: why(worker.id, record.casualties[worker.id]),
    memory: footprintOf(record.profile, worker)
  }));
  const earlier = workers.flatMap((worker): WorkerFacts[] => {
    const relapse = record.relapses[worker.id];
    if (!relapse) {
      return [];
    }
    const { cause, times } = relapse;
    const diagnosis = why(worker.id, relapse);
    return [{ ...worker, id: `${worker.id}-earlier`, state: 'ended', cause, times, diagnosis }];
  });
  return [...workers, ...earlier];
}

function viewScaling(record: KernelRecord): Scaling | null {
  const { min = 1, max } = record.profile.workers ?? {};
  const { isManual, resting } = record.scaling;
  const range = max === undefined ? null : { min, max };
  return obstacleToScaling(record)
    ? null
    : { range, isFollowing: range !== null && !isManual, isResting: resting !== null };
}

export function viewPages(record: KernelRecord): string | null {
  const { cluster } = engineOf(record.profile);
  return (stateOf(record) === 'running' && cluster?.pages) || null;
}

export function viewKernel(record: KernelRecord, logs: string[], vitals?: Vitals): KernelView {
  const { id, profile, notebook, createdAt, endedAt, ending, submissions } = record;
  const state = stateOf(record);
  const workers = viewWorkers(record);
  const jobs = submissions.flatMap(submission => submission.jobs);
  const unanswered = record.queryFailure && `The scheduler does not answer: ${record.queryFailure}`;
  return {
    id,
    profile: profile.name,
    displayName: profile.display_name,
    scheduler: profile.scheduler,
    engine: profile.engine,
    state,
    cause: ending?.cause ?? null,
    message:
      (ending && (ending.asked ? ending.message : wordsOf(explain(record, ending)))) ??
      vitals?.trouble ??
      (jobs[0]?.suspended ? SUSPENDED : null) ??
      record.notice ??
      unanswered,
    trouble: troubleOf(record),
    isCheckup: record.isCheckup ?? false,
    remark: vitals?.remark ?? null,
    stoppedByUser: ending?.asked ?? false,
    detached: !ending && !record.holder,
    releaseAt: ending ? null : releaseAt(record),
    wait: ending
      ? null
      : (jobs.find(job => job.wait && (record.firstAgentAt === null || job !== jobs[0]))?.wait ??
        null),
    progress: (state === 'queued' && vitals?.progress) || null,
    notebook: record.session?.file ?? notebook,
    host: record.agents[headKey(record)]?.facts.host ?? null,
    busy: record.open && (vitals?.busy ?? false),
    usage: (record.open && vitals?.usage.get(KERNEL)) || null,
    createdAt,
    endsAt: ending ? null : endsAt(record),
    endedAt,
    jobs: submissions
      .filter(submission => isOwnJob(record, submission))
      .flatMap(submission => submission.jobs.map(job => ({ id: job.id }))),
    workers: workers.map(worker => ({
      ...worker,
      usage: (worker.state === 'running' && vitals?.usage.get(worker.id)) || null
    })),
    workersWanted: countOf(record),
    scaling: viewScaling(record),
    tasks: (record.open && vitals?.tasks) || null,
    pages: viewPages(record),
    bill: billOf(record),
    changes: record.changes ?? {},
    isUnclaimed: !ending && isUnclaimed(record),
    startedAt: record.startedAt,
    logs: inOrder([...logs, ...clusterLogsOf(record).keys()])
  };
}

/** It may still have a job, until its agents are sent away. */
export function viewUnreadable(id: string, reason: string, folder: KernelFolder): KernelView {
  const { isRevoked, changedAt, logs } = folder;
  const advice = `Its job ends once it has been idle for "detached_timeout". To end it now: jupyter tether stop ${id}`;
  return {
    ...{ id, profile: '', displayName: 'Unreadable kernel', scheduler: '', engine: '' },
    state: isRevoked ? 'ended' : 'reconnecting',
    cause: isRevoked ? 'lost' : null,
    message: isRevoked ? reason : `${reason} ${advice}`,
    ...{ trouble: null, isCheckup: false, scaling: null, tasks: null, pages: null, bill: null },
    ...{ changes: {}, isUnclaimed: false, startedAt: null },
    ...{ remark: null, stoppedByUser: false, detached: false, releaseAt: null, wait: null },
    ...{ progress: null, notebook: null, host: null, busy: false, usage: null, endsAt: null },
    createdAt: changedAt,
    endedAt: isRevoked ? changedAt : null,
    ...{ jobs: [], workers: [], workersWanted: 0, logs: logs.sources() }
  };
}
