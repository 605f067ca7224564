import type { Changes } from '../../../protocol/views';
import type { Profile } from '../profiles/schema';
import type { AgentMessage, Load, SignalName } from '../../../protocol/link';
import { verdictIn, type Verdict } from '../diagnosis/verdict';
import type { JobStatus, SubmitOutcome } from '../schedulers/scheduler';
import type { Shipment } from '../shipping/shipment';
import { explain, wordsOf } from './explain';
import type { Agent, Holder, Incident, KernelRecord, NotebookSession, Spent } from './record';

export type Demand = Pick<Load, 'ready' | 'holders'>;

export type KernelEvent =
  /** Jupyter wants a kernel process: the first, or another after a restart. */
  | { type: 'launch' }
  | { type: 'signal'; signal: SignalName }
  | { type: 'stop' }
  /** Jupyter has dropped the kernel, after too many crashes in a row. */
  | { type: 'given-up' }
  /** The user has stopped a kernel whose service is gone, and whose jobs this host cannot reach. */
  | { type: 'written-off' }
  /** A service has read the record from disk. */
  | { type: 'loaded'; owner: string }
  /** The service has stood still, as on a laptop that sleeps. */
  | { type: 'woke' }
  | { type: 'holder'; holder: Holder | null }
  | { type: 'session'; session: NotebookSession }
  | { type: 'cluster'; cluster: string }
  | { type: 'shipment'; shipment: Shipment }
  | { type: 'submit-outcome'; name: string; outcome: SubmitOutcome }
  | { type: 'jobs'; name: string; jobs: JobStatus[] }
  | { type: 'query-failed'; message: string }
  | { type: 'job-output'; text: string; read: number }
  /** `fresh` means that its session is new, so that messages to it may have been lost. */
  | ({ type: 'agent-joined'; fresh: boolean } & Pick<Agent, 'submission' | 'index' | 'facts'>)
  | { type: 'agent-away' | 'agent-leaving' | 'memory-kill'; agent: string }
  /** Calls to an agent's door have failed for some time. */
  | { type: 'unanswered'; agent: string; tried: string }
  /** The process that does a worker's tasks has died, and the engine starts another. */
  | { type: 'relapse'; worker: string; code: number; tail: string }
  | Extract<AgentMessage, { type: 'process' }>
  /** With no count, the workers follow the load again. */
  | { type: 'scale'; count: number | null }
  /** The scheduler has changed the queued job to fit this profile. */
  | { type: 'amended'; profile: Profile; changes: Changes }
  | { type: 'spent'; spent: Spent }
  /** `busy` is whether a cell has run since the last tick, and `working` whether anything else has. */
  | { type: 'tick'; busy: boolean; working?: boolean; demand?: Demand };

export type Action =
  | { type: 'submit' | 'cancel'; name: string }
  | { type: 'cancel-jobs'; name: string; ids: string[] }
  /** At once and then less and less often, unless it names a time. */
  | { type: 'poll'; within?: number }
  | { type: 'start'; name: string }
  | { type: 'prepare'; name: string; agent: string }
  | { type: 'signal'; name: string; signal: SignalName; agent: string }
  | { type: 'dismiss'; agent: string }
  /** A line for the job log. */
  | { type: 'note'; text: string };

/** One step's working copy of the record, and the actions that it has named. */
export class Turn {
  readonly actions: Action[] = [];

  constructor(
    readonly record: KernelRecord,
    readonly now: number
  ) {}

  act(action: Action): void {
    this.actions.push(action);
  }

  note(text: string): void {
    this.act({ type: 'note', text });
  }

  /** The first reason to end is the one that stands. */
  end(verdict: Verdict, asked = false): void {
    if (this.record.ending) {
      return;
    }
    this.record.ending = { ...verdictIn(verdict), at: this.now, asked };
    this.record.open = false;
    this.note(asked ? verdict.message : this.tell(verdict));
    for (const agent of Object.keys(this.record.agents)) {
      this.act({ type: 'dismiss', agent });
    }
  }

  /** Something has gone wrong that the kernel outlives. Gives the words for it. */
  suffer(incident: Omit<Incident, 'at'>, at = this.now): string {
    this.record.incident = { ...incident, at };
    return this.tell(incident);
  }

  tell(verdict: Verdict & Partial<Incident>): string {
    return wordsOf(explain(this.record, verdict));
  }

  warn(message: string): void {
    this.record.notice = message;
    this.note(message);
  }
}
