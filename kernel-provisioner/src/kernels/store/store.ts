import path from 'node:path';
import { AllocationFolder } from '../../allocations/store/folder';
import { UserError } from '../../util/errors';
import { exists, listFolder } from '../../util/files';

const ID = /^\w[\w.-]{0,127}$/;

/** Tether's folders under Jupyter's data folder. A kernel shares one with the allocation made for it. */
export class Store {
  readonly archives: string;
  private readonly root: string;

  constructor(stateFolder: string) {
    this.archives = path.join(stateFolder, 'archives');
    this.root = path.join(stateFolder, 'kernels');
  }

  async ids(): Promise<string[]> {
    return (await listFolder(this.root)).filter(name => ID.test(name));
  }

  /** Whether this kernel is known to be over. A home that is not mounted has no secrets either. */
  async isRevoked(id: string): Promise<boolean> {
    return !ID.test(id) || ((await this.folder(id).isRevoked()) && exists(this.root));
  }

  folder(id: string): AllocationFolder {
    if (!ID.test(id)) {
      throw new UserError(`"${id}" is not a kernel id.`);
    }
    return new AllocationFolder(path.join(this.root, id));
  }
}
