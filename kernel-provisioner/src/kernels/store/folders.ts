import path from 'node:path';
import { AllocationFolder } from '../../allocations/store/folder';
import { UserError } from '../../util/errors';
import { exists, listFolder } from '../../util/files';

const ID = /^\w[\w.-]{0,127}$/;

/** Lists and locates the kernels' folders. A kernel shares its own with the allocation made for it. */
export class KernelFolders {
  readonly archives: string;
  private readonly root: string;

  constructor(stateFolder: string) {
    this.archives = path.join(stateFolder, 'archives');
    this.root = path.join(stateFolder, 'kernels');
  }

  async ids(): Promise<string[]> {
    return (await listFolder(this.root)).filter(name => ID.test(name));
  }

  /** Whether the kernel's secrets file is gone. The folder of all kernels must be there, or the home may just be unmounted. */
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
