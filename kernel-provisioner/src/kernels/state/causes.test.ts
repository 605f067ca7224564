import { ANSWER_MS } from '../../allocations/state/endings';
import { TOGETHER_MS } from '../../allocations/state/worker-failures';
import { Story, TAG } from './testing';

const WORKERS = { count: 3, cores: 2, memory: 2048 };
const threeNodes = () => new Story({ engine: 'dask', nodes: 3, workers: WORKERS }).running();
const print = (story: Story, text: string) =>
  story.dispatch({ type: 'job-output', text: `${text}\n`, read: story.allocation.output.read + 1 });
const causes = ({ view }: Story) => view.workers.map(({ cause }) => cause);

describe('a kernel that dies', () => {
  const sized = () => new Story({ memory: 4096 }).running();

  test('for memory is told what to raise', () => {
    const story = sized();
    story.dispatch({ type: 'memory-kill', agent: `${TAG}/0` });
    story.exit('kernel', -9);
    expect(story.view).toMatchObject({
      cause: null,
      trouble: {
        cause: 'out-of-memory',
        subject: 'kernel',
        hint: expect.stringContaining('Raise "memory" above 4GiB')
      }
    });
    expect(story.process.death).toContain('ran out of memory');
  });

  test('of a bare SIGKILL is not said to have run out of memory', () => {
    const story = sized();
    story.exit('kernel', -9);
    expect(story.view.trouble).toMatchObject({
      cause: 'unknown',
      summary: 'The kernel was killed by signal 9 (SIGKILL).'
    });
  });
});

describe('a worker that goes', () => {
  test('is lost once the scheduler has had its time, and is corrected in place', () => {
    const story = threeNodes();
    story.dispatch({ type: 'agent-away', agent: `${TAG}/2` });
    story.wait(ANSWER_MS - 1);
    expect(story.view.trouble).toBeNull();
    story.wait(1);
    const { at } = story.view.trouble!;
    expect(causes(story)).toEqual([null, null, 'lost']);

    story.wait(2 * TOGETHER_MS);
    print(story, 'srun: error: Node failure on node2');
    expect(causes(story)).toEqual([null, null, 'node-failure']);
    expect(story.view).toMatchObject({
      state: 'running',
      trouble: { cause: 'node-failure', at, evidence: 'srun: error: Node failure on node2' }
    });
  });

  test('and comes back leaves no trouble behind', () => {
    const story = threeNodes();
    story.dispatch({ type: 'agent-away', agent: `${TAG}/2` });
    story.wait(ANSWER_MS);
    expect(story.view.trouble?.cause).toBe('lost');
    story.join(2);
    expect([story.view.trouble, causes(story)]).toEqual([null, [null, null, null]]);
  });

  test('again and again is one event, with a count', () => {
    const story = threeNodes();
    const tail =
      'distributed.nanny.memory - WARNING - Worker exceeded 95% memory budget. Restarting...';
    const moments = [1, 2, 3].map(() => {
      story.wait(1000);
      story.dispatch({ type: 'worker-restart', worker: 'worker-2', code: -15, tail });
      return story.view.trouble!.at;
    });
    expect(new Set(moments).size).toBe(1);
    expect(story.view.workers.at(-1)).toMatchObject({
      log: 'worker-2',
      cause: 'out-of-memory',
      times: 3,
      diagnosis: { hint: expect.stringContaining('Raise "workers.memory" above 2GiB') }
    });
  });
});

describe('a job that is told to stop', () => {
  function unanswered(): Story {
    const story = new Story({ walltime: 3600 }).running();
    story.dispatch({ type: 'agent-leaving', agent: `${TAG}/0` });
    story.wait(ANSWER_MS);
    expect(story.view.cause).toBe('lost');
    return story;
  }

  test("is lost until the scheduler's answer comes", () => {
    const story = unanswered();
    story.job({ state: 'ended', ending: { cause: 'time-limit', message: 'Time is up.' } });
    expect(story.view.trouble).toMatchObject({
      cause: 'time-limit',
      hint: expect.stringContaining('Raise "walltime" above 1 h')
    });
  });

  test("does not take Tether's own cancelling for the answer", () => {
    const story = unanswered();
    story.wait(ANSWER_MS);
    expect(story.history).toContainEqual(expect.objectContaining({ type: 'cancel' }));
    story.job({ state: 'ended', ending: { cause: 'cancelled', message: 'Cancelled.' } });
    expect(story.view.cause).toBe('lost');
  });
});

test("where a job's output cannot be read, its exit status names the cause", () => {
  const story = new Story().submitted();
  story.job({ state: 'ended', exit: { status: 81, words: 'FAILED (exit status 81)' } });
  expect(story.view.trouble).toMatchObject({
    cause: 'module-not-found',
    evidence: 'FAILED (exit status 81)'
  });
});
