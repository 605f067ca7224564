/** The state function where each worker is a container. */
import type { JobStatus } from '../../model/scheduler';
import { Story, TAG } from './testing';

const WORKERS = `${TAG}-workers`;

function daskStory(count = 2): Story {
  const story = new Story({ scheduler: 'yarn', engine: 'dask', workers: { count } }).running();
  const jobIds = Array.from({ length: count }, (_, index) => `c${index}`);
  story.dispatch({
    type: 'submit-outcome',
    name: WORKERS,
    outcome: { type: 'submitted', jobIds, warning: '' }
  });
  return story;
}

test("workers are not placed in the kernel's container, and are not listed as jobs", () => {
  const { allocation, view } = daskStory();
  expect(allocation.submissions.map(({ size }) => [size.copies, size.memory])).toEqual([
    [1, 2048],
    [2, 2048]
  ]);
  expect([view.state, view.jobs, view.workersWanted]).toEqual(['running', [{ id: '7' }], 2]);
});

test("a worker's end is told, and its log stays on offer", () => {
  const story = daskStory();
  const container = { id: 'container_2', node: 'http://node' };
  const ending = { cause: 'preempted', message: 'YARN preempted it.' } as const;
  const jobs: JobStatus[] = [
    { id: 'c0', state: 'ended', ending, container },
    { id: 'c1', state: 'running' }
  ];
  story.dispatch({ type: 'jobs', name: WORKERS, jobs });
  expect(story.view).toMatchObject({
    state: 'running',
    message: expect.stringContaining(ending.message)
  });
  expect(story.view.workers.map(({ cause }) => cause)).toEqual(['preempted', null]);
  story.dispatch({ type: 'jobs', name: WORKERS, jobs: [{ id: 'c0', state: 'ended' }] });
  expect(story.view.logs).toContain('worker-1');
});

test('an application that is ACCEPTED again after a restart of YARN is still running', () => {
  const story = daskStory();
  story.dispatch({ type: 'query-failed', message: 'Connection refused' });
  story.job({ state: 'pending', wait: { code: 'Accepted', text: 'Waiting.', blocked: false } });
  expect(story.view).toMatchObject({ state: 'running', wait: null, cause: null });
});

test("Spark's executors are the workers, and no container is asked for", () => {
  const story = new Story({ scheduler: 'yarn', engine: 'spark' }).running();
  const executor = (id: number, removed: string | null) => ({
    id: `worker-${id}`,
    host: 'n',
    cores: 1,
    container: null,
    isLeaving: false,
    upAt: 0,
    goneAt: null,
    removed
  });
  const executors = [
    executor(1, null),
    executor(2, 'Executor killed by driver.'),
    executor(3, 'Container container_1 on host: n was preempted.'),
    executor(
      4,
      'Container killed by YARN for exceeding physical memory limits. 2 GB of 2 GB used.'
    ),
    executor(
      5,
      'Container from a bad node. Exit status: 1. Diagnostics: an idle thread was killed by driver'
    )
  ];
  story.ready('driver', {
    wanted: 3,
    isSelfScaling: true,
    conf: { 'spark.executor.memory': '10g' },
    executors
  });
  expect(story.allocation.submissions).toHaveLength(1);
  expect(story.view.workersWanted).toBe(3);
  expect(story.view.workers.map(({ cause, memory }) => [cause, memory])).toEqual(
    [null, 'released', 'preempted', 'out-of-memory', 'unknown'].map(cause => [cause, 11_264])
  );
});
