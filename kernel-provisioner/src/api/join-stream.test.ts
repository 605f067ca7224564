import { once } from 'node:events';
import net from 'node:net';
import { buffer } from 'node:stream/consumers';
import { LinkStream, WINDOW_BYTES } from '../transport/stream';
import { joinStream } from './join-stream';

async function joined() {
  const stream = new LinkStream(1, false, { sendControl() {}, hasData() {}, forget() {} });
  const server = net.createServer({ allowHalfOpen: true }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const caller = net.connect((server.address() as net.AddressInfo).port, '127.0.0.1');
  const [socket] = (await once(server, 'connection')) as [net.Socket];
  server.close();
  joinStream(socket, stream);
  return { caller, socket, stream };
}

test('a caller that writes on gets all that the node sent before it closed', async () => {
  const { caller, socket, stream } = await joined();
  const closed = once(socket, 'close');
  caller.write(Buffer.alloc(WINDOW_BYTES));
  stream.receiveData(Buffer.alloc(WINDOW_BYTES));
  stream.receiveClose();
  const received = buffer(caller.iterator({ destroyOnReturn: false }));
  expect((await received).length).toBe(WINDOW_BYTES);
  await closed;
  expect(stream.destroyed).toBe(true);
});

test.each(['caller', 'stream'] as const)('both ends close when the %s is cut', async end => {
  const ends = await joined();
  const closed = [ends.caller.resume(), ends.stream].map(each => once(each, 'close'));
  ends[end].destroy();
  await Promise.all(closed);
  expect(ends.socket.writable).toBe(false);
});
