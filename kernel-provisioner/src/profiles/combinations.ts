/** Keys that cannot go together. */
import type { KeyProblem, Profile } from '../model/profile';
import { schedulerOf } from '../plugins';

export function checkCombinations(profile: Profile): KeyProblem | undefined {
  const { ssh, kernel, engine, environment, network } = profile;
  const { containers } = schedulerOf(profile);
  if (kernel && engine !== 'none') {
    const message = `Only Tether's own kernel can be given ${engine}. Remove this line, or "engine".`;
    return { key: 'kernel', message };
  }
  if (ssh && containers) {
    const message =
      'YARN cannot be reached over ssh. Remove this line, and run Jupyter on the edge node.';
    return { key: 'ssh', message };
  }
  if (ssh && environment?.ship) {
    const message =
      'Nothing is shipped over ssh. Remove this line, and name an environment that is on the cluster.';
    return { key: 'environment.ship', message };
  }
  const message = 'On YARN only the nodes can dial. Remove this line, and set "network.ports".';
  return containers && network?.dial === 'service' ? { key: 'network.dial', message } : undefined;
}
