/** The GPUs that a queue has, in words, and whether a request fits them. */
import type { Queue } from '../../../protocol/launch-views';

/** The most that a node has of each type, as the key `gpus` takes them. */
export function gpuChoices({ gpus = {} }: Queue): string[] {
  return Object.entries(gpus).map(([type, count]) => (type ? `${type}:${count}` : String(count)));
}

/** Why no node of the queue has such GPUs, if the scheduler has said what it has. */
export function checkGpus(queue: Queue, count = 0, type?: string): string | undefined {
  if (!count || !queue.gpus) {
    return undefined;
  }
  const most = type ? (queue.gpus[type] ?? 0) : Math.max(0, ...Object.values(queue.gpus));
  const choices = gpuChoices(queue).join(' or ');
  return count <= most
    ? undefined
    : choices
      ? `A node of the queue ${queue.name} has at most these GPUs: ${choices}.`
      : `The queue ${queue.name} has no GPUs.`;
}
