/** The two reducers against a model of a cluster, in any order of events and with any crashes. */
import fc from 'fast-check';
import { agentKey } from '../../allocations/state/record';
import type { JobStatus } from '../../model/scheduler';
import { advance, type Action } from './advance';
import type { AnyEvent } from './events';
import { nameOf, newKernel, remainingKernels, type GroupRecords } from './record';
import { HOLDER, Story, TAG } from './testing';

const FACTS = { host: 'n', address: '', job: '7', peers: 1, cores: 4, memory: 5120 };

class World {
  now = 0;
  records = new Story({ engine: 'dask', workers: { count: 2, cores: 3 } }).group;
  readonly jobs = new Map<string, JobStatus['state']>();
  /** Whether anything has happened that is a reason to end. */
  hadCause = false;
  private disk = this.records;
  /** Agents' news that waits for the next step. */
  gathered: AnyEvent[] = [];
  private answers: AnyEvent[] = [];
  private readonly submitted = new Set<string>();

  get allocation() {
    return this.records.allocation;
  }

  /**
   * A crash comes after `survived` effects: the saving of each record, and the actions. Only a
   * submission waits for the disk, so the others may come first.
   */
  dispatch(event: AnyEvent, survived = Infinity): void {
    const events = [...this.gathered.splice(0), event];
    const { records, actions } = advance(deepFreeze(this.records), events, this.now);
    this.records = records;
    const perform = (isSubmission: boolean) =>
      actions
        .filter(({ type }) => (type === 'submit') === isSubmission)
        .map(action => () => this.perform(action));
    const effects = [
      ...perform(false),
      () => (this.disk = { ...this.disk, allocation: records.allocation }),
      () => (this.disk = records),
      ...perform(true)
    ];
    effects.slice(0, survived).forEach(effect => effect());
    if (survived < Infinity) {
      this.hadCause ||= this.allocation.submissions.some(({ name }) => !this.jobs.has(name));
      this.answers = [];
      this.records = JSON.parse(JSON.stringify(this.disk)) as GroupRecords;
      this.dispatch({ type: 'loaded', owner: 'login' });
    }
  }

  /** What can happen now. Each gives the event that the service hears of it, if any. */
  moves(): (() => AnyEvent | undefined)[] {
    const { allocation, jobs } = this;
    const { kernels } = this.records;
    const own = remainingKernels(this.records).flatMap(each =>
      each.process ? [[nameOf(each), each.process] as const] : []
    );
    const names = allocation.submissions.map(({ name }) => name);
    const always = (event: AnyEvent) => () => event;
    const running = names.filter(name => jobs.get(name) === 'running');
    const pending = names.filter(name => jobs.get(name) === 'pending');
    return [
      ...[() => this.answers.shift(), always({ type: 'launch' })],
      ...[true, false].map(busy => always({ type: 'tick', busy, active: busy ? ['kernel'] : [] })),
      ...[0, 3].map(count => always({ type: 'scale', count })),
      always({ type: 'query-failed', message: 'down' }),
      always({ type: 'holder', holder: HOLDER }),
      always({ type: 'holder', holder: null }),
      always({ type: 'signal', signal: 'SIGKILL' }),
      () => this.addKernel(),
      ...kernels
        .slice(1)
        .flatMap(({ id: kernel }) => [
          always({ type: 'stop', kernel }),
          always({ type: 'closed', kernel })
        ]),
      ...names.map(name => () => this.listing(name)),
      ...pending.map(name => () => void jobs.set(name, 'running')),
      ...running.flatMap(submission => [
        always({ type: 'agent-joined', submission, index: 0, facts: FACTS, fresh: true }),
        always({ type: 'agent-away', agent: agentKey(submission, 0) })
      ]),
      ...[...Object.entries(allocation.processes), ...own].map(([name, { run, agent }]) =>
        always({ type: 'process', agent, name, run, report: {}, exit: null })
      )
    ];
  }

  /** Time passes with nothing wrong, and no one comes for the kernel. */
  settle(): void {
    this.dispatch({ type: 'holder', holder: null });
    for (let round = 0; round < 40 && this.allocation.endedAt === null; round++) {
      this.answers.splice(0).forEach(answer => this.dispatch(answer));
      for (const { name } of this.allocation.submissions) {
        // A place in the queue is kept until its turn comes.
        if (this.jobs.get(name) === 'pending') {
          this.jobs.set(name, 'running');
        }
        if (this.jobs.get(name) === 'running') {
          this.dispatch({
            type: 'agent-joined',
            submission: name,
            index: 0,
            facts: FACTS,
            fresh: false
          });
        }
        this.dispatch(this.listing(name));
      }
      this.now += 600_000;
      this.dispatch({ type: 'tick', busy: false, active: [] });
    }
  }

  private addKernel(): AnyEvent | undefined {
    const { allocation, kernels } = this.records;
    if (allocation.ending || kernels.length > 2) {
      return undefined;
    }
    const id = `kernel-${kernels.length + 1}`;
    const use = { client: 'server', notebook: null, isCheckup: false, isOffered: false } as const;
    const kernel = newKernel({ id, name: id, allocation: allocation.id, ...use }, this.now);
    this.records = { allocation, kernels: [...kernels, kernel] };
    this.gathered.push({ type: 'kernel-joined', id });
    return { type: 'launch', kernel: id };
  }

  private listing(name: string): AnyEvent {
    const state = this.jobs.get(name);
    return { type: 'jobs', name, jobs: state ? [{ id: name, state }] : [] };
  }

  private perform(action: Action): void {
    if (action.type === 'cancel' && this.jobs.has(action.name)) {
      this.jobs.set(action.name, 'ended');
    }
    if (action.type === 'submit') {
      const { name } = action;
      expect(this.submitted.has(name)).toBe(false);
      expect(JSON.stringify(this.disk)).toContain(`"name":"${name}"`);
      this.submitted.add(name);
      this.jobs.set(name, 'pending');
      const outcome =
        this.now % 2
          ? { type: 'unsure' as const, message: '' }
          : { type: 'submitted' as const, jobIds: [name], warning: '' };
      this.answers.push({ type: 'submit-outcome', name, outcome });
    }
  }
}

function deepFreeze<T>(value: T): T {
  if (typeof value === 'object' && value !== null && !Object.isFrozen(value)) {
    Object.values(Object.freeze(value)).forEach(deepFreeze);
  }
  return value;
}

test('no name is submitted twice, no kernel ends without cause, and no job is left', () => {
  const turn = fc.record({
    move: fc.nat(1000),
    pause: fc.nat(10_000),
    crash: fc.oneof({ arbitrary: fc.constant(Infinity), weight: 8 }, fc.nat(5)),
    fate: fc.nat(150)
  });
  const reached = { opened: 0, workers: 0, unsure: 0, shared: 0 };
  fc.assert(
    fc.property(fc.array(turn, { minLength: 40, maxLength: 150, size: 'max' }), turns => {
      const world = new World();
      for (const { move, pause, crash, fate } of turns) {
        world.now += pause;
        const moves = world.moves();
        const event: AnyEvent | undefined =
          fate === 77 ? { type: 'stop' } : moves[move % moves.length]();
        if (fate === 78 && world.jobs.has(TAG)) {
          world.jobs.set(TAG, 'ended');
        }
        world.hadCause ||= fate === 77 || fate === 78;
        if (event && /^(agent-|process)/.test(event.type) && fate % 3 === 0) {
          world.gathered.push(event);
        } else if (event) {
          world.dispatch(event, crash);
        }
        const { ending, endedAt, submissions } = world.allocation;
        expect(ending === null || world.hadCause).toBe(true);
        expect(endedAt === null || [...world.jobs.values()].every(s => s === 'ended')).toBe(true);
        reached.unsure += +submissions.some(({ phase }) => phase === 'unsure');
      }
      reached.opened += +world.records.kernels[0].hasBeenReady;
      reached.shared += +world.records.kernels.some(
        ({ name, endedAt }) => name && endedAt !== undefined
      );
      reached.workers += +(world.jobs.size > 1);
      world.settle();
      expect(world.allocation.endedAt).not.toBeNull();
      expect([...world.jobs.values()].filter(state => state !== 'ended')).toEqual([]);
    }),
    { seed: 1, numRuns: 250 }
  );
  expect(Math.min(...Object.values(reached))).toBeGreaterThan(5);
});
