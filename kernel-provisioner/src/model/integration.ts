import type { Report } from '../../../protocol/link';
import type { WorkerState } from '../../../protocol/views';
import type { Engine, WorkerSize } from './engine';
import type { Failure } from './failure';
import type { Profile } from './profile';
import type { Container, Scheduler } from './scheduler';

/** A worker that no agent runs. Its memory is all that it may use. */
export interface EngineWorker extends WorkerSize {
  id: string;
  host: string;
  state: WorkerState;
  isLeaving: boolean;
  upAt: number;
  goneAt: number | null;
  ending: Failure | null;
  container: Container | null;
}

export interface WorkerList {
  wanted: number;
  /** Where the engine chooses their number too, what to tell a user who tries to. */
  selfScaling?: string;
  workers: EngineWorker[];
}

/** An engine and a scheduler that must know each other, since the engine asks for its own workers. */
export interface Integration {
  /** These two take the place of the usual ones. */
  engine: Engine;
  scheduler: Scheduler;
  /** The workers, by the last report of each of the engine's services. */
  listWorkers(profile: Profile, reports: Record<string, Report | null>): WorkerList;
}
