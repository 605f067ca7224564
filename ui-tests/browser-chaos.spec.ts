/** Kills the page, Jupyter and the service in the middle of cells and with cells waiting. */
import { expect, test } from '@playwright/test';
import fc from 'fast-check';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { beside, NotebookPage, writeNotebook, type ShownCell } from './notebook-page';
import { asUser, bare, killServer, killService, leftovers, saveProfile } from './site';
import { shutDownKernels } from './teardown';

const FAULTS = Number(process.env.TETHER_FAULTS ?? 1);
const SEED = Number(process.env.TETHER_SEED ?? 1);
const DOT = {
  'image/png':
    'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=='
};
/** A cell works until the test lets it end. The kernel itself notes each start, and how far each got. */
const SET_UP = `import json, os, time
turn = globals().get("turn", -1) + 1
def note(*words):
    with open("ledger", "a") as ledger: print(json.dumps(words), file=ledger)
def work(cell, fails=False):
    name = f"{turn}.{cell}"
    note(name)
    status, n = display(0, display_id=True), 0
    while not n or not os.path.exists(name):
        print(name, n, flush=True)
        if n % 25 == 0: display(${JSON.stringify(DOT)}, raw=True)
        status.update(n := n + 1)
        time.sleep(0.1)
    note(name, n)
    if fails: raise ValueError(name)`;
const WORKING = 5;
const CELLS = [
  SET_UP,
  ...Array.from(
    { length: WORKING },
    (_, n) => `work(${n}, ${n === WORKING - 1 ? 'True' : 'False'})`
  ),
  'work("aborted")'
];
const VICTIMS = [
  ['page'],
  ['Jupyter'],
  ['service'],
  ['page', 'service'],
  ['Jupyter', 'service'],
  ['page', 'Jupyter', 'service']
];

function outputsOf(name: string, count: number, fails: boolean): ShownCell['outputs'] {
  const display = (data: object) => ({ output_type: 'display_data', data, metadata: {} });
  const outputs: ShownCell['outputs'] = [display({ 'text/plain': String(count) })];
  for (let n = 0, text = ''; n < count; n++) {
    text += `${name} ${n}\n`;
    if (n % 25 === 0 || n === count - 1) {
      outputs.push({ output_type: 'stream', name: 'stdout', text });
      outputs.push(...(n % 25 ? [] : [display(DOT)]));
      text = '';
    }
  }
  const error = { output_type: 'error', ename: 'ValueError', evalue: name };
  return fails ? [...outputs, { ...error, traceback: expect.any(Array) }] : outputs;
}

test.afterEach(async () => {
  await shutDownKernels();
  await expect.poll(leftovers).toBe('');
});

test('no output is lost or doubled, and no cell is skipped or run twice', async ({
  context,
  request
}) => {
  test.setTimeout(600_000 + 30_000 * FAULTS);
  const numbers = fc.sample(fc.noBias(fc.nat(9999)), { seed: SEED, numRuns: 100 + 10 * FAULTS });
  const roll = (sides: number) => numbers.pop()! % sides;
  saveProfile('chaos', `scheduler: slurm\nenvironment: {venv: ${bare}}\n`);
  const notebook = await new NotebookPage(context, writeNotebook('tether-chaos', CELLS)).launch();
  const ledgerFile = beside(notebook.file, 'ledger');
  const ledger = (): [string, number?][] =>
    (fs.existsSync(ledgerFile) ? fs.readFileSync(ledgerFile, 'utf8') : '')
      .split('\n')
      .slice(0, -1)
      .map(line => JSON.parse(line));
  const tether = (...words: string[]) => JSON.parse(asUser('jupyter-tether', ...words, '--json'));
  const soon = { intervals: [100] };
  const injected: Record<string, number> = { page: 0, Jupyter: 0, service: 0 };
  const total = () => Object.values(injected).reduce((sum, count) => sum + count);
  let [strikes, outputs] = [0, 0];

  /** `meanwhile` happens before any of the victims is back. */
  async function strike(victims: string[], meanwhile: () => unknown): Promise<void> {
    const kills = { page: () => notebook.page.close(), Jupyter: killServer, service: killService };
    for (const victim of victims) {
      await kills[victim as keyof typeof kills]();
      injected[victim]++;
    }
    strikes++;
    meanwhile();
    const isUp = () =>
      request.get('/api/kernels').then(
        answer => answer.ok(),
        () => false
      );
    await expect.poll(isUp, soon).toBe(true);
    await (victims.includes('page') && notebook.open());
  }

  for (let turn = 0; total() < FAULTS; turn++) {
    const names = Array.from({ length: WORKING }, (_, cell) => `${turn}.${cell}`);
    const kinds = VICTIMS.map(victims => ({ victims, order: roll(9999) }));
    kinds.sort((a, b) => a.order - b.order);
    const runAll = () => notebook.command('notebook:run-all-cells');
    await notebook.connected();
    if (turn % 2) {
      await runAll();
      // These cells may be anywhere between the page and the node, so only the page has them for certain.
      await strike(VICTIMS[[1, 2, 4][roll(3)]], () => undefined);
    } else {
      // The node stands still, so these cells wait in the service.
      const [{ id, jobs }] = tether('ls');
      execFileSync('scontrol', ['suspend', jobs[0].id]);
      await runAll();
      await expect.poll(() => tether('outputs', id).length).toBe((turn + 1) * CELLS.length);
      await strike(kinds[WORKING].victims, () => execFileSync('scontrol', ['resume', jobs[0].id]));
    }
    for (const [cell, name] of names.entries()) {
      const end = () => fs.writeFileSync(beside(notebook.file, name), '');
      await expect.poll(ledger, soon).toContainEqual([name]);
      await (roll(4) || notebook.save());
      await strike(kinds[cell].victims, () => roll(2) && end());
      end();
    }
    await expect.poll(ledger, soon).toHaveLength(2 * WORKING * (turn + 1));
    const noted = ledger().slice(-2 * WORKING);
    expect(noted.map(([name]) => name)).toEqual(names.flatMap(name => [name, name]));
    const first = turn * (WORKING + 1) + 1;
    const expected = names.map((name, cell) => ({
      prompt: first + cell + 1,
      outputs: outputsOf(name, noted[2 * cell + 1][1]!, cell === WORKING - 1)
    }));
    await expect
      .poll(() => notebook.cells())
      .toEqual([{ prompt: first, outputs: [] }, ...expected, { prompt: null, outputs: [] }]);
    await expect(notebook.offer).toBeHidden();
    outputs += noted.reduce((sum, [, count = 0]) => sum + count, 0);
    console.log(
      `Seed ${SEED}: ${total()} kills at ${strikes} moments, ${JSON.stringify(injected)}. ` +
        `${(turn + 1) * CELLS.length} cells and ${outputs} lines are as they should be.`
    );
  }
  expect(notebook.errors.filter(error => error.includes('jupyterlab-tether'))).toEqual([]);
});
