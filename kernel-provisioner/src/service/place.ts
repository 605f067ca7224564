/** Where the one service of this user and host is to be found. */
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import type { Jupyter } from '../jupyter';
import { messageOf, UserError } from '../util/errors';
import { makePrivateFolder, readText, replaceFile } from '../util/files';

/** The runtime folder may be on a home that several hosts share. */
export function runtimeFile(jupyter: Jupyter, extension: string): string {
  const folder = path.join(jupyter.runtimeDir, 'tether');
  const data = createHash('sha256').update(jupyter.dataDir).digest('hex').slice(0, 8);
  makePrivateFolder(folder);
  return path.join(folder, `${os.hostname()}-${data}.${extension}`);
}

/** After a reboot, another user may have made a folder of the same name. */
export function knownSocketFolder(jupyter: Jupyter): string | undefined {
  const folder = readText(runtimeFile(jupyter, 'sockets'));
  const stat = folder ? fs.lstatSync(folder, { throwIfNoEntry: false }) : undefined;
  return stat?.isDirectory() && stat.uid === process.getuid?.() && !(stat.mode & 0o077)
    ? folder
    : undefined;
}

/** Sockets need a short path on a local disk, which a home or a job's $TMPDIR may not be. */
export function createSocketFolder(jupyter: Jupyter): string {
  const parent = process.env.TETHER_SOCKET_DIR ?? '/tmp';
  let folder: string;
  try {
    folder = fs.mkdtempSync(path.join(path.resolve(parent), 'tether-'));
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
