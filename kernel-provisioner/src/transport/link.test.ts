import fc from 'fast-check';
import { Duplex } from 'node:stream';
import { setImmediate as turn } from 'node:timers/promises';
import vectors from '../../../docs/protocol-vectors.json';
import { Connection, HEARTBEAT_MS } from './connection';
import { encodeFrames, FrameParser, ProtocolError } from './frames';
import { Session } from './session';
import { WINDOW_BYTES } from './stream';

const bytesOf = (hex: string) => Buffer.from(hex.replaceAll(' ', ''), 'hex');

describe('the test vectors', () => {
  const frames = vectors.frames.map(({ type, stream, number, payload }) => ({
    type,
    stream,
    number,
    payload: bytesOf(payload)
  }));
  const bytes = bytesOf(vectors.frames.map(frame => frame.bytes).join(''));

  test('encode', () => expect(encodeFrames(frames)).toEqual(bytes));

  test('decode, cut at any byte', () => {
    for (let cut = 0; cut <= bytes.length; cut++) {
      const parser = new FrameParser();
      expect([...parser.feed(bytes.subarray(0, cut)), ...parser.feed(bytes.subarray(cut))]).toEqual(
        frames
      );
    }
  });

  test.each(Object.entries(vectors.refused))('refuse %s', (_, hex) => {
    expect(() => [...new FrameParser().feed(bytesOf(hex))]).toThrow(ProtocolError);
  });
});

function end(firstStream: number) {
  const heard = { messages: [] as unknown[], streams: [] as Duplex[], disconnections: 0 };
  const session = new Session(
    {
      message: message => heard.messages.push(message),
      stream: (_, stream) => heard.streams.push(stream),
      disconnected: () => heard.disconnections++
    },
    firstStream
  );
  return { session, heard };
}

/** Joins two sessions with a wire that goes dead after `budget` bytes. */
function join(a: Session, b: Session, budget = Infinity): void {
  const wires: Duplex[] = [0, 1].map(
    side =>
      new Duplex({
        read: () => undefined,
        write(chunk: Buffer, _, done) {
          const passed = chunk.subarray(0, Math.max(0, Math.min(budget, chunk.length)));
          budget -= chunk.length;
          void turn().then(() => {
            wires[1 - side].push(passed);
            done();
          });
        }
      })
  );
  const received = [b.received, a.received];
  [a, b].forEach((session, side) =>
    session.attach(new Connection(wires[side], { frame: () => undefined }), received[side])
  );
}

async function settle(): Promise<void> {
  for (let turns = 0; turns < 200; turns++) {
    await turn();
  }
}

describe('a session', () => {
  beforeEach(() => jest.useFakeTimers({ doNotFake: ['nextTick', 'setImmediate'] }));
  afterEach(() => jest.useRealTimers());

  test('loses and repeats nothing, wherever its connections are cut', async () => {
    const sent = Buffer.from(Array.from({ length: 150_000 }, (_, n) => n % 251));
    await fc.assert(
      fc.asyncProperty(fc.array(fc.nat(100_000), { maxLength: 5 }), async budgets => {
        const [a, b] = [end(2), end(1)];
        a.session.open('bulk').end(sent);
        for (const [round, budget] of [...budgets, Infinity].entries()) {
          b.session.send(round);
          join(a.session, b.session, budget);
          await settle();
        }
        expect(a.heard.messages).toEqual([...Array(budgets.length + 1).keys()]);
        expect(Buffer.concat(await b.heard.streams[0].toArray()).equals(sent)).toBe(true);
        [a, b].forEach(({ session }) => session.dispose());
        expect(jest.getTimerCount()).toBe(0);
      }),
      { seed: 1, numRuns: 30 }
    );
  });

  test('a stream that no one reads stops at its window, and holds up nothing else', async () => {
    const [a, b] = [end(2), end(1)];
    join(a.session, b.session);
    a.session.open('unread').end(Buffer.alloc(2 * WINDOW_BYTES));
    await settle();
    a.session.open('other').write('through');
    await settle();
    expect(b.heard.streams.map(stream => stream.readableLength)).toEqual([WINDOW_BYTES, 7]);
    expect(Buffer.concat(await b.heard.streams[0].toArray())).toHaveLength(2 * WINDOW_BYTES);
  });

  test('a message overtakes bulk data', async () => {
    const [a, b] = [end(2), end(1)];
    join(a.session, b.session);
    a.session.open('bulk').write(Buffer.alloc(WINDOW_BYTES));
    a.session.send('interrupt');
    while (!b.heard.messages.length) {
      await turn();
    }
    expect(b.heard.streams[0].readableLength).toBeLessThan(WINDOW_BYTES / 8);
  });

  test('heartbeats keep a quiet connection, and silence ends one', async () => {
    const [a, b] = [end(2), end(1)];
    for (const [budget, disconnections] of [
      [Infinity, 0],
      [0, 1]
    ]) {
      join(a.session, b.session, budget);
      for (let beats = 0; beats < 6; beats++) {
        jest.advanceTimersByTime(HEARTBEAT_MS);
        await settle();
      }
      expect(a.heard.disconnections).toBe(disconnections);
    }
  });
});
