/** Asks for GPUs in the form that a profile's `options` use, since a site may take only one. */
import type { Profile } from '../../model/profile';
import type { JobSize } from '../../model/scheduler';

const COUNT = /^(?<form>--gpus(?:-per-(?:node|task))?=|-G)(?:(?<type>[^:,]+):)?(?<count>\d+)$/;
const GRES =
  /^(?<form>--gres=(?:.*,)?(?:gres[:/])?gpu)(?::(?!\d+(?:,|$))(?<type>[^:,]+))?(?::(?<count>\d+))?(?<rest>,.*)?$/;
/** Slurm refuses these for a job with no GPU. */
const NEEDS_GPUS = /^--((mem|cpus)-per-gpu|gpu-bind|gpu-freq)=/;

const partsOf = (option: string) => (COUNT.exec(option) ?? GRES.exec(option))?.groups;

function rewritten(option: string, { gpus = 0, nodes }: JobSize, gpuType?: string): string[] {
  const { form, type, count = 1, rest = '' } = partsOf(option)!;
  const isTotal = /^(--gpus=|-G)$/.test(form);
  const wanted = gpuType ?? type;
  const isSame = wanted === type && gpus === Math.ceil(Number(count) / (isTotal ? nodes : 1));
  // One number cannot stand for several types.
  const isMixed = /gpu\b.*,.*gpu\b/.test(option);
  if (isSame || (isMixed && gpus)) {
    return [option];
  }
  if (!gpus) {
    const others = option
      .split(/^--gres=|,/)
      .filter(item => item && !/^(gres[:/])?gpu\b/.test(item));
    return form.startsWith('--gres') && others.length ? [`--gres=${others.join()}`] : [];
  }
  const amount = [wanted ?? [], gpus * (isTotal ? nodes : 1)].flat().join(':');
  return [form.startsWith('--gres') ? `${form}:${amount}${rest}` : form + amount];
}

/** The options, asking for the GPUs of this job and no others. With no number for those, they stay as written. */
export function withGpus(options: string[], { gpu_type }: Profile, size: JobSize): string[] {
  if (size.gpus === undefined) {
    return options;
  }
  if (options.some(partsOf) || !size.gpus) {
    return options
      .filter(option => size.gpus || !NEEDS_GPUS.test(option))
      .flatMap(option => (partsOf(option) ? rewritten(option, size, gpu_type) : option));
  }
  // Only the last --gres counts, so the GPUs join one that asks for something else.
  const gres = ['gpu', gpu_type ?? [], size.gpus].flat().join(':');
  const last = options.findLast(option => option.startsWith('--gres='));
  return last
    ? options.map(option => (option === last ? `${last},${gres}` : option))
    : [`--gres=${gres}`, ...options];
}
