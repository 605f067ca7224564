import type { Socket } from 'node:net';
import { Duplex } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { Broadcast, SLOWEST_BEHIND_BYTES, STALLED_MS } from './broadcast';
import { handshake, SUBSCRIPTION } from './zmtp';

/** One end of a connection. A `stalled` one takes nothing. */
function end() {
  const written: Buffer[] = [];
  const peer = Object.assign(
    new Duplex({
      read: () => undefined,
      write: (chunk, _, done) => (written.push(chunk), peer.stalled || done())
    }),
    { stalled: false, received: () => Buffer.concat(written).subarray(handshake('PUB').length) }
  );
  return peer;
}

function message(size: number): Buffer {
  const parts = ['<IDS|MSG>', '', '{"msg_type": "stream"}', '{}', '{}'];
  const last = Buffer.alloc(9 + size, size);
  last[0] = 2;
  last.writeBigUInt64BE(BigInt(size), 1);
  return Buffer.concat([
    ...parts.flatMap(part => [Buffer.of(1, part.length), Buffer.from(part)]),
    last
  ]);
}

function begin() {
  const kernel = end();
  const broadcast = new Broadcast(() => undefined);
  broadcast.connect(kernel);
  const say = async (bytes: Buffer) => (kernel.push(bytes), setImmediate());
  async function subscribe() {
    const socket = end();
    broadcast.join(socket as unknown as Socket);
    socket.push(Buffer.concat([handshake('SUB'), SUBSCRIPTION]));
    await setImmediate();
    return socket;
  }
  kernel.push(handshake('PUB'));
  return { kernel, say, subscribe };
}

beforeEach(() => jest.useFakeTimers({ doNotFake: ['setImmediate', 'nextTick'] }));
afterEach(() => jest.useRealTimers());

test('all share one subscription, and one that comes at any byte gets only whole messages', async () => {
  const [first, second] = [message(5), message(7)];
  const both = Buffer.concat([first, second]);
  for (let cut = 1; cut <= first.length; cut++) {
    const { kernel, say, subscribe } = begin();
    const early = await subscribe();
    await say(both.subarray(0, cut));
    const late = await subscribe();
    await say(both.subarray(cut));
    expect([kernel.received(), early.received(), late.received()]).toEqual([
      SUBSCRIPTION,
      both,
      second
    ]);
  }
});

test("the kernel's end closes with the last subscriber, and not before", async () => {
  const { kernel, subscribe } = begin();
  const sockets = [await subscribe(), await subscribe()];
  const states = [];
  for (const socket of sockets) {
    socket.destroy();
    await setImmediate();
    states.push(kernel.destroyed);
  }
  expect(states).toEqual([false, true]);
});

test.each([
  ['is dropped once it has held up another for long', false],
  ['is waited for while the other has stalled too', true]
])('a subscriber that has stalled %s', async (_, haveBothStalled) => {
  const { say, subscribe } = begin();
  const [slow, other] = [await subscribe(), await subscribe()];
  [slow.stalled, other.stalled] = [true, haveBothStalled];
  await say(message(SLOWEST_BEHIND_BYTES));
  await say(message(3));
  const before = other.received().length;
  await jest.advanceTimersByTimeAsync(STALLED_MS);
  await setImmediate();
  expect([slow.destroyed, other.destroyed, other.received().length - before]).toEqual(
    haveBothStalled ? [false, false, 0] : [true, false, message(3).length]
  );
});

test.each([
  ['between two messages', 2 ** 21, 0],
  ['in the middle of one', 2 ** 21, 1],
  ['in the middle of a huge one', 2 * SLOWEST_BEHIND_BYTES, 1]
])('a newcomer hears the kernel though the only other has stalled %s', async (_, size, unsaid) => {
  const { say, subscribe } = begin();
  (await subscribe()).stalled = true;
  const large = message(size);
  await say(large.subarray(0, large.length - unsaid));
  const newcomer = await subscribe();
  await say(Buffer.concat([large.subarray(large.length - unsaid), message(3)]));
  await jest.advanceTimersByTimeAsync(size > SLOWEST_BEHIND_BYTES ? STALLED_MS : 0);
  await setImmediate();
  expect(newcomer.received()).toEqual(message(3));
});
