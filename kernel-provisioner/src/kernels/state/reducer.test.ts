import {
  ABSENT_MS,
  IMPOSSIBLE_MS,
  NEW_JOB_MS,
  TURNED_IMPOSSIBLE_MS
} from '../../allocations/state/job-evidence';
import { CANCEL_RETRY_MS, CLOSING_MS, DISMISS_MS } from '../../allocations/state/jobs';
import { PEERS_MS } from '../../allocations/state/workers';
import { holdOf, RETURN_MS } from './detached';
import { START_MS, WORKERS_MS } from './process';
import { HOLDER, Story, TAG } from './testing';

const HEAD = `${TAG}/0`;
const DAY = 24 * 3600 * 1000;
const DASK = { engine: 'dask', nodes: 2 } as const;
const DASK_BEGINS = ['start scheduler', 'prepare worker-1', 'prepare worker-2', 'prepare kernel'];

describe('submission', () => {
  test('the intent is in the record that names the submit', () => {
    const story = new Story();
    expect(story.dispatch({ type: 'launch' })).toEqual([`submit ${TAG}`]);
    expect(story.allocation.submissions).toMatchObject([{ name: TAG, phase: 'intended' }]);
  });

  test('time in the queue counts against nothing', () => {
    const story = new Story().submitted();
    story.job({
      state: 'pending',
      wait: { code: 'Priority', text: 'Others first.', blocked: false }
    });
    expect(story.wait(7 * DAY)).toEqual([]);
    expect(story.view).toMatchObject({ state: 'queued', wait: { text: 'Others first.' } });
  });

  test('one that got no answer is found by its name', () => {
    const story = new Story();
    story.dispatch({ type: 'launch' });
    story.dispatch({
      type: 'submit-outcome',
      name: TAG,
      outcome: { type: 'unsure', message: 'timed out' }
    });
    story.now += ABSENT_MS - 1;
    story.dispatch({ type: 'jobs', name: TAG, jobs: [] });
    story.job({ state: 'running' });
    expect(story.view).toMatchObject({ state: 'starting', jobs: [{ id: '7' }] });
  });

  test('a crash before the answer is not a reason to submit again', () => {
    const story = new Story();
    story.dispatch({ type: 'launch' });
    expect(story.dispatch({ type: 'loaded', owner: 'login' })).toEqual([]);
    story.dispatch({ type: 'jobs', name: TAG, jobs: [] });
    story.now += ABSENT_MS;
    story.dispatch({ type: 'jobs', name: TAG, jobs: [] });
    expect(story.view).toMatchObject({ state: 'ended', cause: 'scheduler-unreachable' });
  });

  test('a job that the list does not show is given time, and never cancelled', () => {
    const story = new Story().submitted();
    const absent = () => story.dispatch({ type: 'jobs', name: TAG, jobs: [] });
    expect([absent(), story.view.state]).toEqual([[], 'queued']);
    story.now += ABSENT_MS;
    expect([absent(), story.view.cause]).toEqual([[], 'lost']);
  });

  test('an absence counts only while every answer has it', () => {
    const story = new Story().submitted();
    const breaks = [
      () => story.job({ state: 'pending' }),
      () => story.dispatch({ type: 'query-failed', message: 'down' }),
      () => story.dispatch({ type: 'woke' })
    ];
    story.job({ state: 'pending' });
    for (const between of breaks) {
      story.dispatch({ type: 'jobs', name: TAG, jobs: [] });
      story.now += DAY;
      between();
      story.dispatch({ type: 'jobs', name: TAG, jobs: [] });
      expect(story.view.state).toBe('queued');
    }
  });

  test('a list that is cut short ends no worker', () => {
    const story = new Story({ engine: 'dask', workers: { count: 3, cores: 3 } }).running();
    const [name, jobIds] = [`${TAG}-workers`, ['8_0', '8_1']];
    story.dispatch({
      type: 'submit-outcome',
      name,
      outcome: { type: 'submitted', jobIds, warning: '' }
    });
    story.dispatch({ type: 'jobs', name, jobs: [{ id: '8_0', state: 'pending' }] });
    expect(story.view.workers.map(({ state }) => state)).toEqual(['running', 'pending', 'pending']);
  });

  test.each([
    [true, IMPOSSIBLE_MS],
    [false, TURNED_IMPOSSIBLE_MS]
  ])(
    'a job that cannot start (unexamined before: %s) is cancelled after %d ms',
    (isUnexamined, time) => {
      const story = new Story().submitted();
      const waits = (blocked: boolean) =>
        story.job({ state: 'pending', isUnexamined, wait: { code: 'c', text: 'Why.', blocked } });
      waits(true);
      story.now += time - 1;
      waits(false);
      waits(true);
      story.now += time - 1;
      expect(waits(true)).toEqual([]);
      story.now += 1;
      expect(waits(true)).toEqual([`cancel ${TAG}`]);
    }
  );

  test("a new job's first reason does not make it one that was possible", () => {
    const story = new Story().submitted();
    const waits = (blocked: boolean) =>
      story.job({ state: 'pending', wait: { code: 'c', text: 'Why.', blocked } });
    waits(false);
    story.now += NEW_JOB_MS - 1;
    waits(true);
    story.now += IMPOSSIBLE_MS;
    expect(waits(true)).toEqual([`cancel ${TAG}`]);
  });

  test('a job whose agent is linked lives, whatever the list shows', () => {
    const story = new Story().running();
    story.job({ state: 'running' });
    story.dispatch({ type: 'jobs', name: TAG, jobs: [] });
    expect(story.view.state).toBe('running');
  });

  test('a stop during the submission cancels the job that comes of it', () => {
    const story = new Story();
    story.dispatch({ type: 'launch' });
    expect(story.dispatch({ type: 'stop' })).toEqual([]);
    const outcome = { type: 'submitted' as const, jobIds: ['7'], warning: '' };
    expect(story.dispatch({ type: 'submit-outcome', name: TAG, outcome })).toEqual([
      `cancel ${TAG}`
    ]);
  });
});

describe('start', () => {
  test('services, then workers and the kernel; the first cell waits for the workers', () => {
    const story = new Story(DASK).submitted();
    expect(story.join(0)).toEqual([]);
    expect(story.join(1)).toEqual(DASK_BEGINS);
    expect(story.ready('scheduler')).toEqual(['start worker-1', 'start worker-2', 'start kernel']);
    story.ready('kernel');
    story.ready('worker-1');
    expect(story.process.ready).toBe(false);
    story.ready('worker-2');
    expect(story.view.state).toBe('running');
  });

  test('a node that never joins holds the kernel up only for a while', () => {
    const story = new Story(DASK).submitted();
    story.join(0);
    expect(story.wait(PEERS_MS)).toEqual(DASK_BEGINS);
    ['scheduler', 'kernel', 'worker-1'].forEach(name => story.ready(name));
    expect(story.view).toMatchObject({
      state: 'running',
      message: expect.stringContaining('worker-2: Its node has not joined'),
      workers: [{ state: 'running' }, { state: 'ended', cause: 'lost' }]
    });
    expect(story.join(1)).toEqual(['start worker-2']);
  });

  test('nor does a worker that never comes up', () => {
    const story = new Story({ engine: 'dask' }).submitted();
    story.join();
    ['scheduler', 'kernel'].forEach(name => story.ready(name));
    story.wait(WORKERS_MS);
    expect(story.view).toMatchObject({ state: 'running', workers: [{ state: 'pending' }] });
  });

  test('a job that never gives a kernel is released', () => {
    const story = new Story().submitted();
    story.job({ state: 'running' });
    expect(story.wait(START_MS)).toEqual([`cancel ${TAG}`]);
  });

  test('time asleep, or with ssh down, does not count against a start', () => {
    const story = new Story({ ssh: 'cluster' }).submitted();
    story.job({ state: 'running' });
    for (const event of [{ type: 'woke' }, { type: 'query-failed', message: 'down' }] as const) {
      story.now += DAY;
      expect([story.dispatch(event), story.wait(START_MS - 1)]).toEqual([[], []]);
    }
    expect(story.wait(1)).toEqual([`cancel ${TAG}`]);
  });

  test('a job that no list has shown is waited for, unless its output says why it ended', () => {
    const story = new Story().submitted();
    story.dispatch({ type: 'jobs', name: TAG, jobs: [] });
    expect(story.view.state).toBe('queued');
    story.dispatch({ type: 'job-output', text: 'tether: [env-not-found] No Python.\n', read: 35 });
    story.dispatch({ type: 'jobs', name: TAG, jobs: [] });
    expect(story.view).toMatchObject({ state: 'ended', cause: 'env-not-found' });
  });

  test('a service that fails ends the kernel with its own words', () => {
    const story = new Story({ engine: 'spark' }).submitted();
    story.join();
    story.exit('master', 1, 'noise\ntether: [java] No Java.\n');
    expect(story.view).toMatchObject({
      state: 'stopping',
      cause: 'java',
      trouble: { summary: 'No Java.' }
    });
  });
});

describe('a running kernel', () => {
  test('a restart with Spark starts the kernel and nothing else', () => {
    const story = new Story({ engine: 'spark' }).running();
    story.exit('kernel', 0);
    expect(story.process.exit).toBe(0);
    expect(story.dispatch({ type: 'launch' })).toEqual(['start kernel']);
    expect(story.process.exit).toBeNull();
  });

  test('a restart with Dask starts its processes anew, and the next cell waits for them', () => {
    const story = new Story(DASK).running();
    story.exit('kernel', 0);
    const ends = ['worker-2', 'worker-1', 'scheduler'].map(name => `signal ${name} SIGKILL`);
    expect(story.dispatch({ type: 'launch' })).toEqual([...ends, ...DASK_BEGINS]);
    ['scheduler', 'kernel', 'worker-1'].forEach(name => story.ready(name));
    expect(story.process.ready).toBe(false);
    story.ready('worker-2');
    expect([story.process.ready, story.view.trouble]).toEqual([true, null]);
  });

  test("an earlier process's exit is not the new one's", () => {
    const story = new Story().running();
    const { run } = story.kernel.process!;
    story.dispatch({ type: 'signal', signal: 'SIGKILL' });
    story.dispatch({ type: 'launch' });
    story.dispatch({
      type: 'process',
      agent: HEAD,
      name: 'kernel',
      run,
      report: {},
      exit: { code: -9, tail: '' }
    });
    expect(story.process).toMatchObject({ exit: null, ending: null });
  });

  test('outlives its engine, which a restart starts again', () => {
    const story = new Story(DASK).running();
    story.exit('scheduler', -9);
    expect(story.view).toMatchObject({
      state: 'running',
      message: expect.stringContaining('Restart')
    });
    expect(story.dispatch({ type: 'launch' }).slice(2)).toEqual(DASK_BEGINS);
  });

  test('outlives its link, and a scheduler that does not answer', () => {
    const story = new Story().running();
    story.dispatch({ type: 'agent-away', agent: HEAD });
    story.dispatch({ type: 'query-failed', message: 'down' });
    expect(story.wait(DAY)).toEqual([]);
    expect(story.process).toMatchObject({ state: 'reconnecting', exit: null, ending: null });
    expect(story.join()).toEqual([]);
    expect(story.view.state).toBe('running');
  });

  test('is not interrupted before it is ready', () => {
    const story = new Story().submitted();
    story.join();
    expect(story.dispatch({ type: 'signal', signal: 'SIGINT' })).toEqual([]);
    story.ready('kernel');
    expect(story.dispatch({ type: 'signal', signal: 'SIGINT' })).toEqual(['signal kernel SIGINT']);
  });
});

describe('the end', () => {
  test('agents leave first, and a cancel is tried until the job is gone', () => {
    const story = new Story().running();
    expect(story.dispatch({ type: 'stop' })).toEqual([`dismiss ${HEAD}`]);
    expect(story.wait(DISMISS_MS)).toEqual([`cancel ${TAG}`]);
    expect(story.wait(CANCEL_RETRY_MS)).toEqual([`cancel ${TAG}`]);
    expect(story.view.state).toBe('stopping');
    story.job({ state: 'ended', ending: { cause: 'cancelled', message: '' } });
    expect(story.view).toMatchObject({ state: 'ended', cause: 'released' });
  });

  test('a job that is closing is neither cancelled again nor waited for without end', () => {
    const story = new Story().submitted();
    story.dispatch({ type: 'stop' });
    story.job({ state: 'running', closing: true });
    expect(story.wait(CLOSING_MS)).toEqual([]);
    story.job({ state: 'running', closing: true });
    expect(story.view.state).toBe('ended');
  });

  test('a job that merely exits is explained by its output', () => {
    const story = new Story().submitted();
    story.dispatch({
      type: 'job-output',
      text: 'tether: [env-not-found] No such venv.\n',
      read: 38
    });
    story.job({ state: 'ended' });
    expect(story.view).toMatchObject({
      cause: 'env-not-found',
      trouble: { summary: 'No such venv.' }
    });
  });

  test("the workers' jobs go with the kernel's", () => {
    const story = new Story({ engine: 'dask', workers: { count: 3, cores: 3 } }).running();
    const outcome = { type: 'submitted' as const, jobIds: ['8_0', '8_1'], warning: '' };
    story.dispatch({ type: 'submit-outcome', name: `${TAG}-workers`, outcome });
    story.dispatch({ type: 'agent-away', agent: HEAD });
    expect(story.job({ state: 'ended' })).toContain(`cancel ${TAG}-workers`);
    expect(story.view.state).toBe('stopping');
  });
});

describe('a kernel that no one holds', () => {
  const HOUR = 3600_000;
  function detached(story: Story): Story {
    story.dispatch({ type: 'holder', holder: null });
    story.wait(0);
    return story;
  }

  test.each([
    [{}, 'server', HOUR],
    [{}, 'script', 60_000],
    [{ scheduler: 'local' }, 'server', 60_000],
    [{ detached_timeout: 7200 }, 'script', 2 * HOUR]
  ] as const)('with %j, from a %s, is released after %d ms', (settings, client, timeout) => {
    const story = new Story(settings).running();
    story.kernel.client = client;
    expect(story.wait(DAY)).toEqual([]);
    expect([detached(story).wait(timeout - 1), story.wait(1)]).toEqual([[], [`dismiss ${HEAD}`]]);
    expect(story.view).toMatchObject({ cause: 'released', stoppedByUser: false });
  });

  test("keeps its place in the queue, unless it was a script's", () => {
    const story = detached(new Story().submitted());
    expect(story.wait(DAY)).toEqual([]);
    story.kernel.client = 'script';
    expect([story.wait(0), story.wait(HOUR)]).toEqual([[], [`cancel ${TAG}`]]);
  });

  test('has no place to keep if it was never launched', () => {
    const story = detached(new Story());
    story.wait(0);
    story.wait(HOUR);
    expect(story.view).toMatchObject({ state: 'ended', cause: 'released' });
  });

  test('is kept by work that is no cell', () => {
    const story = detached(new Story().running());
    story.now += DAY;
    expect(story.dispatch({ type: 'tick', busy: false, active: ['kernel'] })).toEqual([]);
  });

  test.each([
    [{ walltime: 7200 }, { seconds: 7200 }],
    [{}, { seconds: 24 * 3600 }],
    [{ walltime: 7200, detached_timeout: 60 }, null],
    [{ scheduler: 'local' }, { pid: HOLDER.pid }]
  ] as const)('with %j, an agent that loses a held kernel goes by %j', (settings, hold) => {
    const story = new Story(settings).running();
    expect([holdOf(story.records), holdOf(detached(story).records)]).toEqual([hold, null]);
  });

  test('is kept while it is busy, while that is not known, and once it is held again', () => {
    const story = detached(new Story().running());
    expect([story.wait(1, true), story.wait(DAY, true)]).toEqual([[], []]);
    story.dispatch({ type: 'agent-away', agent: HEAD });
    expect([story.wait(DAY), story.wait(DAY), story.join(), story.wait(1)].flat()).toEqual([]);
    story.dispatch({ type: 'holder', holder: HOLDER });
    expect(story.wait(DAY)).toEqual([]);
  });

  test('is not released under the Jupyter that has just come back for it', () => {
    const story = detached(new Story().running());
    story.now += DAY;
    story.dispatch({ type: 'loaded', owner: 'login' });
    story.join();
    expect([story.wait(RETURN_MS - 1), story.wait(1)]).toEqual([[], [`dismiss ${HEAD}`]]);
  });
});

test('a suspension does not count against the time to start', () => {
  const story = new Story().submitted();
  story.job({ state: 'running', suspended: true });
  story.now += DAY;
  expect([story.job({ state: 'running' }), story.wait(START_MS - 1)]).toEqual([[], []]);
});

test('a restart that the last service could not save is taken as the agent reports it', () => {
  const story = new Story({ engine: 'dask' }).running();
  const stale = story.group;
  story.exit('kernel', 0);
  story.dispatch({ type: 'launch' });
  ['scheduler', 'worker-1', 'kernel'].forEach(name => story.ready(name));
  const real = story.processes;

  story.group = stale;
  story.dispatch({ type: 'loaded', owner: 'login' });
  const actions = story.join();
  for (const [name, { agent, run, report }] of Object.entries(real)) {
    actions.push(...story.dispatch({ type: 'process', agent, name, run, report, exit: null }));
  }
  expect([actions, story.processes, story.process.ready]).toEqual([[], real, true]);
});
