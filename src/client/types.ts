/** What the service says about itself. The extension and the CLI both read these shapes. */

export type KernelState = 'queued' | 'starting' | 'running' | 'reconnecting' | 'stopping' | 'ended';

export type WorkerState = 'pending' | 'running' | 'ended';

export type Cause =
  | 'bad-account'
  | 'bad-partition'
  | 'request-too-large'
  | 'scheduler-unreachable'
  | 'auth'
  | 'module-not-found'
  | 'env-not-found'
  | 'missing-package'
  | 'version-mismatch'
  | 'java'
  | 'bad-archive'
  | 'out-of-memory'
  | 'thread-limit'
  | 'disk-full'
  | 'time-limit'
  | 'preempted'
  | 'node-failure'
  | 'port-in-use'
  | 'network'
  | 'class-not-found'
  | 'native-library'
  | 'permission'
  | 'cancelled'
  | 'released'
  | 'lost'
  | 'unknown'
  | 'none';

export interface Usage {
  /** Cores kept busy: 1.5 is one and a half. */
  cpu: number;
  /** Resident memory, in MiB. */
  memory: number;
}

export interface WorkerView {
  id: string;
  host: string | null;
  state: WorkerState;
  cause: Cause | null;
  cores: number;
  /** MiB that the worker may use, overhead included. */
  memory: number;
  usage: Usage | null;
}

/** Why a job waits. */
export interface Wait {
  /** The scheduler's own word for it. */
  code: string;
  text: string;
  /** The job cannot start unless the request or the site's limits change. */
  blocked: boolean;
}

/** Times are milliseconds since the epoch. */
export interface KernelView {
  id: string;
  profile: string;
  displayName: string;
  scheduler: string;
  engine: string;
  state: KernelState;
  cause: Cause | null;
  /** Why it ended, or what is wrong while it goes on. */
  message: string | null;
  wait: Wait | null;
  /** The notebook that it was started for. */
  notebook: string | null;
  host: string | null;
  busy: boolean;
  usage: Usage | null;
  createdAt: number;
  /** When its time runs out. */
  endsAt: number | null;
  endedAt: number | null;
  jobs: { id: string }[];
  workers: WorkerView[];
  workersWanted: number;
  /** The sources that `logs` can read. */
  logs: string[];
}

export interface Problem {
  file: string;
  line: number;
  key: string | null;
  message: string;
}

export interface ProfileView {
  name: string;
  /** Null for a built-in profile. */
  file: string | null;
  displayName: string;
  scheduler: string | null;
  engine: string | null;
  problems: Problem[];
}

export interface Overview {
  /** The service's clock, which the browser's may not match. */
  now: number;
  kernels: KernelView[];
  profiles: ProfileView[];
  /** Where the user's own profiles go. */
  profileFolder: string;
  /** Changes whenever the kernelspecs do. */
  specsRevision: string;
}

export interface LogChunk {
  text: string;
  /** Byte offsets: where `text` begins, and where to read on. */
  start: number;
  next: number;
}
