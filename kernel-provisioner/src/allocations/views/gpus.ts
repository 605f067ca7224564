/** An allocation's GPUs, each under the worker that has it. */
import type { GpuView } from '../../../../protocol/views';
import { headKey, type AllocationRecord } from '../state/record';

/** The GPUs of each worker that has any, and those of the kernel's node that are left. */
export function viewGpus(
  record: AllocationRecord,
  gpusOf: (agent: string) => GpuView[]
): { ofWorkers: Map<string, GpuView[]>; ofKernel: GpuView[] } {
  const head = headKey(record);
  const ofWorkers = new Map<string, GpuView[]>();
  let ofKernel = gpusOf(head);
  for (const { id, agent, gpus, firstGpu = 0 } of record.workers) {
    const own =
      gpus && !record.workerFailures[id] ? gpusOf(agent).slice(firstGpu, firstGpu + gpus) : [];
    if (own.length) {
      ofWorkers.set(id, own);
      ofKernel = ofKernel.filter(
        gpu => agent !== head || !own.some(each => each.index === gpu.index)
      );
    }
  }
  return { ofWorkers, ofKernel };
}
