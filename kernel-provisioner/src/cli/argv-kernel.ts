/** `kernel`: what a kernelspec's `argv` runs, for a client that knows no provisioners. */
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { ArgvKernel } from '../features/argv-kernel';
import { readConnection } from '../features/argv-kernel/connection';
import { loadProfile } from '../profiles/catalog';
import { UserError } from '../util/errors';
import { OWN_COMMAND } from '../util/own-command';
import { serviceCaller, thisCaller } from './service';

/** A client signals and kills this process's descendants, so the service must not be among them. */
async function ensureApart(): Promise<string> {
  const [node, script] = OWN_COMMAND;
  const ensuring = promisify(execFile)(node, [script, 'service', 'ensure']);
  const { stdout } = await ensuring.catch(({ stderr }: { stderr: string }) => {
    throw new UserError(stderr.trim() || "Tether's service did not start.");
  });
  return stdout.trim();
}

/** Stands in for the kernel's process, and exits when that does. */
export async function kernel(options: { profile: string; file: string }): Promise<void> {
  const caller = thisCaller();
  const profile = await loadProfile(caller.jupyter, options.profile);
  const connection = await readConnection(options.file);
  process.exit(await new ArgvKernel(serviceCaller(ensureApart), connection, profile).run(caller));
}
