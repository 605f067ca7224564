/** Finds the running service among this host's processes, when the files that name it have gone. */
import fs from 'node:fs';
import type { Jupyter } from '../jupyter';
import { listFolder } from '../util/files';

const wordsIn = (file: string) => fs.readFileSync(file, 'utf8').split('\0').slice(0, -1);

function socketFolderOf(pid: string, jupyter: Jupyter): string | undefined {
  if (fs.statSync(`/proc/${pid}`).uid !== process.getuid?.()) {
    return undefined;
  }
  const [service, run, folder] = wordsIn(`/proc/${pid}/cmdline`).slice(-3);
  if (service !== 'service' || run !== 'run') {
    return undefined;
  }
  const variable = wordsIn(`/proc/${pid}/environ`).find(each => each.startsWith('TETHER_JUPYTER='));
  const { dataDir, runtimeDir } = JSON.parse(variable!.replace(/^\w+=/, '')) as Jupyter;
  // A container with a host name of its own has a service of its own.
  const isHere = fs.readlinkSync(`/proc/${pid}/ns/uts`) === fs.readlinkSync('/proc/self/ns/uts');
  return isHere && dataDir === jupyter.dataDir && runtimeDir === jupyter.runtimeDir
    ? folder
    : undefined;
}

/** Gives its socket folder. Undefined if there is none, or the system has no /proc. */
export function findService(jupyter: Jupyter): string | undefined {
  for (const pid of listFolder('/proc').filter(name => /^\d+$/.test(name))) {
    try {
      const socketFolder = socketFolderOf(pid, jupyter);
      if (socketFolder) {
        return socketFolder;
      }
    } catch {
      // It has just ended, or is some other program.
    }
  }
  return undefined;
}
