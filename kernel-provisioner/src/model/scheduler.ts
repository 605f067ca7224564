import type { Queue, Wait } from '../../../protocol/views';
import type { Endpoint, Reach } from './endpoint';
import type { Failure } from './failure';
import type { Environment, Host } from './host';
import type { KeyProblem, Profile } from './profile';
import type { ArchiveCache, Origin, Preparation, Shipment } from './shipment';

/** What each node of a job must have. Memory is in MiB. What is left out is the scheduler's choice. */
export interface JobSize {
  nodes: number;
  cores?: number;
  memory?: number | 'all';
  /** Asked for where `memory` is left out and the scheduler's default is smaller. */
  leastMemory: number;
  /** How many such jobs to make. They are numbered from 0. */
  copies: number;
  /** Whether every node runs an agent, or only the first. */
  spread: boolean;
}

/** Enough to find a submission again, even if its ids were never learnt. */
export interface JobHandle {
  name: string;
  /** The name of the submission that holds the kernel. */
  tag: string;
  /** The jobs that may not be found by that name, since a site can rename a job or its owner. */
  ids: string[];
  /** The jobs that a query has shown, and not as ended. */
  unended: string[];
  /** The jobs that agents have named, where the submission got no answer. */
  reported?: string[];
  /** The kernel is ending, so that no one waits for a job or its reason. */
  isUnwanted?: boolean;
  /** The kernel's folder on the host, which the nodes may or may not see. Quote it with `quoteFile`. */
  folder: string;
  /** The node script fetches it, unless the scheduler sets `tether_shipped` to an unpacked copy. */
  shipment: Shipment | null;
}

export interface JobRequest extends JobHandle, Origin {
  size: JobSize;
  /** The file that takes the job's output. */
  output: string;
  /**
   * Bash that becomes an agent, and holds its secret. It must run with the job's name as `$1`, and
   * with `tether_job`, `tether_index`, `tether_peers`, `tether_cores` and `tether_memory` set.
   */
  nodeScript: string;
  /** The whole environment of the Jupyter that asked. It must not leave this machine. */
  callerEnvironment: Environment;
  cache: ArchiveCache;
  preparation: Preparation;
}

export type SubmitOutcome =
  | { type: 'submitted'; jobIds: string[]; warning: string }
  | ({ type: 'refused' } & Failure)
  /** A job may exist all the same. */
  | { type: 'unsure'; message: string };

export interface JobStatus {
  id: string;
  state: 'pending' | 'running' | 'ended';
  /** It has stopped running, and the scheduler is tidying up. */
  closing?: boolean;
  suspended?: boolean;
  renamed?: boolean;
  wait?: Wait;
  /** The scheduler has not yet checked the waiting job against its limits. */
  isUnexamined?: boolean;
  /** Tether keeps these two: whether the job was ever within those limits, and since when it is not. */
  wasPossible?: boolean;
  blockedSince?: number;
  endsAt?: number;
  /** Why it ended or is about to, if the scheduler knows. */
  ending?: Failure;
  /** The status of its script, and the scheduler's words for that. */
  exit?: { status: number; words: string };
  /** The scheduler's whole account of its end, for the job log. */
  diagnostics?: string;
  container?: Container;
}

export interface NodeFailure extends Failure {
  affects: (agentIndex: number, host: string) => boolean;
}

export interface Container {
  id: string;
  /** The web address of its node. */
  node: string;
}

/** One container of a job. Left out, it is the kernel's. */
export interface LogPlace {
  job: string;
  container?: Container;
}

export interface LogPart {
  bytes: Buffer;
  /** The offset to read on from. */
  next: number;
}

/** For a scheduler that gives the kernel and each worker a container of its own, all in one job. */
export interface Containers {
  /** MiB that it takes of the kernel's container. */
  masterMemory: number;
}

/** For a scheduler that keeps each container's output on the cluster, where no agent carries it. */
export interface ClusterLogs {
  /** The files of the kernel's container that go into each log. */
  files: Record<string, string[]>;
  fetch(host: Host, place: LogPlace, file: string, offset: number): Promise<LogPart>;
}

/** What a scheduler has to choose from. */
export interface QueueList {
  queues: Queue[];
  accounts: string[];
  /** What is free now on each node that has anything free, by queue. */
  free: Record<string, { cores: number; memory: number; isEmpty: boolean }[] | undefined>;
}

/** For a scheduler that can say when a job will start. Times are milliseconds since the epoch. */
export interface Estimator {
  /** When such a job would start, if it were submitted now. */
  estimate(host: Host, profile: Profile, size: JobSize): Promise<number | null>;
  /** How many jobs wait ahead of this one, or of a new one, and when this one is planned to start. */
  standing(
    host: Host,
    queue: string,
    jobId?: string
  ): Promise<{ ahead: number; startsAt: number | null; isShortOfNodes: boolean }>;
  /** Makes a queued job smaller, and keeps its place. */
  shrink(host: Host, jobId: string, size: JobSize): Promise<void>;
}

/** Gets agents running on hosts, reports on its jobs, and cancels them. */
export interface Scheduler {
  label: string;
  /** A line of `sh` that succeeds on a host which has its client. */
  detectCommand?: string;
  reach: Reach;
  /** The number of an array's first job, where that is not 0. */
  firstCopy?: number;
  /** Where false, Tether ends the job itself. */
  enforcesWalltime: boolean;
  /** Whether nodes can be expected to read Jupyter's files. If not, the environment is shipped. */
  sharesFiles: boolean;
  containers?: Containers;
  clusterLogs?: ClusterLogs;
  /** Whether further workers become parts of the kernel's job, and not jobs with ids of their own. */
  workersJoinMainJob?: boolean;
  /** Whether `query` needs a submission's ids, even once it has listed its jobs. */
  needsJobIds?: boolean;
  /** Whether only the nodes can open the link, because the job's output does not reach the service. */
  nodesMustDial?: boolean;
  /** The variables that its commands need from Jupyter's environment. They are kept in the record. */
  variables: RegExp;
  estimator?: Estimator;
  listQueues?(host: Host): Promise<QueueList>;
  /** For a reader, what would be submitted before the lines that each node runs. */
  preview?(host: Host, profile: Profile, size: JobSize): Promise<string[]>;
  /** Called when a profile is read. */
  check?(profile: Profile): KeyProblem | undefined;
  /** A name for the cluster that `host` reaches: the same on each of its login nodes, and no other. */
  identify(host: Host): Promise<string>;
  /** Tells a job's agents where the service is now, if they cannot read the kernel's folder. */
  announce?(host: Host, handle: JobHandle, endpoint: Endpoint): Promise<void>;
  /** The nodes that a job has lost while it goes on, by this part of its output. */
  nodeFailures?(output: string): NodeFailure[];
  /** Called before the environment is packed. Throws a `FailureError`. */
  preflight?(host: Host, kernel: JobSize, worker?: JobSize): Promise<void>;
  /** For `doctor`: throws a `FailureError` if such a job would be refused or never start. It submits none. */
  dryRun?(host: Host, profile: Profile, size: JobSize): Promise<void>;
  /** Called once for each name, after that name is on disk. Throws only if no job was made. */
  submit(host: Host, request: JobRequest): Promise<SubmitOutcome>;
  /** The jobs under each name, in one query. Throws if it gets no answer. A name left out is not known.
   * A job left out is in doubt, so give one as `ended` wherever there is proof of that. */
  query(host: Host, handles: JobHandle[]): Promise<Map<string, JobStatus[]>>;
  /** Called again until `query` shows the jobs ended. `only` names some of a submission of workers. */
  cancel(host: Host, handle: JobHandle, only?: string[]): Promise<void>;
}

/** The cores and MiB of one node. */
export interface NodeSize {
  cores: number;
  memory: number;
}
