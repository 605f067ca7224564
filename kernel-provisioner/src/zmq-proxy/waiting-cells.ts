/** Aborts the cells that wait in Jupyter's sockets for a kernel, as that kernel would on an interrupt. */
import { createHmac, randomUUID } from 'node:crypto';
import type { Socket } from 'node:net';
import { Duplex, pipeline } from 'node:stream';
import { setTimeout as delay } from 'node:timers/promises';
import { parseJson } from '../util/files';
import {
  DELIMITER,
  encodeMessage,
  endOfFrames,
  handshake,
  handshakeFirst,
  splitMessages
} from './zmtp';

/** ZMQ sends its whole queue as soon as it is greeted. After so long a silence, that has come. */
const QUIET_MS = 250;
const LONGEST_MS = 5000;

/** One of Jupyter's connections that has no kernel yet. */
export interface HeldSocket {
  socket: Socket;
  /** All that it has sent, which the kernel is to get. */
  received: Buffer[];
  /** Whether it has had a handshake, so that it must not get the kernel's. */
  isGreeted: boolean;
}

function compose(key: string, type: string, parent: object, content: object): Buffer {
  const header = {
    msg_id: randomUUID(),
    msg_type: type,
    date: new Date().toISOString(),
    version: '5.3',
    session: 'tether',
    username: 'tether'
  };
  const parts = [header, parent, {}, content].map(part => Buffer.from(JSON.stringify(part)));
  const signature = key && createHmac('sha256', key).update(Buffer.concat(parts)).digest('hex');
  return encodeMessage([DELIMITER, Buffer.from(signature), ...parts]);
}

function greet(held: HeldSocket, type: 'ROUTER' | 'PUB'): void {
  if (!held.isGreeted) {
    held.isGreeted = true;
    held.socket.write(handshake(type));
  }
}

async function awaitQueues(all: HeldSocket[]): Promise<void> {
  const bytes = () => all.reduce((sum, { socket }) => sum + socket.bytesRead, 0);
  const isReady = ({ socket, received }: HeldSocket) =>
    socket.destroyed || endOfFrames(Buffer.concat(received), 1);
  for (let waited = 0, before = -1; waited < LONGEST_MS; waited += QUIET_MS) {
    if (before === bytes() && all.every(isReady)) {
      return;
    }
    before = bytes();
    await delay(QUIET_MS);
  }
}

/** Takes the requests to run code out of what a socket has sent, and gives their headers. */
function takeCells({ received }: HeldSocket): object[] {
  const bytes = Buffer.concat(received);
  const start = endOfFrames(bytes, 1);
  if (!start) {
    return [];
  }
  const { messages, rest } = splitMessages(bytes.subarray(start));
  const headers = messages.map(frames => {
    const header = frames[frames.findIndex(frame => frame.equals(DELIMITER)) + 2];
    return parseJson(String(header)) as { msg_type?: string } | undefined;
  });
  const isCell = (index: number) => headers[index]?.msg_type === 'execute_request';
  const others = messages.filter((_, index) => !isCell(index)).map(encodeMessage);
  received.splice(0, received.length, bytes.subarray(0, start), ...others, rest);
  return headers.filter((_, index) => isCell(index)) as object[];
}

/** Other requests, such as those for the kernel's info, go on waiting. Gives how many cells there were. */
export async function abortCells(
  shells: HeldSocket[],
  subscribers: HeldSocket[],
  key: string
): Promise<number> {
  shells.forEach(held => greet(held, 'ROUTER'));
  subscribers.forEach(held => greet(held, 'PUB'));
  await awaitQueues([...shells, ...subscribers]);
  const publish = (parent: object, state: string) => {
    const status = compose(key, 'status', parent, { execution_state: state });
    subscribers.forEach(({ socket }) => socket.write(status));
  };
  let count = 0;
  for (const held of shells) {
    for (const request of takeCells(held)) {
      count++;
      held.socket.write(compose(key, 'execute_reply', request, { status: 'aborted' }));
      publish(request, 'idle');
    }
  }
  if (count) {
    // A server that took the kernel for idle would make each new page wait for its answer.
    publish({}, 'starting');
  }
  return count;
}

/** Joins a socket that has been greeted to the kernel's. ZMQ hangs up on a message that comes before its own READY has left. */
export function joinGreeted(socket: Duplex, received: Buffer[], kernel: Duplex): void {
  let markAnswered = (): void => undefined;
  const answered = new Promise<void>(resolve => (markAnswered = resolve));
  async function* toKernel(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of handshakeFirst(chunks)) {
      yield chunk;
      await answered;
    }
  }
  async function* toJupyter(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    const rest = handshakeFirst(chunks);
    await rest.next();
    markAnswered();
    yield* rest;
  }
  socket.pause().unshift(Buffer.concat(received));
  pipeline(
    [socket, Duplex.from(toKernel), kernel, Duplex.from(toJupyter), socket],
    () => undefined
  );
}
