/** Keys that cannot go together. */
import { DEFAULT_ENGINE } from '../../../protocol/names';
import type { KeyProblem, Profile } from '../model/profile';
import { schedulerOf } from '../plugins';

/** Finds two keys of a profile that cannot go together. */
export function checkCombinations(profile: Profile): KeyProblem | undefined {
  const { ssh, kernel, engine, environment, network } = profile;
  const { label, whyNoSsh, nodesMustDial } = schedulerOf(profile);
  if (kernel && engine !== DEFAULT_ENGINE) {
    const message = `Only Tether's own kernel can be given ${engine}. Remove this line, or "engine".`;
    return { key: 'kernel', message };
  }
  if (ssh && whyNoSsh) {
    return { key: 'ssh', message: whyNoSsh };
  }
  if (ssh && environment?.ship) {
    const message =
      'Nothing is shipped over ssh. Remove this line, and name an environment that is on the cluster.';
    return { key: 'environment.ship', message };
  }
  const message = `On ${label} only the nodes can dial. Remove this line, and set "network.ports".`;
  return nodesMustDial && network?.dial === 'service'
    ? { key: 'network.dial', message }
    : undefined;
}
