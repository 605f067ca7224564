/** Who must be able to dial in: only this machine, or other hosts too. */
export type Reach = 'loopback' | 'network';

/** How an agent finds the service. */
export interface Endpoint {
  addresses: string[];
  port: number;
  /** The service's TLS certificate, which is the only one that the agent trusts. */
  certificate: string;
}
