/** A file has the type and the number of GPUs in one key. A profile keeps them apart, so that `gpus` is a number. */
import type { Profile } from '../model/profile';

interface Written {
  gpus?: number | string;
}

type Apart = Pick<Profile, 'gpus' | 'gpu_type'>;

/** A profile, or its `workers`, with the type in a key of its own. */
export function splitGpus<Section extends Written>(
  section: Section
): Omit<Section, 'gpus'> & Apart {
  const { gpus, ...rest } = section;
  if (typeof gpus !== 'string') {
    return gpus === undefined ? rest : { ...rest, gpus };
  }
  const [type, count] = gpus.split(':');
  return { ...rest, gpus: Number(count), gpu_type: type };
}

/** The value of `gpus` as a file has it. */
export function writtenGpus({ gpus, gpu_type }: Apart = {}): Written['gpus'] {
  return gpu_type ? `${gpu_type}:${gpus}` : gpus;
}
