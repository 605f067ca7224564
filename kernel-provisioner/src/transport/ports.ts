import type { Reach } from '../model/endpoint';
import type { PortRange, Profile } from '../model/profile';

/** Where the service is to listen for a profile's agents. */
export interface ListenOptions {
  reach: Reach;
  address?: string;
  ports?: PortRange;
}

/**
 * Where to listen for this profile's agents. Only loopback is needed where the service dials them.
 */
export function listenOptionsOf({ network = {} }: Profile, reach: Reach): ListenOptions {
  const { address, ports, dial } = network;
  return reach === 'loopback' || dial === 'service'
    ? { reach: 'loopback' }
    : { reach, address, ports };
}

/**
 * The ports to try in turn. The last one used comes first, so that agents find it again. 0 is any
 * that is free.
 */
export function portsToTry(range: PortRange | undefined, last: number | undefined): number[] {
  const [first, final] = range ?? [0, 0];
  const all = Array.from({ length: final - first + 1 }, (_, index) => first + index);
  return last && (!range || all.includes(last)) ? [last, ...all] : all;
}
