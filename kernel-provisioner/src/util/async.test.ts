import { CoalescedTask, KeyedQueue } from './async';

test('work for one key runs in order, also after a failure, and holds up no other key', async () => {
  const queue = new KeyedQueue();
  const done: string[] = [];
  let fail = (_: Error): void => void _;
  const first = queue.run('a', () => new Promise((_, reject) => (fail = reject)));
  const second = queue.run('a', async () => done.push('a'));
  await queue.run('b', async () => done.push('b'));
  fail(new Error('full'));
  await expect(first).rejects.toThrow('full');
  await second;
  expect(done).toEqual(['b', 'a']);
});

test('all who ask during a run share one later run', async () => {
  let [state, finish] = [1, (): void => undefined];
  const started: number[] = [];
  const task = new CoalescedTask(async () => {
    const seen = state;
    if (started.push(seen) === 1) {
      await new Promise<void>(resolve => (finish = resolve));
    }
    return seen;
  });
  const results = [task.run(), ...[2, 3].map(next => ((state = next), task.run()))];
  expect([started, task.isIdle]).toEqual([[1], false]);
  finish();
  expect(await Promise.all(results)).toEqual([1, 3, 3]);
  expect([started, task.isIdle]).toEqual([[1, 3], true]);
});
