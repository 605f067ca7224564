import fc from 'fast-check';
import { RateLimiter } from './rate-limit';
import { MessageScanner, type MessageInfo } from './zmtp';

/** The count that jupyter_server keeps, with its default limits. */
function passes(messages: MessageInfo[], times: number[]): boolean {
  let [oldest, bytes] = [0, 0];
  const weight = (at: number) => (messages[at].type === 'stream' ? messages[at].bytes : 0);
  return times.every((time, at) => {
    for (bytes += weight(at); times[oldest] + 3000 <= time; oldest++) {
      bytes -= weight(oldest);
    }
    return at - oldest < 3000 && bytes <= 3e6;
  });
}

function run(
  count: number,
  gap: number,
  start = 0,
  type = 'display_data',
  bytes = 500
): MessageInfo[] {
  return Array.from({ length: count }, (_, n) => ({
    type,
    bytes,
    date: start + n * gap,
    isIdle: false
  }));
}

function replay(
  messages: MessageInfo[],
  arrival: (message: MessageInfo) => number = () => 0
): number[] {
  const rateLimiter = new RateLimiter();
  return messages.map(message => rateLimiter.next(message, arrival(message)));
}

test('what would have passed live passes when it is replayed', () => {
  const phase = fc.record({
    count: fc.integer({ min: 1, max: 2900 }),
    gap: fc.constantFrom(0, 0.1, 1.1, 2, 5, 40),
    pause: fc.constantFrom(0, 500, 3001, 60_000),
    bytes: fc.constantFrom(0, 300, 1000, 20_000, 2_900_000)
  });
  let neededPacing = 0;
  fc.assert(
    fc.property(fc.array(phase, { minLength: 2, maxLength: 6 }), phases => {
      const messages: MessageInfo[] = [];
      for (const { count, gap, pause, bytes } of phases) {
        const start = (messages.at(-1)?.date ?? 0) + pause;
        const fitting = Math.min(count, Math.ceil(2.9e6 / (bytes || 1)));
        messages.push(...run(fitting, gap, start, bytes ? 'stream' : 'display_data', bytes));
      }
      const live = messages.map(({ date }) => date);
      fc.pre(passes(messages, live));
      neededPacing += +!passes(messages, Array(live.length).fill(0));
      const times = replay(messages);
      expect(passes(messages, times)).toBe(true);
      expect(times.at(-1)).toBeLessThanOrEqual(live.at(-1)! + 1);
    }),
    { seed: 1, numRuns: 150 }
  );
  expect(neededPacing).toBeGreaterThan(50);
});

test('a backlog catches up at 500 messages a second', () => {
  expect(replay(run(6000, 5)).at(-1)).toBeCloseTo(12_000, -2);
});

test.each([0.05, 1.2, 100])('live output at one message in %d ms is not held back', gap => {
  const messages = run(10_000, gap);
  const times = replay(messages, ({ date }) => date);
  expect(Math.max(...times.map((time, at) => time - messages[at].date))).toBeLessThan(0.01);
});

test("the scanner finds each message's last byte, however the bytes are chunked", () => {
  const frame = (text: string, flags: number) =>
    Buffer.concat([
      text.length > 255
        ? Buffer.of(flags | 2, 0, 0, 0, 0, 0, 0, text.length >> 8, text.length & 255)
        : Buffer.of(flags, text.length),
      Buffer.from(text)
    ]);
  const message = (type: string, ...last: string[]) => {
    const header = `{"msg_type": "${type}", "date": "1970-01-01T00:00:01.500123Z"}`;
    const parts = ['topic', '<IDS|MSG>', 'signature', header, '{}', '{}', ...last];
    return Buffer.concat(parts.map((part, at) => frame(part, +(at < parts.length - 1))));
  };
  const start = frame('PING', 4);
  const first = message('stream', 'x'.repeat(3000), '');
  const bytes = Buffer.concat([start, first, message('status', '{"execution_state": "idle"}')]);
  for (const size of [1, 2, 7, 100, bytes.length]) {
    const scanner = new MessageScanner();
    const found = [];
    for (let at = 0; at < bytes.length; at += size) {
      for (const [last, { type, date, isIdle }] of scanner.feed(bytes.subarray(at, at + size))) {
        found.push([at + last + 1, type, date, isIdle]);
      }
    }
    expect(found).toEqual([
      [start.length + first.length, 'stream', 1500, false],
      [bytes.length, 'status', 1500, true]
    ]);
  }
});
