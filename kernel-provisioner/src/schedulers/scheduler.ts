import type { Wait } from '../../../src/client/types';
import type { Environment, Host } from '../hosts/host';
import type { Reach } from '../link/listener';
import type { Verdict } from '../logs/verdict';
import type { Objection } from '../profiles/resolve';
import type { Profile } from '../profiles/schema';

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
  /** The jobs that may not be found by that name, since a site can rename them. */
  ids: string[];
  /** The kernel's folder, which the nodes may or may not see. */
  folder: string;
}

export interface JobRequest extends JobHandle {
  profile: Profile;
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
}

export type SubmitOutcome =
  | { type: 'submitted'; jobIds: string[]; warning: string }
  | ({ type: 'refused' } & Verdict)
  /** A job may exist all the same. */
  | { type: 'unsure'; message: string };

export interface JobStatus {
  id: string;
  state: 'pending' | 'running' | 'ended';
  /** It has stopped running, and the scheduler is tidying up. */
  closing?: boolean;
  renamed?: boolean;
  wait?: Wait;
  endsAt?: number;
  /** Why it ended, if the scheduler knows. */
  ending?: Verdict;
}

/** Gets agents running on hosts, reports on its jobs, and cancels them. */
export interface Scheduler {
  reach: Reach;
  /** Where false, Tether ends the job itself. */
  enforcesWalltime: boolean;
  /** The variables that its commands need from Jupyter's environment. They are kept in the record. */
  variables: RegExp;
  /** Called when a profile is read. */
  check?(profile: Profile): Objection | undefined;
  /** Called once for each name, after that name is on disk. */
  submit(host: Host, request: JobRequest): Promise<SubmitOutcome>;
  /** The jobs under each name, in one query. Throws if the scheduler gives no answer. */
  query(host: Host, handles: JobHandle[]): Promise<Map<string, JobStatus[]>>;
  /** Called again until `query` shows the jobs ended. */
  cancel(host: Host, handle: JobHandle): Promise<void>;
}
