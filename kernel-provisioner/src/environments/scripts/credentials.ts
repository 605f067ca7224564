import type { Endpoint } from '../../model/endpoint';

/** What an agent needs to find its service and prove itself. */
export interface Credentials {
  kernel: string;
  submission: string;
  secret: string;
  endpoint: Endpoint;
  /** Where a service writes its endpoint when it takes the kernel over. */
  endpointFile: string;
}
