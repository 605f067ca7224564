import fc from 'fast-check';
import { profileWith } from '../kernels/state/testing';
import type { Profile } from '../model/profile';
import { engines } from '../plugins';
import { layOut } from './layout';
import { footprintOf, mainJobSize } from './request';

function layout(settings: Partial<Profile>, nodes: number, cores: number, memory: number) {
  const placed = layOut(profileWith(settings), Array(nodes).fill({ cores, memory }));
  return placed.map(worker => [worker.node, worker.cores, worker.memory]);
}

test('a count is spread over the nodes, and the rest get jobs of their own', () => {
  const workers = { count: 4, cores: 2, memory: 2048 };
  expect(layout({ engine: 'spark', workers }, 3, 4, 5120).map(([node]) => node)).toEqual([
    0,
    1,
    2,
    null
  ]);
});

test('by default Dask fills each node', () => {
  expect(layout({ engine: 'dask' }, 2, 8, 20_480)).toEqual([
    [0, 3, 9216],
    [0, 4, 9216],
    [1, 4, 10_176],
    [1, 4, 10_176]
  ]);
});

test('on one core, the kernel shares it', () => {
  expect(layout({ engine: 'dask' }, 1, 1, 2048)).toEqual([[0, 1, 1024]]);
});

test("Spark's own size settings are honoured", () => {
  const conf = {
    'spark.executor.memory': '3g',
    'spark.executor.cores': '2',
    'spark.driver.memory': '4G'
  };
  expect(layout({ engine: 'spark', spark: { conf } }, 2, 4, 8192)).toEqual([
    [1, 2, 3072],
    [1, 2, 3072]
  ]);
});

test('a job is asked to be large enough for the kernel and one worker', () => {
  const size = mainJobSize(profileWith({ engine: 'spark', workers: { cores: 2, memory: 2048 } }));
  expect(size).toMatchObject({ cores: 3, memory: undefined, leastMemory: 2176 + 2048 + 384 + 256 });
});

const allocation = fc.record({
  engine: fc.constantFrom('dask' as const, 'spark' as const),
  nodes: fc.integer({ min: 1, max: 5 }),
  cores: fc.integer({ min: 4, max: 64 }),
  memory: fc.integer({ min: 8192, max: 512 * 1024 })
});

test('no node is given more than it has', () => {
  const workers = fc.record(
    {
      count: fc.nat(40),
      cores: fc.integer({ min: 1, max: 8 }),
      memory: fc.integer({ min: 512, max: 9000 })
    },
    { requiredKeys: [] }
  );
  fc.assert(
    fc.property(allocation, workers, ({ engine, nodes, cores, memory }, workers) => {
      const profile = profileWith({ engine, workers });
      const placed = layOut(profile, Array(nodes).fill({ cores, memory }));
      expect(placed).toHaveLength(workers.count ?? placed.length);
      for (let node = 0; node < nodes; node++) {
        const own = placed.filter(worker => worker.node === node);
        const kept = node === 0 ? engines[engine].headMemory(profile) : 0;
        expect(own.reduce((sum, w) => sum + footprintOf(profile, w), kept)).toBeLessThanOrEqual(
          memory
        );
        expect(own.reduce((sum, w) => sum + w.cores, 0)).toBeLessThanOrEqual(cores);
      }
    }),
    { seed: 1 }
  );
});

test('with no sizes given, workers are on every node and take every free core and most memory', () => {
  fc.assert(
    fc.property(allocation, ({ engine, nodes, cores, memory }) => {
      const profile = profileWith({ engine });
      const placed = layOut(profile, Array(nodes).fill({ cores, memory }));
      // Spark has one heap size for all, which cannot fit both kinds of node exactly.
      const share = engine === 'spark' ? 0.8 : 0.95;
      const free = nodes * memory - Math.max(engines[engine].headMemory(profile), memory / 10);
      expect(new Set(placed.map(({ node }) => node)).size).toBe(nodes);
      expect(placed.reduce((sum, w) => sum + w.cores, 0)).toBe(nodes * cores - 1);
      expect(placed.reduce((sum, w) => sum + footprintOf(profile, w), 0)).toBeGreaterThan(
        share * free
      );
    }),
    { seed: 1 }
  );
});

test('no two workers have the same GPU, and none has one that the node lacks', () => {
  const some = (max: number) => fc.option(fc.integer({ min: 1, max }), { nil: undefined });
  fc.assert(
    fc.property(
      fc.constantFrom('dask', 'spark'),
      fc.integer({ min: 1, max: 3 }),
      fc.integer({ min: 1, max: 8 }),
      fc.record({ count: some(12), gpus: some(4), cores: some(4) }),
      (engine, nodes, gpus, workers) => {
        const profile = profileWith({ engine, nodes, gpus, workers });
        const placed = layOut(profile, Array(nodes).fill({ cores: 16, memory: 65_536, gpus }));
        const taken = placed
          .filter(({ node }) => node !== null)
          .flatMap(({ node, firstGpu, gpus: own }) =>
            Array.from({ length: own ?? 0 }, (_, index) => [node, firstGpu! + index])
          );
        const isShared = !workers.gpus && (workers.count ?? 0) > nodes * gpus;
        expect(placed.filter(worker => !worker.gpus && !isShared)).toEqual([]);
        expect(new Set(taken.map(String)).size).toBe(taken.length);
        expect(taken.filter(([, index]) => !(index! < gpus))).toEqual([]);
        if (!workers.count && !workers.gpus && !workers.cores) {
          expect(placed).toHaveLength(nodes * gpus);
        }
      }
    ),
    { seed: 1 }
  );
});

test('more workers than GPUs share them, and book no further job, if they all fit', () => {
  const profile = profileWith({ engine: 'dask', gpus: 1, workers: { count: 4 } });
  const placed = layOut(profile, [{ cores: 16, memory: 64_000, gpus: 1 }]);
  expect(placed.map(({ node, gpus }) => [node, gpus])).toEqual(Array(4).fill([0, undefined]));
});

test("the kernel's core leaves no GPU without a worker", () => {
  const profile = profileWith({ engine: 'dask', gpus: 4, workers: { cores: 4 } });
  const placed = layOut(profile, [{ cores: 16, memory: 64_000, gpus: 4 }]);
  expect(placed.map(({ firstGpu }) => firstGpu)).toEqual([0, 1, 2, 3]);
});
