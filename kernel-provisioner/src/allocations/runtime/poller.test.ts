import type { Host } from '../../model/host';
import { Poller } from './poller';

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

function watch(query: jest.Mock, ...names: string[]) {
  const onFault = jest.fn();
  const poller = new Poller({ query }, {} as Host, onFault);
  const dispatch = jest.fn();
  names.forEach(name =>
    poller.polled.add({ handles: () => [{ name, ids: [], folder: '' }], dispatch })
  );
  poller.pollSoon();
  return { poller, dispatch, onFault };
}

test('one query serves all kernels, less and less often until there is news', async () => {
  const query = jest.fn().mockResolvedValue(new Map());
  const { poller } = watch(query, 'a', 'b');
  await jest.advanceTimersByTimeAsync(120_000);
  expect(query.mock.calls[0][1]).toHaveLength(2);
  query.mockClear();
  await jest.advanceTimersByTimeAsync(100_000);
  expect(query).toHaveBeenCalledTimes(5);
  [1, 2, 3].forEach(() => poller.pollSoon());
  await jest.advanceTimersByTimeAsync(500);
  expect(query).toHaveBeenCalledTimes(6);
});

test('a failed query is not an empty list', async () => {
  const { dispatch } = watch(jest.fn().mockRejectedValue(new Error('down')), 'a');
  await jest.advanceTimersByTimeAsync(1);
  expect(dispatch.mock.calls).toEqual([[{ type: 'query-failed', message: 'down' }]]);
});

test('a fault costs neither the other kernels their answer, nor the next round', async () => {
  const answer = new Map(['a', 'b'].map(name => [name, []]));
  const { dispatch, onFault } = watch(jest.fn().mockResolvedValue(answer), 'a', 'b');
  dispatch.mockImplementationOnce(() => JSON.parse('{'));
  await jest.advanceTimersByTimeAsync(1000);
  expect(dispatch.mock.calls.map(([{ name }]) => name)).toEqual(['a', 'b', 'a', 'b']);
  expect(onFault).toHaveBeenCalledTimes(1);
});
