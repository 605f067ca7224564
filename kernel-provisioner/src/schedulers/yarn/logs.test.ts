import type { Host } from '../../model/host';
import { callBridge } from './bridge';
import { fetchLog } from './logs';

jest.mock('./bridge');

const PLACE = { job: 'application_1_1', container: { id: 'container_1', node: 'http://node' } };
const fetched = (offset: number) => fetchLog({} as Host, PLACE, 'stderr', offset);

/** Answers as a NodeManager does, or as the aggregated logs do once it has let go. */
function serve(log: Buffer, from: 'get' | 'aggregated'): void {
  jest.mocked(callBridge).mockImplementation((_host, op, { url, size } = {}) => {
    const last = log.subarray(Number(size ?? String(url).split('=')[1]));
    const header = `Container: é\nLogType:stderr\nLogLength:${log.length}\nLogContents:\n`;
    const body = Buffer.concat([
      Buffer.from(header),
      last,
      Buffer.from('\nEnd of LogType:stderr\n')
    ]);
    return Promise.resolve([
      op === from ? { status: '200', body: body.toString('base64url') } : { status: '404' }
    ]);
  });
}

test.each(['get', 'aggregated'] as const)('it reads on from any offset, through %s', async from => {
  const log = Buffer.from('é LogContents:\nLogLength:3\n'.repeat(8000));
  serve(log, from);
  for (const offset of [
    0,
    1,
    log.length - 65_537,
    log.length - 65_536,
    log.length - 1,
    log.length
  ]) {
    const { bytes, next } = await fetched(offset);
    expect([bytes.equals(log.subarray(offset)), next]).toEqual([true, log.length]);
  }
});

test('of a huge log it takes the end, and says how to get the rest', async () => {
  serve(Buffer.alloc(9 * 2 ** 20, 'x'), 'get');
  const { bytes } = await fetched(10);
  expect(bytes.toString('utf8', 0, 80)).toMatch(
    /^\[1048566 bytes are left out\. For all: yarn logs/
  );
});
