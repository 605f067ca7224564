/** Tells whose a TCP connection is, by Linux's tables of sockets. */
import fs from 'node:fs/promises';
import { isIPv4, type Socket } from 'node:net';
import os from 'node:os';

const ESTABLISHED = '01';
const LOOPBACK = /^(127\.|::1$)/;

/** How the tables end an address: IPv4's bytes in the host's order, and the port. For IPv6 the two ports must do. */
function asInTable(address: string, port = 0): string {
  const bytes = Buffer.from(isIPv4(address) ? address.split('.').map(Number) : []);
  const host = (os.endianness() === 'LE' ? bytes.reverse() : bytes).toString('hex');
  return `${host}:${port.toString(16).padStart(4, '0')}`.toUpperCase();
}

/** A caller on another host passes, since only the user can have asked for an address that it reaches. */
export async function isOwnConnection(socket: Socket): Promise<boolean> {
  const [remote, local] = [socket.remoteAddress, socket.localAddress].map((address = '') =>
    address.replace(/^::ffff:/, '')
  );
  if (process.platform !== 'linux') {
    return true;
  }
  const [from, to] = [asInTable(remote, socket.remotePort), asInTable(local, socket.localPort)];
  const tables = await Promise.all(
    ['tcp', 'tcp6'].map(name => fs.readFile(`/proc/net/${name}`, 'utf8').catch(() => ''))
  );
  const rows = tables
    .flatMap(table => table.split('\n'))
    .map(line => line.trim().split(/\s+/))
    .filter(row => row[1]?.endsWith(from) && row[2].endsWith(to));
  // Root can read everything anyway. A socket that its owner has closed is listed as root's too.
  const isTrusted = (row: string[]) =>
    Number(row[7]) === process.getuid!() || (row[7] === '0' && row[3] === ESTABLISHED);
  return rows.length ? rows.every(isTrusted) : Boolean(remote) && !LOOPBACK.test(remote);
}
