import type { KernelSpec } from '@jupyterlab/services';

const PREFIX = 'tether-';

/** Whether a kernelspec's name is that of a profile, which may be gone. */
export function isTethers(name: string | null | undefined): name is string {
  return name?.startsWith(PREFIX) ?? false;
}

export const profileOf = (name: string): string => name.slice(PREFIX.length);

export const specNameOf = (profile: string): string => PREFIX + profile;

export function isOnThisHost({ metadata }: KernelSpec.ISpecModel): boolean {
  const { scheduler, ssh } = (metadata?.tether ?? {}) as { scheduler?: string; ssh?: string };
  return scheduler === 'local' && !ssh;
}
