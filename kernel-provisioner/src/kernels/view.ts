import type { KernelState, KernelView, Usage } from '../../../src/client/types';
import { footprintOf } from '../engines/request';
import { endsAt } from './jobs';
import { headKey, KERNEL, reportsOf, type KernelRecord } from './record';
import { workerStatus } from './workers';

/** What changes too often to be worth keeping on disk. */
export interface Vitals {
  busy: boolean;
  usage: Map<string, Usage>;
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
}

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
  return {
    state,
    submitted: record.submissions[0]?.phase !== 'intended',
    ready: record.open,
    opened: record.hasOpened,
    busy: vitals?.busy ?? false,
    exit: state === 'stopping' ? null : (record.processes[KERNEL]?.exit?.code ?? null),
    ending: record.ending?.message ?? null
  };
}

export function viewKernel(record: KernelRecord, logs: string[], vitals?: Vitals): KernelView {
  const { id, profile, notebook, createdAt, endedAt, ending, submissions } = record;
  const state = stateOf(record);
  const reports = reportsOf(record);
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
    message: ending?.message ?? record.notice ?? unanswered,
    wait: ending
      ? null
      : (jobs.find(job => job.wait && (state === 'queued' || job !== jobs[0]))?.wait ?? null),
    notebook,
    host: record.agents[headKey(record)]?.facts.host ?? null,
    busy: record.open && (vitals?.busy ?? false),
    usage: (record.open && vitals?.usage.get(KERNEL)) || null,
    createdAt,
    endsAt: ending ? null : endsAt(record),
    endedAt,
    jobs: jobs.map(job => ({ id: job.id })),
    workers: record.workers.map(worker => {
      const status = workerStatus(record, worker, reports);
      return {
        id: worker.id,
        host: record.agents[worker.agent]?.facts.host ?? null,
        ...status,
        cores: worker.cores,
        memory: footprintOf(profile, worker),
        usage: (status.state === 'running' && vitals?.usage.get(worker.id)) || null
      };
    }),
    workersWanted: record.workers.length,
    logs
  };
}
