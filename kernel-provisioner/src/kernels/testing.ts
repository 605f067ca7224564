import type { Profile } from '../profiles/schema';
import type { JobStatus } from '../schedulers/scheduler';
import type { Action, KernelEvent } from './events';
import { newRecord, type KernelRecord } from './record';
import { step } from './step';
import { viewKernel, viewProcess } from './view';

export const TAG = 'tether-test';
export const HOLDER = { id: 'first', kind: 'server', pid: 1 } as const;

export function profileWith(settings: Partial<Profile>): Profile {
  return { name: 'test', display_name: 'Test', scheduler: 'slurm', engine: 'none', ...settings };
}

/** The state function, on a clock that the test moves. */
export class Story {
  now = 0;
  record: KernelRecord;
  readonly history: Action[] = [];

  constructor(settings: Partial<Profile> = {}) {
    const profile = profileWith(settings);
    const launch = {
      id: 'k',
      owner: 'login',
      client: 'server' as const,
      tag: TAG,
      notebook: null,
      cwd: '/',
      jupyterPython: { executable: '/py', variables: {} }
    };
    this.record = newRecord({ ...launch, profile, environment: {} }, 0);
    this.hear({ type: 'holder', holder: HOLDER });
  }

  get view() {
    return viewKernel(this.record, []);
  }

  get process() {
    return viewProcess(this.record);
  }

  /** Gives the actions that matter, such as "start kernel". */
  hear(event: KernelEvent): string[] {
    const { record, actions } = step(this.record, event, this.now);
    this.record = record;
    this.history.push(...actions);
    return actions
      .filter(action => action.type !== 'note' && action.type !== 'poll')
      .map(action => (action.type === 'prepare' ? [action.type, action.name] : action))
      .map(action => ('signal' in action ? [action.type, action.name, action.signal] : action))
      .map(action => Object.values(action).join(' '));
  }

  wait(milliseconds: number, busy = false, ready?: number, holders = 0): string[] {
    const demand = ready === undefined ? undefined : { ready, holders };
    this.now += milliseconds;
    return this.hear({ type: 'tick', busy, demand });
  }

  submitted(): this {
    this.hear({ type: 'launch' });
    this.hear({
      type: 'submit-outcome',
      name: TAG,
      outcome: { type: 'submitted', jobIds: ['7'], warning: '' }
    });
    return this;
  }

  job(status: Omit<JobStatus, 'id'>): string[] {
    return this.hear({ type: 'jobs', name: TAG, jobs: [{ id: '7', ...status }] });
  }

  join(index = 0, submission = TAG): string[] {
    const peers = submission === TAG ? (this.record.profile.nodes ?? 1) : 1;
    const facts = { host: `node${index}`, address: '', job: '7', peers, cores: 4, memory: 5120 };
    return this.hear({ type: 'agent-joined', submission, index, facts, fresh: true });
  }

  ready(name: string, report = {}): string[] {
    return this.hear({
      type: 'process',
      name,
      run: this.record.processes[name].run,
      report,
      exit: null
    });
  }

  exit(name: string, code: number, tail = ''): string[] {
    const { run, report } = this.record.processes[name];
    return this.hear({ type: 'process', name, run, report, exit: { code, tail } });
  }

  /** Every node joins, and every process becomes ready. */
  running(): this {
    this.submitted();
    for (let index = 0; index < (this.record.profile.nodes ?? 1); index++) {
      this.join(index);
    }
    for (
      let name;
      (name = Object.keys(this.record.processes).find(n => !this.record.processes[n].report));
    ) {
      this.ready(name);
    }
    return this;
  }
}
