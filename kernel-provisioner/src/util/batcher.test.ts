import { Batcher } from './batcher';

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

test('what is urgent goes at once, behind what has waited', () => {
  const handle = jest.fn();
  const inbox = new Batcher<number>(handle);
  [1, 2].forEach(item => inbox.add(item));
  inbox.flush(3);
  jest.runAllTimers();
  expect(handle.mock.calls).toEqual([[[1, 2, 3]]]);
});

test('the dearer a step is, the more is gathered for it', () => {
  const batches: number[][] = [];
  const inbox = new Batcher<number>(items => {
    batches.push(items);
    jest.advanceTimersByTime(20);
  });
  for (let item = 0; item < 1000; item++) {
    inbox.add(item);
    jest.advanceTimersByTime(1);
  }
  jest.runAllTimers();
  expect(batches.flat()).toEqual([...Array(1000).keys()]);
  expect(batches.length).toBeLessThan(10);
});
