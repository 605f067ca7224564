import { newAllocation } from '../../allocations/state/record';
import type { Profile } from '../../model/profile';
import type { JobStatus } from '../../model/scheduler';
import { viewKernel } from '../views/kernel';
import { viewProcess } from '../views/process';
import { advance, type Action } from './advance';
import type { AnyEvent } from './events';
import {
  asSeenByKernel,
  nameOf,
  newKernel,
  remainingKernels,
  type GroupRecords,
  type Records
} from './record';

export const TAG = 'tether-test';
export const HOLDER = { id: 'first', kind: 'server', pid: 1 } as const;

const USE = { client: 'server', notebook: null, isCheckup: false, isOffered: false } as const;

export function profileWith(settings: Partial<Profile>): Profile {
  return { name: 'test', display_name: 'Test', scheduler: 'slurm', engine: 'none', ...settings };
}

/** An action as the tests write it, such as "start kernel". */
function wordsOf(action: Action): string[] {
  switch (action.type) {
    case 'note':
    case 'poll':
      return [];
    case 'start-kernel':
    case 'prepare-kernel':
      return [action.type.replace('-', ' ')];
    case 'signal-kernel':
      return [`signal kernel ${action.signal}`];
    case 'close-kernel':
      return [`close ${action.kernel}`];
    case 'prepare':
      return [`prepare ${action.name}`];
    case 'signal':
      return [`signal ${action.name} ${action.signal}`];
    default:
      return [Object.values(action).join(' ')];
  }
}

/** The two reducers, on a clock that the test moves. */
export class Story {
  now = 0;
  group: GroupRecords;
  readonly history: Action[] = [];

  constructor(settings: Partial<Profile> = {}, id = 'k') {
    const jupyterPython = { executable: '/py', variables: {} };
    const place = { owner: 'login', tag: TAG, cwd: '/', jupyterPython, environment: {} };
    this.group = {
      allocation: newAllocation({ id, profile: profileWith(settings), changes: {}, ...place }, 0),
      kernels: [newKernel({ id, allocation: id, ...USE }, 0)]
    };
    this.dispatch({ type: 'holder', holder: HOLDER });
  }

  get records(): Records {
    return this.recordsOf(this.allocation.id);
  }

  recordsOf(id: string): Records {
    const kernel = this.group.kernels.find(each => each.id === id)!;
    return asSeenByKernel({ kernel, allocation: this.allocation });
  }

  /** A further kernel is launched in the allocation. */
  add(id: string): string[] {
    const name = `kernel-${this.group.kernels.length + 1}`;
    this.group.kernels.push(
      newKernel({ id, name, allocation: this.allocation.id, ...USE }, this.now)
    );
    this.dispatch({ type: 'kernel-joined', id });
    this.dispatch({ type: 'holder', holder: HOLDER, kernel: id });
    return this.dispatch({ type: 'launch', kernel: id });
  }

  get allocation() {
    return this.group.allocation;
  }

  get kernel() {
    return this.records.kernel;
  }

  /** The engine's processes and the kernel's. */
  get processes() {
    const own = remainingKernels(this.group).flatMap(each =>
      each.process ? [[nameOf(each), each.process] as const] : []
    );
    return { ...this.allocation.processes, ...Object.fromEntries(own) };
  }

  get view() {
    return viewKernel(this.records, []);
  }

  get process() {
    return viewProcess(this.records);
  }

  /** Gives the actions that matter. */
  dispatch(event: AnyEvent): string[] {
    const { records, actions } = advance(this.group, [event], this.now);
    this.group = records;
    this.history.push(...actions);
    return actions.flatMap(wordsOf);
  }

  wait(milliseconds: number, busy = false, ready?: number, holders = 0): string[] {
    const demand = ready === undefined ? undefined : { ready, holders };
    this.now += milliseconds;
    return this.dispatch({ type: 'tick', busy, active: busy ? ['kernel'] : [], demand });
  }

  submitted(): this {
    this.dispatch({ type: 'launch' });
    this.dispatch({
      type: 'submit-outcome',
      name: TAG,
      outcome: { type: 'submitted', jobIds: ['7'], warning: '' }
    });
    return this;
  }

  job(status: Omit<JobStatus, 'id'>): string[] {
    return this.dispatch({ type: 'jobs', name: TAG, jobs: [{ id: '7', ...status }] });
  }

  join(index = 0, submission = TAG): string[] {
    const peers = submission === TAG ? (this.allocation.profile.nodes ?? 1) : 1;
    const facts = { host: `node${index}`, address: '', job: '7', peers, cores: 4, memory: 5120 };
    return this.dispatch({ type: 'agent-joined', submission, index, facts, fresh: true });
  }

  ready(name: string, report = {}): string[] {
    const { run, agent } = this.processes[name];
    return this.dispatch({ type: 'process', agent, name, run, report, exit: null });
  }

  exit(name: string, code: number, tail = ''): string[] {
    const { run, agent, report } = this.processes[name];
    return this.dispatch({ type: 'process', agent, name, run, report, exit: { code, tail } });
  }

  /** Every node joins, and every process becomes ready. */
  running(): this {
    this.submitted();
    for (let index = 0; index < (this.allocation.profile.nodes ?? 1); index++) {
      this.join(index);
    }
    for (let name; (name = Object.keys(this.processes).find(n => !this.processes[n].report));) {
      this.ready(name);
    }
    return this;
  }
}
