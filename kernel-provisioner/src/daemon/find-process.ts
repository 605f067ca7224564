/** Finds the running service among this host's processes, when the files that name it have gone. */
import fs from 'node:fs/promises';
import type { Jupyter } from '../../../protocol/requests';
import { listFolder } from '../util/files';

const wordsIn = async (file: string) => (await fs.readFile(file, 'utf8')).split('\0').slice(0, -1);

async function socketFolderOf(pid: string, jupyter: Jupyter): Promise<string | undefined> {
  if ((await fs.stat(`/proc/${pid}`)).uid !== process.getuid?.()) {
    return undefined;
  }
  const [service, run, folder] = (await wordsIn(`/proc/${pid}/cmdline`)).slice(-3);
  if (service !== 'service' || run !== 'run') {
    return undefined;
  }
  const variable = (await wordsIn(`/proc/${pid}/environ`)).find(each =>
    each.startsWith('TETHER_JUPYTER=')
  );
  const { dataDir, runtimeDir } = JSON.parse(variable!.replace(/^\w+=/, '')) as Jupyter;
  // A container with a host name of its own has a service of its own.
  const isHere =
    (await fs.readlink(`/proc/${pid}/ns/uts`)) === (await fs.readlink('/proc/self/ns/uts'));
  return isHere && dataDir === jupyter.dataDir && runtimeDir === jupyter.runtimeDir
    ? folder
    : undefined;
}

/** The running service's socket folder. Undefined if there is none, or the system has no /proc. */
export async function findService(jupyter: Jupyter): Promise<string | undefined> {
  for (const pid of (await listFolder('/proc')).filter(name => /^\d+$/.test(name))) {
    try {
      const socketFolder = await socketFolderOf(pid, jupyter);
      if (socketFolder) {
        return socketFolder;
      }
    } catch {
      // It has just ended, or is some other program.
    }
  }
  return undefined;
}
