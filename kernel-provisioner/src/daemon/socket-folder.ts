/** Where the one service of this user and host is to be found. */
import { createHash } from 'node:crypto';
import fs from 'node:fs/promises';
import os from 'node:os';
import path from 'node:path';
import type { Jupyter } from '../../../protocol/requests';
import { messageOf, UserError } from '../util/errors';
import { makePrivateFolder, readText, replaceFile } from '../util/files';
import { isPrivateFolder, restorePrivateFolder } from '../util/socket-files';
import { findService } from './find-process';

/** The path of one of the service's runtime files. Its folder may be on a home that several hosts share. */
export async function runtimeFile(jupyter: Jupyter, extension: string): Promise<string> {
  const folder = path.join(jupyter.runtimeDir, 'tether');
  const data = createHash('sha256').update(jupyter.dataDir).digest('hex').slice(0, 8);
  await makePrivateFolder(folder);
  return path.join(folder, `${os.hostname()}-${data}.${extension}`);
}

const socketParent = () => path.resolve(process.env.TETHER_SOCKET_DIR ?? '/tmp');

/** Makes a folder that has gone again, since Jupyter goes on dialling it by name. Gives whether it can be used. */
export function restoreSocketFolder(folder: string): boolean {
  return path.dirname(folder) === socketParent()
    ? restorePrivateFolder(folder)
    : isPrivateFolder(folder);
}

/** The socket folder that the runtime folder names, if that can be used. */
export async function knownSocketFolder(jupyter: Jupyter): Promise<string | undefined> {
  const folder = await readText(await runtimeFile(jupyter, 'sockets'));
  return folder && restoreSocketFolder(folder) ? folder : undefined;
}

/** The folder of a service that still runs after the runtime folder was purged, as at a logout. */
export async function recoverSocketFolder(jupyter: Jupyter): Promise<string | undefined> {
  const folder = await findService(jupyter);
  if (!folder || !restoreSocketFolder(folder)) {
    return undefined;
  }
  await replaceFile(await runtimeFile(jupyter, 'sockets'), folder);
  return folder;
}

/** Makes a new one. Sockets need a short path on a local disk, which a home or a job's $TMPDIR may not be. */
export async function createSocketFolder(jupyter: Jupyter): Promise<string> {
  const folder = await fs.mkdtemp(path.join(socketParent(), 'tether-')).catch((error: unknown) => {
    throw new UserError(
      `Tether cannot make a folder for its sockets (${messageOf(error)}). Set TETHER_SOCKET_DIR to a local folder.`
    );
  });
  await replaceFile(await runtimeFile(jupyter, 'sockets'), folder);
  return folder;
}

/** The path of the socket on which the service takes requests. */
export function apiSocket(socketFolder: string): string {
  return path.join(socketFolder, 'api');
}
