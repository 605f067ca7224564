import type { Report } from '../../../protocol/link';
import type { WorkerState } from '../../../protocol/views';
import type { Engine, WorkerSize } from './engine';
import type { Failure } from './failure';
import type { Profile } from './profile';
import type { Container, Scheduler } from './scheduler';

/** A worker that the engine started by itself, with no agent. Its memory includes its overhead. */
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

/** The workers that an engine has started by itself, and how many it wants. */
export interface WorkerList {
  wanted: number;
  /** Where the engine chooses their number too, what to tell a user who tries to. */
  selfScaling?: string;
  workers: EngineWorker[];
}

/**
 * Adapts an engine and a scheduler to each other, where the engine asks the scheduler for its own
 * workers.
 */
export interface Integration {
  /** This engine and this scheduler are used in place of the usual ones. */
  engine: Engine;
  scheduler: Scheduler;
  /** The workers, by the last report of each of the engine's services. */
  listWorkers(profile: Profile, reports: Record<string, Report | null>): WorkerList;
}
