/** The service's session against the agent's own, which runs in Python. */
import fc from 'fast-check';
import { spawn } from 'node:child_process';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { Duplex } from 'node:stream';
import { setImmediate as turn } from 'node:timers/promises';
import { Connection } from './connection';
import { Session } from './session';
import { WINDOW_BYTES } from './stream';

const root = path.join(__dirname, '../..');
const peer = spawn('python3', ['tests/unit/echo_peer.py'], {
  cwd: root,
  env: { ...process.env, PYTHONPATH: root },
  stdio: ['pipe', 'pipe', 'inherit']
});
const answers = createInterface(peer.stdout)[Symbol.asyncIterator]();
afterAll(() => void peer.stdin.end());

async function ask(order: object): Promise<{ received: number; output: Buffer }> {
  peer.stdin.write(`${JSON.stringify(order)}\n`);
  const { received, output } = JSON.parse((await answers.next()).value);
  return { received, output: Buffer.from(output, 'base64') };
}

function chunked(bytes: Buffer, sizes: number[]): Buffer[] {
  const chunks = [];
  for (let at = 0; at < bytes.length; at += chunks.at(-1)!.length) {
    chunks.push(bytes.subarray(at, at + sizes[chunks.length % sizes.length]));
  }
  return chunks;
}

/** One connection. Each direction goes dead after its budget of bytes. */
async function converse(session: Session, budgets: number[], sizes: number[]): Promise<void> {
  let written: Buffer[] = [];
  const wire = new Duplex({
    read: () => undefined,
    write: (chunk: Buffer, _, done) => done(void written.push(chunk))
  });
  const pass = (side: number, bytes: Buffer) => {
    const passed = bytes.subarray(0, Math.min(budgets[side], bytes.length));
    budgets[side] -= passed.length;
    return chunked(passed, sizes);
  };
  const hello = await ask({ resume: session.received });
  let { output } = hello;
  session.attach(new Connection(wire, { frame: () => undefined }), hello.received);
  for (let quiet = 0; quiet < 2; quiet = output.length || written.length ? 0 : quiet + 1) {
    pass(0, output).forEach(chunk => wire.push(chunk));
    await turn();
    const chunks = pass(1, Buffer.concat(written)).map(chunk => chunk.toString('base64'));
    written = [];
    ({ output } = await ask({ chunks }));
  }
  expect(wire.destroyed).toBe(false);
  wire.destroy();
}

test('nothing is lost or repeated either way, with cuts at any byte and any chunking', async () => {
  const budget = fc.oneof(fc.nat(60), fc.nat(150_000));
  const connection = fc.record({
    budgets: fc.tuple(budget, budget),
    sizes: fc
      .array(fc.integer({ min: 1, max: 20 }), { maxLength: 4 })
      .chain(small => fc.integer({ min: 500, max: 70_000 }).map(large => [...small, large])),
    bytes: fc.oneof(fc.nat(30), fc.nat(120_000)),
    stream: fc.nat(1)
  });
  const pattern = Buffer.from(Array.from({ length: 251 }, (_, n) => n));
  const pastTheWindow = { budgets: [9, 9], sizes: [70_000], bytes: WINDOW_BYTES + 9, stream: 0 };
  await fc.assert(
    fc.asyncProperty(fc.array(connection, { minLength: 1, maxLength: 8 }), async connections => {
      await ask({ renew: true });
      const messages: unknown[] = [];
      const ignore = () => undefined;
      const session = new Session({
        message: message => messages.push(message),
        stream: ignore,
        disconnected: ignore
      });
      const streams = ['a', 'b'].map(name => {
        const echoed: Buffer[] = [];
        return {
          echoed,
          sent: [] as Buffer[],
          end: session.open(name).on('data', c => echoed.push(c))
        };
      });
      for (const [round, { budgets, sizes, bytes, stream }] of connections.entries()) {
        const { sent, end } = streams[stream];
        sent.push(Buffer.alloc(bytes, pattern.subarray(round)));
        end.write(sent.at(-1));
        session.send({ round });
        await converse(session, [...budgets], sizes);
      }
      await converse(session, [Infinity, Infinity], [50_000]);
      session.dispose();
      expect(messages).toEqual(connections.map((_, round) => ({ round })));
      for (const { sent, echoed } of streams) {
        expect(Buffer.concat(echoed).equals(Buffer.concat(sent))).toBe(true);
      }
    }),
    { seed: 1, numRuns: 60, examples: [[[pastTheWindow as never]]] }
  );
}, 120_000);
