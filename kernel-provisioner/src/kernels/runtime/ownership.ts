/** Decides whether this service may take an allocation over from another that shares its home. */
import os from 'node:os';
import type { Clusters } from '../../allocations/runtime/clusters';
import type { AllocationRecord } from '../../allocations/state/record';
import { Lease, type LeaseStatus } from '../../allocations/store/lease';
import type { Endpoint } from '../../model/endpoint';
import { isAnswering } from '../../transport/reachability';
import { readJson } from '../../util/files';
import { remainingKernels, type GroupRecords } from '../state/record';
import type { KernelFolders } from '../store/folders';

/** When an allocation may be taken from another service: once that is dead, also while no one holds its kernels, or always. */
export type TakeoverRule = 'if-expired' | 'if-free' | 'always';

const isFree = (records: GroupRecords) =>
  !records.allocation.terminals && remainingKernels(records).every(({ holder }) => !holder);

/** The leases of all allocations, as this service sees them. */
export class Ownership {
  constructor(
    private readonly folders: KernelFolders,
    private readonly clusters: Clusters,
    private readonly lessee: string
  ) {}

  leaseOf(allocationId: string): Lease {
    return new Lease(this.folders.folder(allocationId).location, this.lessee);
  }

  /** An owner whose home hangs cannot renew. So a lease has not expired while its service answers. */
  async inspect({ id, owner }: AllocationRecord): Promise<LeaseStatus> {
    const status = await this.leaseOf(id).inspect();
    if (!status.hasExpired || status.isOwn || owner === os.hostname()) {
      return status;
    }
    const endpoint = (await readJson(this.folders.folder(id).endpointFile)) as Endpoint;
    return { ...status, hasExpired: !(await isAnswering(endpoint).catch(() => false)) };
  }

  /** The lease as it stands, if this service may take it by this rule. */
  async mayTake(records: GroupRecords, rule: TakeoverRule): Promise<LeaseStatus | undefined> {
    const status = await this.inspect(records.allocation);
    const isAllowed =
      status.isOwn ||
      status.hasExpired ||
      rule === 'always' ||
      (rule === 'if-free' && isFree(records));
    return isAllowed && (await this.reaches(records.allocation)) ? status : undefined;
  }

  /** Whether this host has the allocation's cluster. Another may have a job of the same id. */
  async reaches(record: AllocationRecord): Promise<boolean> {
    const identity = () => this.clusters.of(record).identify();
    return record.owner === os.hostname() || (await identity().catch(() => '')) === record.cluster;
  }
}
