/** The state function against a model of a cluster, in any order of events and with any crashes. */
import fc from 'fast-check';
import type { JobStatus } from '../schedulers/scheduler';
import type { Action, KernelEvent } from './events';
import { agentKey, type KernelRecord } from './record';
import { step } from './step';
import { HOLDER, Story, TAG } from './testing';

const FACTS = { host: 'n', address: '', job: '7', peers: 1, cores: 4, memory: 5120 };

class World {
  now = 0;
  record = new Story({ engine: 'dask', workers: { count: 2, cores: 3 } }).record;
  readonly jobs = new Map<string, JobStatus['state']>();
  /** Whether anything has happened that is a reason to end. */
  hadCause = false;
  private disk = JSON.stringify(this.record);
  /** Agents' news that waits for the next step. */
  gathered: KernelEvent[] = [];
  private answers: KernelEvent[] = [];
  private readonly submitted = new Set<string>();

  /** A crash comes after `survived` effects. The first is the saving, and the rest are the actions. */
  hear(event: KernelEvent, survived = Infinity): void {
    const events = [...this.gathered.splice(0), event];
    const { record, actions } = step(deepFreeze(this.record), events, this.now);
    this.record = record;
    const effects = [
      () => (this.disk = JSON.stringify(record)),
      ...actions.map(action => () => this.perform(action))
    ];
    effects.slice(0, survived).forEach(effect => effect());
    if (survived < Infinity) {
      this.hadCause ||= record.submissions.some(({ name }) => !this.jobs.has(name));
      this.answers = [];
      this.record = JSON.parse(this.disk) as KernelRecord;
      this.hear({ type: 'loaded', owner: 'login' });
    }
  }

  /** What can happen now. Each gives the event that the service hears of it, if any. */
  moves(): (() => KernelEvent | undefined)[] {
    const { record, jobs } = this;
    const names = record.submissions.map(({ name }) => name);
    const always = (event: KernelEvent) => () => event;
    const running = names.filter(name => jobs.get(name) === 'running');
    const pending = names.filter(name => jobs.get(name) === 'pending');
    return [
      ...[() => this.answers.shift(), always({ type: 'launch' })],
      ...[true, false].map(busy => always({ type: 'tick', busy })),
      ...[0, 3].map(count => always({ type: 'scale', count })),
      always({ type: 'query-failed', message: 'down' }),
      always({ type: 'holder', holder: HOLDER }),
      always({ type: 'holder', holder: null }),
      always({ type: 'signal', signal: 'SIGKILL' }),
      ...names.map(name => () => this.listing(name)),
      ...pending.map(name => () => void jobs.set(name, 'running')),
      ...running.flatMap(submission => [
        always({ type: 'agent-joined', submission, index: 0, facts: FACTS, fresh: true }),
        always({ type: 'agent-away', agent: agentKey(submission, 0) })
      ]),
      ...Object.entries(record.processes).map(([name, { run }]) =>
        always({ type: 'process', name, run, report: {}, exit: null })
      )
    ];
  }

  /** Time passes with nothing wrong, and no one comes for the kernel. */
  settle(): void {
    this.hear({ type: 'holder', holder: null });
    for (let round = 0; round < 40 && this.record.endedAt === null; round++) {
      this.answers.splice(0).forEach(answer => this.hear(answer));
      for (const { name } of this.record.submissions) {
        // A place in the queue is kept until its turn comes.
        if (this.jobs.get(name) === 'pending') {
          this.jobs.set(name, 'running');
        }
        if (this.jobs.get(name) === 'running') {
          this.hear({
            type: 'agent-joined',
            submission: name,
            index: 0,
            facts: FACTS,
            fresh: false
          });
        }
        this.hear(this.listing(name));
      }
      this.now += 600_000;
      this.hear({ type: 'tick', busy: false });
    }
  }

  private listing(name: string): KernelEvent {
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
      expect(this.disk).toContain(`"name":"${name}"`);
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
    crash: fc.oneof({ arbitrary: fc.constant(Infinity), weight: 8 }, fc.nat(3)),
    fate: fc.nat(150)
  });
  const reached = { opened: 0, workers: 0, unsure: 0 };
  fc.assert(
    fc.property(fc.array(turn, { minLength: 40, maxLength: 150, size: 'max' }), turns => {
      const world = new World();
      for (const { move, pause, crash, fate } of turns) {
        world.now += pause;
        const moves = world.moves();
        const event: KernelEvent | undefined =
          fate === 77 ? { type: 'stop' } : moves[move % moves.length]();
        if (fate === 78 && world.jobs.has(TAG)) {
          world.jobs.set(TAG, 'ended');
        }
        world.hadCause ||= fate === 77 || fate === 78;
        if (event && /^(agent-|process)/.test(event.type) && fate % 3 === 0) {
          world.gathered.push(event);
        } else if (event) {
          world.hear(event, crash);
        }
        const { ending, endedAt, submissions } = world.record;
        expect(ending === null || world.hadCause).toBe(true);
        expect(endedAt === null || [...world.jobs.values()].every(s => s === 'ended')).toBe(true);
        reached.unsure += +submissions.some(({ phase }) => phase === 'unsure');
      }
      reached.opened += +world.record.hasOpened;
      reached.workers += +(world.jobs.size > 1);
      world.settle();
      expect(world.record.endedAt).not.toBeNull();
      expect([...world.jobs.values()].filter(state => state !== 'ended')).toEqual([]);
    }),
    { seed: 1, numRuns: 150 }
  );
  expect(Math.min(...Object.values(reached))).toBeGreaterThan(5);
});
