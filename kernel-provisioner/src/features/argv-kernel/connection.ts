/** The connection file that a client gives a kernel, and the sockets that it names. */
import { once } from 'node:events';
import fs from 'node:fs/promises';
import net from 'node:net';
import path from 'node:path';
import * as z from 'zod';
import { messageOf, UserError } from '../../util/errors';
import { parseJson } from '../../util/files';
import { removeSocket } from '../../util/socket-files';
import { isOwnConnection } from './peer';

const port = z.int().positive();

const connectionFile = z.object({
  transport: z.enum(['tcp', 'ipc']).default('tcp'),
  ip: z.string().default('127.0.0.1'),
  key: z.string().default(''),
  signature_scheme: z.literal('hmac-sha256').optional(),
  shell_port: port,
  iopub_port: port,
  stdin_port: port,
  control_port: port,
  hb_port: port
});

/** Where a client expects its kernel, and the key that signs their messages. */
export type Connection = z.infer<typeof connectionFile> & {
  /** Whether the file is VS Code's, which sends no cell until its own start-up code is answered. */
  isVsCodes: boolean;
};

/** Reads a connection file, or says what is wrong with it. */
export async function readConnection(file: string): Promise<Connection> {
  const { data, error } = connectionFile.safeParse(parseJson(await fs.readFile(file, 'utf8')));
  if (error) {
    const why = z.prettifyError(error);
    throw new UserError(`${file} is not a connection file that Tether can use.\n${why}`);
  }
  return { ...data, isVsCodes: /^kernel-v\d/.test(path.basename(file)) };
}

/** Listens on one of the connection's ports. Outputs need no key to be read, so other users are turned away. */
export async function listen(
  { transport, ip }: Connection,
  port: number,
  accept: (socket: net.Socket) => void
): Promise<void> {
  const server = net.createServer({ noDelay: true }, socket => {
    socket.on('error', () => socket.destroy());
    void Promise.resolve(transport === 'ipc' || isOwnConnection(socket)).then(isOwn =>
      isOwn && !socket.destroyed ? accept(socket) : socket.destroy()
    );
  });
  if (transport === 'ipc') {
    removeSocket(`${ip}-${port}`);
  }
  const place =
    transport === 'ipc' ? { path: `${ip}-${port}` } : { host: ip === '*' ? '0.0.0.0' : ip, port };
  await once(server.listen(place), 'listening').catch((error: unknown) => {
    throw new UserError(`The kernel cannot listen where its client asks: ${messageOf(error)}`);
  });
}
