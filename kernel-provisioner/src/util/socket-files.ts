/** Checks on the socket folder. It is on a local disk, so these calls may be synchronous. */
import fs from 'node:fs';

/** Whether a folder is the user's own and closed to others. In /tmp, anyone may have made it. */
export function isPrivateFolder(folder: string): boolean {
  const stat = fs.lstatSync(folder, { throwIfNoEntry: false });
  return Boolean(stat?.isDirectory() && stat.uid === process.getuid?.() && !(stat.mode & 0o077));
}

/** The inode of a socket's file, or undefined if something has removed it. */
export function inodeOf(socket: string): number | undefined {
  return fs.statSync(socket, { throwIfNoEntry: false })?.ino;
}

/** Removes a socket's file, or the whole socket folder. */
export function removeSocket(file: string): void {
  fs.rmSync(file, { recursive: true, force: true });
}

/** Makes the socket folder again if it has gone. Gives whether it can be used. */
export function restorePrivateFolder(folder: string): boolean {
  try {
    fs.mkdirSync(folder, { mode: 0o700 });
  } catch {
    // It is there, or cannot be made.
  }
  return isPrivateFolder(folder);
}
