import { GpuReadings, IDLE_GPU_MS } from '../../allocations/runtime/gpu-readings';
import { Story, TAG } from './testing';

const AGENT = `${TAG}/0`;

function watch(seconds: number, useAt: (second: number) => number | undefined) {
  const { allocation } = new Story().running();
  allocation.agents[AGENT].facts!.gpus = 2;
  const readings = new GpuReadings();
  const gpu = { name: 'A100', memory: 1, totalMemory: 2 };
  for (let second = 0; second <= seconds; second += 10) {
    const use = useAt(second);
    if (use !== undefined) {
      readings.take(
        AGENT,
        [
          { ...gpu, index: 0, use: 0.5 },
          { ...gpu, index: 1, use }
        ],
        second * 1000
      );
    }
  }
  return readings.remark(allocation, seconds * 1000);
}

const IDLE = IDLE_GPU_MS / 1000;

test('a GPU that has not computed for five minutes is pointed out', () => {
  expect(watch(IDLE, () => 0)).toMatch(/^1 of 2 GPUs has been idle for 5 minutes/);
  expect(watch(IDLE - 10, () => 0)).toBeNull();
});

test('a GPU is not idle if it computed once, or was not watched all the time', () => {
  expect(watch(IDLE, second => Number(second === 100))).toBeNull();
  expect(watch(IDLE, second => (second > 100 && second < 200 ? undefined : 0))).toBeNull();
  expect(watch(2 * IDLE, second => (second > IDLE ? undefined : 0))).toBeNull();
});
