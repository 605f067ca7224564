import { Duplex } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { joinGreeted } from './waiting-cells';
import { encodeMessage, handshake } from './zmtp';

function peer() {
  const got: Buffer[] = [];
  const stream = new Duplex({
    read: () => undefined,
    write: (chunk, _, done) => (got.push(chunk), done())
  });
  return { stream, got: () => Buffer.concat(got) };
}

test("a greeted socket's messages wait for the kernel's handshake, which Jupyter does not get", async () => {
  const [jupyter, kernel] = [peer(), peer()];
  const [early, late, reply] = ['early', 'late', 'reply'].map(text =>
    encodeMessage([Buffer.from(text)])
  );
  const hello = handshake('ROUTER');
  joinGreeted(jupyter.stream, [hello, early], kernel.stream);
  jupyter.stream.push(late);
  await nextTurn();
  expect(kernel.got()).toEqual(hello);

  kernel.stream.push(Buffer.concat([hello, reply]));
  await nextTurn();
  expect([kernel.got(), jupyter.got()]).toEqual([Buffer.concat([hello, early, late]), reply]);
});
