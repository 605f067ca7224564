/** The journal folds any messages into the outputs that JupyterLab's own output area makes of them. */
import { expect, test } from '@playwright/test';
import fc from 'fast-check';
import fs from 'node:fs';
import { beside, NotebookPage, writeNotebook } from './notebook-page';

const SEED = Number(process.env.TETHER_SEED ?? 1);
const CELLS = 120;
const SEND = `import json
def send(messages):
    kernel = get_ipython().kernel
    for kind, content in json.loads(messages):
        kernel.session.send(kernel.iopub_socket, kind, content, parent=kernel.get_parent())`;

const text = fc
  .array(fc.constantFrom('a', 'bc', 'defgh', 'é', '漢', ' ', '\n', '\r', '\r\n', '\b'))
  .map(parts => parts.join(''));
const display = fc.record({ data: fc.record({ 'text/plain': text }), metadata: fc.constant({}) });
const named = fc.tuple(display, fc.constantFrom('x', 'y', 'z')).map(([content, display_id]) => ({
  ...content,
  transient: { display_id }
}));
const of = <T>(kind: string, content: fc.Arbitrary<T>, weight = 1) => ({
  arbitrary: fc.tuple(fc.constant(kind), content),
  weight
});
const message = fc.oneof(
  of('stream', fc.record({ name: fc.constantFrom('stdout', 'stdout', 'stderr'), text }), 12),
  of('stream', fc.constant({ name: 'stdout', text: 'a long line\n'.repeat(400) })),
  of('display_data', display),
  of('display_data', named),
  of('update_display_data', named),
  of('clear_output', fc.record({ wait: fc.boolean() }), 2),
  of(
    'execute_result',
    display.map(content => ({ ...content, execution_count: 1 }))
  ),
  of('error', fc.record({ ename: text, evalue: text, traceback: fc.array(text, { maxLength: 2 }) }))
);

test('random messages give the same outputs in the journal as in a page', async ({
  context,
  request
}) => {
  const cells = fc
    .sample(fc.array(message, { maxLength: 14, size: 'max' }), { seed: SEED, numRuns: CELLS })
    .map(messages => `send(${JSON.stringify(JSON.stringify(messages))})`);
  const plain = new NotebookPage(context, writeNotebook('python3', [SEND, ...cells]));
  const output = plain.file.replace('work', 'result');
  const started = await request.post('/tether/api/run', {
    data: { notebook: plain.file, profile: 'local', output }
  });
  expect(started.ok(), await started.text()).toBe(true);

  await plain.open();
  await expect(plain.page.getByText('Python 3 (ipykernel) | Idle')).toBeVisible();
  await plain.runAll();
  await expect.poll(async () => (await plain.prompts()).slice(-1)).toEqual([CELLS + 1]);
  const result = beside(plain.file, 'result.ipynb');
  await expect.poll(() => fs.existsSync(result)).toBe(true);
  const journal = JSON.parse(fs.readFileSync(result, 'utf8')).cells;
  const shown = await plain.cells();
  expect(shown.flatMap(({ outputs }) => outputs).length).toBeGreaterThan(2 * CELLS);
  cells.forEach((code, index) =>
    expect.soft(journal[index + 1].outputs, code).toEqual(shown[index + 1].outputs)
  );
});
