/** Several kernels and terminals in one allocation. */
import { Story, TAG } from './testing';

function pair(): Story {
  const story = new Story({ engine: 'dask' }).running();
  expect(story.add('second')).toEqual(['start kernel']);
  story.ready('kernel-2');
  return story;
}

const isReady = (story: Story, id: string) => story.recordsOf(id).kernel.isReady;

test('the job ends with its last kernel, whichever that is', () => {
  const story = pair();
  expect(story.dispatch({ type: 'stop', kernel: 'k' })).toEqual(['close k']);
  expect(story.view.state).toBe('stopping');
  story.dispatch({ type: 'closed', kernel: 'k' });
  expect([story.view.state, isReady(story, 'second'), story.allocation.ending]).toEqual([
    'ended',
    true,
    null
  ]);
  expect(story.dispatch({ type: 'stop', kernel: 'second' })).toContain(`dismiss ${TAG}/0`);
});

test('a terminal keeps the job after its last kernel', () => {
  const story = new Story().running();
  story.dispatch({ type: 'terminals', count: 1 });
  expect(story.dispatch({ type: 'stop' })).toEqual(['close k']);
  story.dispatch({ type: 'closed' });
  expect(story.allocation.ending).toBeNull();
  expect(story.dispatch({ type: 'terminals', count: 0 })).toContain(`dismiss ${TAG}/0`);
});

test("a restart leaves the other kernel's engine alone, and replaces one that it has to itself", () => {
  const story = pair();
  story.exit('kernel-2', 0);
  expect(story.dispatch({ type: 'launch', kernel: 'second' })).toEqual(['start kernel']);
  story.ready('kernel-2');
  story.dispatch({ type: 'stop', kernel: 'k' });
  story.exit('kernel-2', 0);
  expect(story.dispatch({ type: 'launch', kernel: 'second' })).toContain('start scheduler');
});

test('a further kernel that cannot start ends alone', () => {
  const story = new Story().running();
  story.add('second');
  expect(story.exit('kernel-2', 1)).toEqual(['close second']);
  expect([isReady(story, 'k'), story.allocation.ending]).toEqual([true, null]);
});

test('an agent with a new session is told again to close a kernel', () => {
  const story = pair();
  story.dispatch({ type: 'stop', kernel: 'second' });
  expect(story.join()).toEqual(['close second']);
});

test("one kernel's work does not keep another that no one holds", () => {
  const story = pair();
  story.dispatch({ type: 'holder', holder: null });
  story.wait(1000, true);
  expect(story.wait(2 * 3600_000, true)).toEqual(['close second']);
});
