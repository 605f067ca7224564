/** The part of the reducer that places workers on nodes, and says how each is doing. */
import type { Report } from '../../../../protocol/link';
import type { Cause, WorkerState } from '../../../../protocol/views';
import type { WorkerList } from '../../model/integration';
import type { WorkerSettings } from '../../model/profile';
import type { JobStatus, NodeSize } from '../../model/scheduler';
import { engineOf, integrationOf, schedulerOf } from '../../plugins';
import type { Placement } from '../../sizing/layout';
import { placeWorkers, workerJobSize } from '../../sizing/request';
import type { AllocationStep } from './events';
import { submit } from './jobs';
import {
  agentKey,
  headKey,
  type AllocationRecord,
  type Place,
  type Submission,
  type Worker
} from './record';

/** How long the first agent waits for the others. Those still missing are taken to be like it. */
export const PEERS_MS = 60_000;

const furtherName = (record: AllocationRecord) => `${record.tag}-workers`;

function placesOf(
  record: AllocationRecord,
  nodes: NodeSize[],
  settings: WorkerSettings
): Placement[] {
  const workers = { ...record.profile.workers, ...settings };
  return placeWorkers({ ...record.profile, workers }, nodes);
}

/**
 * The workers that the profile gives on these nodes. Those that do not fit get a further
 * submission.
 */
export function planWorkers(record: AllocationRecord, nodes: NodeSize[]): Worker[] {
  const { profile } = record;
  let further = 0;
  const wanted = integrationOf(profile) ? [] : placeWorkers(profile, nodes);
  // A kernel in the user's own job submits no other unless the profile asks for workers.
  const isUnasked = profile.job && profile.workers?.count === undefined && !profile.workers?.queue;
  const places = isUnasked ? wanted.filter(({ node }) => node !== null) : wanted;
  return places.map(({ node, ...place }, index) => ({
    id: `worker-${index + 1}`,
    agent: node === null ? agentKey(furtherName(record), further++) : agentKey(record.tag, node),
    ...place,
    askedAt: record.createdAt
  }));
}

/** Workers of a fixed size, or with GPUs, may leave room for more. Others have shared out all but the nodes that they leave empty. */
function roomOf(record: AllocationRecord, nodes: NodeSize[]): Place[] {
  const { fixed } = engineOf(record.profile).cluster?.rules(record.profile) ?? {};
  const { count } = record.profile.workers ?? {};
  const [{ gpus } = {}] = placesOf(record, nodes, { count: count || undefined });
  const isFixed = gpus || (fixed?.cores && fixed.memory);
  const most = isFixed ? undefined : count === 0 ? nodes.length : count;
  const places = placesOf(record, nodes, { count: most, gpus });
  const model = places.find(({ node }) => node);
  const empty = nodes.flatMap((_, node) =>
    model && node && !gpus && !places.some(place => place.node === node) ? { ...model, node } : []
  );
  return [...places, ...empty].flatMap(({ node, ...place }) =>
    node === null ? [] : { agent: agentKey(record.tag, node), ...place }
  );
}

/** The workers of an engine that asks the scheduler for its own, or undefined for any other. */
export function engineWorkersOf({ profile, processes }: AllocationRecord): WorkerList | undefined {
  const reports = Object.entries(processes).map(([name, { report }]) => [name, report] as const);
  return integrationOf(profile)?.listWorkers(profile, Object.fromEntries(reports));
}

/** The submission whose job holds this worker. */
export function submissionOf(record: AllocationRecord, { agent }: Place): Submission | undefined {
  return record.submissions.find(({ name }) => agent.startsWith(`${name}/`));
}

/** A submission's list is replaced, and never changed. */
const numbered = new WeakMap<JobStatus[], Map<string | undefined, JobStatus>>();

function byNumber(jobs: JobStatus[]): Map<string | undefined, JobStatus> {
  if (!numbered.has(jobs)) {
    const entries = jobs.map(job => [/\D(\d+)]?$/.exec(job.id)?.[1], job] as const);
    numbered.set(jobs, new Map(entries.reverse()));
  }
  return numbered.get(jobs)!;
}

/**
 * The job that holds this worker. Jobs that were found by their name may be listed in any order.
 */
export function jobOf(record: AllocationRecord, worker: Worker): JobStatus | undefined {
  const { jobs = [] } = submissionOf(record, worker) ?? {};
  const index = isInMainJob(record, worker) ? 0 : Number(worker.agent.split('/')[1]);
  const number = String(index + (schedulerOf(record.profile).firstCopy ?? 0));
  return byNumber(jobs).get(number) ?? jobs[index];
}

/** Whether a worker is on a node of the main job, and not in a job of its own. */
export function isInMainJob(record: AllocationRecord, worker: Place): boolean {
  return worker.agent.startsWith(`${record.tag}/`);
}

/** Sizes the workers from what the nodes really gave, and asks for jobs for those left over. */
export function layOutOnce(step: AllocationStep): void {
  const { record, now } = step;
  const head = record.agents[headKey(record)];
  if (record.laidOut || !head) {
    return;
  }
  const peers = Array.from(
    { length: head.facts.peers },
    (_, index) => record.agents[agentKey(record.tag, index)]
  );
  if (!peers.every(Boolean) && now - (record.firstAgentAt ?? now) < PEERS_MS) {
    return;
  }
  record.laidOut = true;
  const nodes = peers.map(peer => (peer ?? head).facts);
  record.workers = planWorkers(record, nodes);
  record.lastWorker = record.workers.length;
  record.room = roomOf(record, nodes);
  const model =
    record.workers.at(-1) ?? record.room.at(-1) ?? placesOf(record, nodes, { count: 1 }).at(0);
  record.workerSize = model ? { cores: model.cores, memory: model.memory, gpus: model.gpus } : null;
  if (
    record.profile.job &&
    model &&
    !record.workers.length &&
    record.profile.workers?.count !== 0
  ) {
    step.warn(
      `Job ${record.profile.job} has no room for a worker beside the kernel. Use a job with more memory, or add workers, which get jobs of their own.`
    );
  }
  const further = record.workers.filter(worker => !isInMainJob(record, worker));
  if (further.length) {
    submit(step, furtherName(record), workerJobSize(record.profile, further[0], further.length));
  }
}

/** A queue of whole nodes gives a worker's own job more than it asked for, and charges for all of it. */
export function fillOwnJob(record: AllocationRecord, agent: string): void {
  const worker = record.workers.find(each => each.agent === agent);
  const { fixed } = engineOf(record.profile).cluster?.rules(record.profile) ?? {};
  if (worker && !isInMainJob(record, worker) && !(worker.id in record.processes)) {
    const { cores, gpus } = record.agents[agent].facts;
    worker.cores = fixed?.cores ?? Math.max(worker.cores, cores);
    if (gpus && fixed?.gpus === undefined) {
      worker.gpus = gpus;
    }
  }
}

/** A worker's state, and the cause of its end if it has ended. */
export function workerStatus(
  record: AllocationRecord,
  worker: Worker,
  reports: Record<string, Report>
): { state: WorkerState; cause: Cause | null } {
  const ending = record.workerFailures[worker.id] ?? record.ending;
  if (ending) {
    return { state: 'ended', cause: ending.cause };
  }
  const isLinked = record.agents[worker.agent]?.link === 'up';
  const isUp = isLinked && engineOf(record.profile).cluster?.isUp(worker.id, reports);
  return { state: isUp || worker.removal ? 'running' : 'pending', cause: null };
}
