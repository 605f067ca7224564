import { applyPatch } from 'fast-json-patch';
import type { Overview, Screen, ScreenUpdate } from '../../../protocol/views';
import { Screens } from './screens';

function overview(count: number, cpuOf: (n: number) => number = () => 0): Overview {
  const workers = Array.from({ length: count }, (_, n) => ({
    id: `worker-${n}`,
    log: `worker-${n}`,
    askedAt: 0,
    upAt: 1,
    goneAt: null,
    state: n === 501 ? 'ended' : 'running',
    diagnosis: n === 501 ? { cause: 'preempted' } : null,
    usage: { cpu: cpuOf(n), memory: 1 }
  }));
  return { now: 1, kernels: [{ id: 'k', jobs: workers, workers }] } as unknown as Overview;
}

const RANGE = { kernel: 'k', from: 40, count: 5 };
const wholeOf = (update: ScreenUpdate) => (update as { whole: Screen }).whole;
let screens: Screens;
beforeEach(() => (screens = new Screens(() => ({}))));

test('a page gets the rows that it shows, and a timeline that keeps each loss', () => {
  const { kernels, roster } = wholeOf(screens.update(overview(1000), '', RANGE));
  expect(kernels).toMatchObject([{ workersRunning: 999, jobs: [{}] }]);
  expect([roster!.count, Object.keys(roster!.rows).join()]).toEqual([1000, '40,41,42,43,44']);
  expect(roster!.lanes).toHaveLength(72);
  expect(roster!.lanes.filter(({ cause }) => cause)).toMatchObject([{ id: 'worker-501' }]);
  expect(wholeOf(screens.update(overview(1000), '', undefined)).roster).toBeNull();
});

test('it is then sent what has changed on screen, and nothing else', () => {
  const first = screens.update(overview(1000), '', RANGE);
  const next = overview(1000, n => +(n === 42 || n > 100));
  const { patch } = screens.update(next, first.revision, RANGE) as { patch: [] };
  expect(patch).toEqual([{ op: 'replace', path: '/roster/rows/42/usage/cpu', value: 1 }]);
  expect(applyPatch(wholeOf(first), patch).newDocument).toEqual(
    wholeOf(screens.update(next, 'unknown to this service', RANGE))
  );
});
