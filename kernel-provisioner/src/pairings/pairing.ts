import type { WorkerState } from '../../../protocol/views';
import type { Engine, WorkerSize } from '../engines/engine';
import type { Report } from '../../../protocol/link';
import type { Verdict } from '../diagnosis/verdict';
import type { Profile } from '../profiles/schema';
import type { Container, Scheduler } from '../schedulers/scheduler';

/** A worker that no agent runs. Its memory is all that it may use. */
export interface OwnWorker extends WorkerSize {
  id: string;
  host: string;
  state: WorkerState;
  isLeaving: boolean;
  upAt: number;
  goneAt: number | null;
  ending: Verdict | null;
  container: Container | null;
}

export interface Census {
  wanted: number;
  /** The engine chooses their number too. */
  isSelfScaling: boolean;
  workers: OwnWorker[];
}

/** An engine and a scheduler that must know each other, since the engine asks for its own workers. */
export interface Pairing {
  /** These two take the place of the usual ones. */
  engine: Engine;
  scheduler: Scheduler;
  /** The workers, by the last report of each of the engine's services. */
  census(profile: Profile, reports: Record<string, Report | null>): Census;
}
