/** All that is known about one kernel. Times are milliseconds since the epoch. */
import type { Bill, Changes, Trouble } from '../../../protocol/views';
import type { Finding } from '../diagnosis/tally';
import type { WorkerSize } from '../engines/engine';
import type { Environment } from '../hosts/host';
import type { JupyterPython } from '../job/environment';
import type { NodeFacts, Report } from '../../../protocol/link';
import type { Verdict } from '../diagnosis/verdict';
import type { Profile } from '../profiles/schema';
import type { JobSize, JobStatus } from '../schedulers/scheduler';
import type { Shipment } from '../shipping/shipment';

export const RECORD_VERSION = 1;
export const KERNEL = 'kernel';

/** One request to the scheduler. The first holds the kernel; others hold further workers. */
export interface Submission {
  name: string;
  size: JobSize;
  /** `intended` is on disk before the scheduler is asked. `unsure` got no answer. */
  phase: 'intended' | 'unsure' | 'submitted' | 'gone';
  /** When the phase began. */
  since: number;
  jobs: JobStatus[];
  /** The jobs that agents have named, where the submission got no answer. */
  reported?: string[];
  /** Whether a query has ever shown it. */
  listed: boolean;
  /** The jobs that each answer has left out, and since when. */
  absence?: { ids: string; since: number };
  /** Since when all its jobs have been closing. */
  closingAt: number | null;
  cancelledAt: number | null;
  /** Why it has gone. */
  ending?: Verdict;
}

export interface Agent {
  submission: string;
  index: number;
  facts: NodeFacts;
  /** `away` may come back. `leaving` has said that it will not, and `left` has hung up since. */
  link: 'up' | 'away' | 'leaving' | 'left';
  /** Why it will not come back, where the job goes on and the scheduler has said. */
  ending?: Verdict;
  /** When `link` last changed. */
  since: number;
  /** How often the link has been lost since it was last steady. */
  drops: number;
  /** When the system last killed a process of its job for memory. */
  memoryKillAt?: number;
}

/** Where an agent that cannot dial waits to be called. */
export interface Door {
  addresses: string[];
  port: number;
  /** Its own attempts, in its words. */
  tried?: string;
}

/** Something that the kernel has outlived. */
export interface Incident extends Verdict, Pick<Trouble, 'subject' | 'at'> {
  /** The worker that it befell, or the first of them. */
  worker?: string;
}

/** Room for one worker. */
export interface Place extends WorkerSize {
  /** The key of its agent, which may not have joined yet. */
  agent: string;
}

export interface Worker extends Place {
  id: string;
  askedAt: number;
  upAt?: number;
  goneAt?: number;
  /** How many workers in a row it replaces that did not last, and how many of those failed. */
  setbacks?: number;
  failures?: number;
  /** Set once it no longer counts. One that has died counts until it is replaced. */
  leave?: Leave;
}

export interface Leave {
  verdict: Verdict;
  since: number;
  /** The engine is done with it. */
  isDrained: boolean;
  /** When its process or its job was last told to end. */
  pressedAt: number | null;
}

export interface ScalingState {
  /** A number that is yet to be acted on. An engine that asks for its own workers goes on reading it. */
  ordered: number | null;
  /** The user has chosen a number, so the load no longer does. */
  isManual: boolean;
  /** Workers keep failing, so the load may lower their number but not raise it. */
  isCapped?: boolean;
  /** Since when the load has asked for more workers, or for fewer, and the most that it has asked for. */
  trend: { isUp: boolean; since: number; peak: number } | null;
  /** Since when it has been idle, or busy. */
  spell: { isIdle: boolean; since: number } | null;
  /** How many workers to come back to, while idle ones are released. */
  resting: number | null;
}

/** With the most MiB that the kernel's own processes took, and that any worker did, and the most busy cores. */
export type Spent = Omit<Bill, 'advice'> & {
  headMemory: number;
  workerMemory: number;
  cores: number;
  heldCores: number;
};

export interface Process {
  agent: string;
  /** Tells this process from earlier ones of the same name. */
  run: number;
  report: Report | null;
  readyAt: number | null;
  /** Jupyter has told it to end. */
  isStopping?: boolean;
  /** The code is negative for a signal. */
  exit: { code: number; verdict?: Verdict } | null;
}

/** The client that uses a kernel: a Jupyter server or a script, on the service's host. */
export interface Holder {
  id: string;
  kind: 'server' | 'script';
  pid: number;
}

/** A Jupyter session. The next server must give the same id to the page that is still open. */
export interface NotebookSession {
  id: string;
  /** Absolute, since the next server may have another root folder. */
  file: string;
  name: string;
  type: string;
}

export interface Launch {
  id: string;
  /** The host whose service last took the lease. */
  owner: string;
  /** `doctor` has launched it, and tells of its end. */
  isCheckup?: boolean;
  /** It was started with no notebook, which is to come for it later. */
  isOffered?: boolean;
  /** They are part of `profile` already. */
  changes?: Changes;
  /** Jupyter's, for links to the engine's pages. */
  baseUrl?: string;
  /** What kind of client launched it. */
  client: Holder['kind'];
  /** Unique, and the start of each job's name. */
  tag: string;
  profile: Profile;
  notebook: string | null;
  cwd: string;
  jupyterPython: JupyterPython;
  /** For the scheduler's commands. */
  environment: Environment;
}

export interface KernelRecord extends Launch {
  version: typeof RECORD_VERSION;
  createdAt: number;
  /** When the first job was seen to run. */
  startedAt: number | null;
  /** When it was last found suspended, or taken up by a service. Time-outs count from then. */
  resumedAt: number;
  /** What the scheduler calls its cluster. A home may be shared by several. */
  cluster: string | null;
  holder: Holder | null;
  session: NotebookSession | null;
  /** Since when it has had no holder and no work. */
  idleSince: number | null;
  /** Set once the kernel is to end. It has ended when no job is left. */
  ending: (Verdict & { at: number; asked: boolean }) | null;
  endedAt: number | null;
  /** What is wrong while the kernel goes on. */
  notice: string | null;
  /** What the scheduler's last query failed with. */
  queryFailure: string | null;
  /** How much of the job's output has been read, and what it has said of a failure. */
  output: { read: number; verdict: Verdict | null; finding: Finding | null };
  /** The latest. A restart does not clear it, since it may be the reason for that restart. */
  incident: Incident | null;
  /** Why each worker that has gone did so, as far as is known. */
  casualties: Record<string, Verdict>;
  /** For each worker that its engine has started again, why it last had to, and how often. */
  relapses: Record<string, Verdict & { times: number }>;
  /** The environment that the nodes are sent. */
  shipment: Shipment | null;
  submissions: Submission[];
  agents: Record<string, Agent>;
  doors?: Record<string, Door>;
  firstAgentAt: number | null;
  /** Until then, `workers` is a forecast. */
  laidOut: boolean;
  workers: Worker[];
  lastWorker: number;
  /** The places in the kernel's own job, whether or not a worker has them. */
  room: Place[];
  /** Of a worker with a job of its own. */
  workerSize: WorkerSize | null;
  scaling: ScalingState;
  spent: Spent | null;
  processes: Record<string, Process>;
  lastRun: number;
  /** Whether Jupyter may talk to the present kernel process. */
  open: boolean;
  hasOpened: boolean;
}

export function newRecord(launch: Launch, now: number): KernelRecord {
  return {
    version: RECORD_VERSION,
    ...launch,
    createdAt: now,
    startedAt: null,
    resumedAt: now,
    cluster: null,
    holder: null,
    session: null,
    idleSince: null,
    ending: null,
    endedAt: null,
    notice: null,
    queryFailure: null,
    output: { read: 0, verdict: null, finding: null },
    incident: null,
    casualties: {},
    relapses: {},
    shipment: null,
    submissions: [],
    agents: {},
    firstAgentAt: null,
    laidOut: false,
    workers: [],
    lastWorker: 0,
    room: [],
    workerSize: null,
    scaling: { ordered: null, isManual: false, trend: null, spell: null, resting: null },
    spent: null,
    processes: {},
    lastRun: 0,
    open: false,
    hasOpened: false
  };
}

export function agentKey(submission: string, index: number): string {
  return `${submission}/${index}`;
}

/** The agent on the kernel's node. */
export function headKey(record: Pick<KernelRecord, 'tag'>): string {
  return agentKey(record.tag, 0);
}

/** The latest report of each process that is ready and has not exited. */
export function reportsOf(
  { processes }: KernelRecord,
  names = Object.keys(processes)
): Record<string, Report> {
  const reports: Record<string, Report> = {};
  for (const name of names) {
    const { report, exit } = processes[name] ?? {};
    if (report && !exit) {
      reports[name] = report;
    }
  }
  return reports;
}
