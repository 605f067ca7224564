/** Relates a kernelspec to the profile that it was written for. */
import type { KernelSpec } from '@jupyterlab/services';
import { LOCAL_SCHEDULER } from '../../protocol/names';

const PREFIX = 'tether-';

/** Whether a kernelspec's name is that of a profile, which may be gone. */
export function isTethers(name: string | null | undefined): name is string {
  return name?.startsWith(PREFIX) ?? false;
}

/** The name of the profile behind a kernelspec of Tether's. */
export const profileOf = (name: string): string => name.slice(PREFIX.length);

/** The name of a profile's kernelspec. */
export const specNameOf = (profile: string): string => PREFIX + profile;

/** Whether this kernelspec's kernels run on Jupyter's own host, and so cost no job. */
export function isOnThisHost({ metadata }: KernelSpec.ISpecModel): boolean {
  const { scheduler, ssh } = (metadata?.tether ?? {}) as { scheduler?: string; ssh?: string };
  return scheduler === LOCAL_SCHEDULER && !ssh;
}
