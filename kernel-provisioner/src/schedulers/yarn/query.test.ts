/** Cases that the test cluster cannot be made to show. */
import { FailureError } from '../../model/failure';
import type { Host } from '../../model/host';
import { callBridge, type Row } from './bridge';
import { query } from './query';
import { explainContainer } from './reasons';
import { recoverSubmission } from './submit';

jest.mock('./bridge', () => ({ ...jest.requireActual('./bridge'), callBridge: jest.fn() }));

const host = {} as Host;
const handle = (name: string, ids: string[] = []) => ({
  name,
  tag: 'tag',
  ids,
  folder: '',
  shipment: null
});
const RUNNING = { id: 'app', user: 'me', tags: 'site,tag', state: 'RUNNING' };

/** Whatever is not listed fails. */
function answer(applications?: Row[]): void {
  const answers: Record<string, Row[] | undefined> = {
    site: [{ user: 'me', folder: '/f', configuration: 'file:/conf/yarn-site.xml' }],
    applications
  };
  jest
    .mocked(callBridge)
    .mockImplementation((_host, op) =>
      answers[op] ? Promise.resolve(answers[op]) : Promise.reject(new Error('Connection refused'))
    );
}

test("another user's application with the same tag is not the job, unless its id says so", async () => {
  answer([{ ...RUNNING, user: 'other' }]);
  expect((await query(host, [handle('tag')])).get('tag')).toEqual([]);
  expect((await query(host, [handle('tag', ['app'])])).get('tag')).toEqual([
    { id: 'app', state: 'running' }
  ]);
});

test('with HDFS away, the workers are not known and the kernel is', async () => {
  answer([RUNNING]);
  expect([...(await query(host, [handle('tag'), handle('tag-workers')])).keys()]).toEqual(['tag']);
});

test('an application has not ended while its staging folder cannot be removed', async () => {
  answer([{ ...RUNNING, state: 'KILLED', outcome: 'KILLED' }]);
  expect((await query(host, [handle('tag')])).get('tag')).toMatchObject([{ closing: true }]);
});

test('a failed submission is a refusal only if YARN shows no application', async () => {
  const failure = new FailureError('unknown', 'Broken pipe');
  answer([RUNNING]);
  expect(await recoverSubmission(host, handle('tag'), failure)).toMatchObject({
    type: 'submitted',
    jobIds: ['app']
  });
  answer(undefined);
  expect(await recoverSubmission(host, handle('tag'), failure)).toMatchObject({ type: 'unsure' });
  answer([]);
  await expect(recoverSubmission(host, handle('tag'), failure)).rejects.toBe(failure);
});

test('no account on the node is not blamed on the archive', () => {
  const diagnostics =
    'Diagnostics: Application app initialization failed (exitCode=255) with output: User me not found';
  expect(explainContainer({ status: -1000, diagnostics, memoryKey: '' })?.cause).toBe('permission');
});
