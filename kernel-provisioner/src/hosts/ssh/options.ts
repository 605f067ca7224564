/** What Tether tells ssh. All else, host-key checks included, is left to the user's own configuration. */
import type { Environment } from '../../model/host';
import { thisHost } from '../this-host';

const CONNECT_SECONDS = 20;
const CONFIG_MS = 10_000;

/**
 * The options for ssh. It uses the user's control master unless told to avoid it, but never
 * becomes one, since its end would take the user's terminals with it.
 */
export async function sshOptions(
  destination: string,
  environment: Environment,
  avoidsMaster: boolean
): Promise<string[]> {
  const config = await thisHost(environment)
    .run(['ssh', '-G', '--', destination], { timeoutMs: CONFIG_MS })
    .then(
      ({ stdout }) => stdout,
      () => ''
    );
  const settings = ['ClearAllForwardings=yes', 'RemoteCommand=none', 'ControlMaster=no'];
  // The time that a jump host waits for its password would count as connecting.
  if (!/^(proxyjump|proxycommand) (?!none$)|^connecttimeout \d/m.test(config)) {
    settings.push(`ConnectTimeout=${CONNECT_SECONDS}`);
  }
  if (avoidsMaster) {
    settings.push('ControlPath=none');
  }
  return ['-T', '-a', '-x', '-e', 'none', ...settings.flatMap(setting => ['-o', setting])];
}
