/** Where the one service of this user and host is to be found. */
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import type { Jupyter } from '../jupyter';
import { messageOf, UserError } from '../util/errors';
import { isPrivateFolder, makePrivateFolder, readText, replaceFile } from '../util/files';
import { findService } from './process';

/** The runtime folder may be on a home that several hosts share. */
export function runtimeFile(jupyter: Jupyter, extension: string): string {
  const folder = path.join(jupyter.runtimeDir, 'tether');
  const data = createHash('sha256').update(jupyter.dataDir).digest('hex').slice(0, 8);
  makePrivateFolder(folder);
  return path.join(folder, `${os.hostname()}-${data}.${extension}`);
}

const socketParent = () => path.resolve(process.env.TETHER_SOCKET_DIR ?? '/tmp');

/** Jupyter goes on dialling a kernel's sockets by name, so a folder that has gone is made again. Gives whether it can be used. */
export function restoreSocketFolder(folder: string): boolean {
  try {
    if (path.dirname(folder) === socketParent()) {
      fs.mkdirSync(folder, { mode: 0o700 });
    }
  } catch {
    // It is there, or cannot be had.
  }
  return isPrivateFolder(folder);
}

export function knownSocketFolder(jupyter: Jupyter): string | undefined {
  const folder = readText(runtimeFile(jupyter, 'sockets'));
  return folder && restoreSocketFolder(folder) ? folder : undefined;
}

/** The runtime folder may have been purged under a service that still runs, as at a logout. */
export function recoverSocketFolder(jupyter: Jupyter): string | undefined {
  const folder = findService(jupyter);
  if (!folder || !restoreSocketFolder(folder)) {
    return undefined;
  }
  replaceFile(runtimeFile(jupyter, 'sockets'), folder);
  return folder;
}

/** Sockets need a short path on a local disk, which a home or a job's $TMPDIR may not be. */
export function createSocketFolder(jupyter: Jupyter): string {
  let folder: string;
  try {
    folder = fs.mkdtempSync(path.join(socketParent(), 'tether-'));
  } catch (error) {
    throw new UserError(
      `Tether cannot make a folder for its sockets (${messageOf(error)}). Set TETHER_SOCKET_DIR to a local folder.`
    );
  }
  replaceFile(runtimeFile(jupyter, 'sockets'), folder);
  return folder;
}

export function apiSocket(socketFolder: string): string {
  return path.join(socketFolder, 'api');
}
