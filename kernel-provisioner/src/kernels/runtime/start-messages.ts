/** The messages that tell an agent to start a kernel's process. */
import type { KernelSettings, ServiceMessage } from '../../../../protocol/link';
import { engineContext } from '../../allocations/runtime/start-messages';
import type { Secrets } from '../../allocations/store/folder';
import { engineOf } from '../../plugins';
import { KERNEL, type Records } from '../state/record';

/** The message that begins the kernel's imports, ahead of its start. */
export function prepareKernelMessage({ allocation }: Records): ServiceMessage {
  const { attachment } = engineOf(allocation.profile).cluster!.headStart!;
  return { type: 'prepare', name: KERNEL, role: 'ipykernel', attachment };
}

/** The message that starts the kernel's current run, with what it needs to attach to its engine. */
export function startKernelMessage(
  { kernel, allocation }: Records,
  secrets: Secrets
): ServiceMessage {
  const { profile, cwd } = allocation;
  const settings: KernelSettings = {
    key: secrets.key,
    notebook: kernel.notebook,
    folder: cwd,
    spec: profile.kernel,
    attachment: engineOf(profile).cluster?.attachment(engineContext(allocation, secrets)) ?? null
  };
  const role = profile.kernel ? 'kernelspec' : 'ipykernel';
  return { type: 'start', name: KERNEL, run: kernel.process!.run, log: KERNEL, role, settings };
}
