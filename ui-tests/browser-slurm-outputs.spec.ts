/** Outputs return to their cells, whatever became of the page. */
import { expect, test as base } from '@playwright/test';
import fs from 'node:fs';
import path from 'node:path';
import { look } from './looks';
import { beside, NotebookPage, writeNotebook, type ShownCell } from './notebook-page';
import {
  asUser,
  bare,
  dask,
  fillCluster,
  home,
  killServer,
  leftovers,
  saveProfile,
  SCRIPTS
} from './site';
import { shutDownKernels } from './teardown';

/** The second cell makes the file "midway", and goes on when the test makes the file "go". */
const WORK: string[] = JSON.parse(fs.readFileSync(`${SCRIPTS}/../support/work.json`, 'utf8'));
const WAIT = 'import os, time\nwhile not os.path.exists("go"): time.sleep(0.05)';

const test = base.extend<{
  launch: (cells: string[], kernel?: string) => Promise<NotebookPage>;
}>({
  launch: async ({ context }, use) => {
    const opened: NotebookPage[] = [];
    await use(async (cells, kernel = 'tether-kept') => {
      const notebook = new NotebookPage(context, writeNotebook(kernel, cells));
      opened.push(notebook);
      return kernel === 'python3' ? notebook.open() : notebook.launch();
    });
    const errors = opened.flatMap(({ errors }) => errors);
    expect(errors.filter(error => error.includes('jupyterlab-tether'))).toEqual([]);
  }
});

const goOn = ({ file }: NotebookPage) => fs.writeFileSync(beside(file, 'go'), '');
const midway = ({ file }: NotebookPage) =>
  expect.poll(() => fs.existsSync(beside(file, 'midway'))).toBe(true);
const tether = (...words: string[]) => JSON.parse(asUser('jupyter-tether', ...words, '--json'));
const states = (): string[] =>
  tether('outputs', tether('ls')[0].id).map(({ state }: { state: string }) => state);
const finished = () => expect.poll(() => states().join()).not.toMatch(/^$|queued|running/);

let undisturbed: ShownCell[];

test.beforeAll(async ({ browser }) => {
  saveProfile('kept', `scheduler: slurm\nenvironment: {venv: ${bare}}\n`);
  saveProfile('widgets', `scheduler: slurm\nenvironment: {venv: ${dask}}\n`);
  const context = await browser.newContext();
  const plain = await new NotebookPage(context, writeNotebook('python3', WORK)).open();
  goOn(plain);
  await expect(plain.page.getByText('Python 3 (ipykernel) | Idle')).toBeVisible();
  await plain.runAll();
  await expect.poll(() => plain.prompts()).toEqual([1, 2, 3, 4, null]);
  undisturbed = await plain.cells();
  await context.close();
  await shutDownKernels();
});

test.afterEach(async () => {
  await shutDownKernels();
  await expect.poll(leftovers).toBe('');
});

test('Run All, close the page, and come back when it is done and when the job has ended', async ({
  launch
}) => {
  const notebook = await launch(WORK);
  await notebook.runAll();
  await midway(notebook);
  await notebook.page.close();
  goOn(notebook);
  await finished();
  await notebook.open();
  await expect.poll(() => notebook.cells()).toEqual(undisturbed);
  await expect(notebook.cell(2).getByRole('img')).toBeAttached();

  await notebook.page.close();
  await shutDownKernels();
  await notebook.open();
  await notebook.dialog.getByRole('button', { name: 'Not Now' }).click();
  await expect.poll(() => notebook.cells()).toEqual(undisturbed);
});

test('a save just after opening does not make old outputs pass for newer ones', async ({
  launch,
  context
}) => {
  const notebook = await launch(['runs = globals().get("runs", 0) + 1; print(runs)']);
  await notebook.runAll();
  await expect.poll(() => notebook.prompts()).toEqual([1]);
  await notebook.save();
  await notebook.runAll();
  await expect.poll(states).toEqual(['ok', 'ok']);
  await notebook.page.close();

  let release = (): void => undefined;
  const released = new Promise<void>(resolve => (release = resolve));
  await context.route(/tether\/api\/notebook/, route => released.then(() => route.continue()));
  await notebook.open();
  const saved = notebook.save();
  await notebook.cells();
  release();
  await saved;
  expect(await notebook.texts()).toEqual(['2\n']);
  expect(fs.readFileSync(path.join(home, notebook.file), 'utf8')).toContain('"2\\n"');
});

test('a reload and a killed Jupyter in the middle of a cell', async ({ launch }) => {
  const notebook = await launch(WORK);
  await notebook.runAll();
  await midway(notebook);
  await notebook.reload();
  await expect.poll(() => notebook.prompts()).toEqual([1, '*', '*', '*', '*']);
  await expect(notebook.page.getByText('kept | Busy')).toBeVisible();
  await expect.poll(async () => (await notebook.texts())[1]).toMatch(/line 60\n$/);
  await notebook.command('notebook:delete-cell', 2);
  await expect(notebook.offer).toContainText('print("next"');
  await notebook.command('notebook:undo-cell-action');
  await expect(notebook.offer).toBeHidden();
  goOn(notebook);
  await expect.poll(() => notebook.cells()).toEqual(undisturbed);

  ['go', 'midway'].forEach(name => fs.rmSync(beside(notebook.file, name)));
  await notebook.command('notebook:restart-run-all');
  await notebook.dialog.getByRole('button', { name: 'Confirm Kernel Restart' }).click();
  await midway(notebook);
  killServer();
  goOn(notebook);
  await expect.poll(() => notebook.cells()).toEqual(undisturbed);
});

test('cells that are run while the job is queued outlast a reload', async ({ launch }) => {
  const release = fillCluster();
  let notebook;
  try {
    await expect.poll(leftovers).toContain('RUNNING');
    notebook = await launch(WORK);
    await notebook.runAll();
    await expect.poll(states).toHaveLength(5);
    await notebook.reload();
    await expect.poll(notebook.prompts.bind(notebook)).toEqual(['*', '*', '*', '*', '*']);
    goOn(notebook);
  } finally {
    release();
  }
  await expect.poll(() => notebook.cells()).toEqual(undisturbed);
});

test('a page that closes just as its job is submitted finds that job again', async ({
  context
}) => {
  const notebook = new NotebookPage(context, writeNotebook('tether-kept', ['print(6 * 7)']));
  // JupyterLab gives a new session its notebook's path only in a second request.
  await context.route('**/api/sessions/*', route =>
    route.request().method() === 'PATCH' ? notebook.page.close() : route.continue()
  );
  await notebook.launch().catch(() => undefined);
  await expect.poll(() => notebook.page.isClosed()).toBe(true);
  await context.unrouteAll();
  await notebook.open();
  await notebook.runAll();
  await expect.poll(() => notebook.texts()).toEqual(['42\n']);
  expect(tether('ls')).toHaveLength(1);
});

test('widgets go on in a cell that still runs, and a question is asked again', async ({
  launch
}) => {
  const threaded = `import threading
def work():
    while not os.path.exists("more"): time.sleep(0.05)
    label.value = "second"
    print("from a thread")
display(label := w.Label("first"))
(thread := threading.Thread(target=work)).start(); thread.join()
print("Hello,", input("Name? "))`;
  const cells = [
    `import ipywidgets as w\n${WAIT}`,
    'w.interact(lambda n=3: print("square", n * n));',
    threaded
  ];
  const notebook = await launch(cells, 'tether-widgets');
  await notebook.runAll();
  await expect.poll(states).toHaveLength(3);
  await notebook.page.close();
  goOn(notebook);
  await expect.poll(states).toEqual(['ok', 'ok', 'running']);
  const { page } = await notebook.open();
  const running = notebook.cell(2).locator('.jp-OutputArea');
  await expect(running).toHaveText('first');
  await expect(page.getByText('widgets | Busy')).toBeVisible();
  fs.writeFileSync(beside(notebook.file, 'more'), '');
  await expect(running).toContainText(/second\s*from a thread\s*Name\?/);

  await notebook.reload();
  await running.locator('.jp-Stdin-input').fill('Ada');
  await page.keyboard.press('Enter');
  await expect(running).toContainText('Hello, Ada');
  await expect.poll(() => notebook.prompts()).toEqual([1, 2, 3]);
  await expect(page.locator('.jp-Stdin')).toHaveCount(0);

  const squares = notebook
    .cell(1)
    .locator('.jp-OutputArea')
    .getByText(/square \d/);
  await expect(squares).toHaveText(['square 9']);
  await notebook.cell(1).getByRole('slider').press('ArrowRight');
  await expect(squares).toHaveText(['square 16']);
});

test(
  'cleared output stays away, an edited cell is marked, and a deleted one is offered',
  { tag: '@looks' },
  async ({ launch }) => {
    const cells = [
      'print("cleared")',
      `${WAIT}\nprint("old")`,
      'print("deleted")',
      'print("last")'
    ];
    const notebook = await launch(cells);
    await notebook.runAll();
    await expect.poll(() => notebook.texts()).toEqual(['cleared\n', '', '', '']);
    await expect.poll(states).toHaveLength(4);
    await notebook.command('notebook:clear-cell-output', 0);
    await notebook.cell(1).getByRole('textbox').fill('print("new")');
    await notebook.command('notebook:delete-cell', 2);
    await notebook.save();
    await notebook.page.close();
    goOn(notebook);
    await finished();

    await notebook.open();
    await expect.poll(() => notebook.texts()).toEqual(['', 'old\n', 'last\n']);
    await expect(notebook.cell(1)).toContainText('this cell has been edited');
    await expect(notebook.offer).toContainText('print("deleted")');
    await look(notebook.page, 'offer');
    await notebook.offer.getByRole('button', { name: 'Add at the end' }).click();
    await expect.poll(() => notebook.texts()).toEqual(['', 'old\n', 'last\n', 'deleted\n']);
    await notebook.save();
    await notebook.reload();
    await notebook.command('notebook:run-cell', 2);
    await expect.poll(() => notebook.prompts()).toEqual([null, 2, 5, 3]);
    await expect(notebook.offer).toBeHidden();
  }
);

test('opening writes no file, a newer output in it is kept, and a discarded one stays away', async ({
  launch
}) => {
  const notebook = await launch(['print("first")', 'print("second")']);
  await notebook.runAll();
  await finished();
  await notebook.page.close();
  const file = path.join(home, notebook.file);
  const saved = JSON.parse(fs.readFileSync(file, 'utf8'));
  const outputs = [{ output_type: 'stream', name: 'stdout', text: 'from elsewhere\n' }];
  Object.assign(saved.cells[0], { execution_count: 7, outputs });
  fs.writeFileSync(file, JSON.stringify(saved));
  await notebook.open();
  await expect.poll(() => notebook.texts()).toEqual(['from elsewhere\n', 'second\n']);
  await expect(notebook.offer).toContainText('print("first")');
  expect(fs.readFileSync(file, 'utf8')).toBe(JSON.stringify(saved));

  await notebook.command('application:close');
  const marked = notebook.page.waitForResponse(/marks/);
  await notebook.dialog.getByRole('button', { name: 'Discard' }).click();
  await marked;
  await notebook.open();
  await expect(notebook.offer).toContainText('print("first")');
  expect(await notebook.texts()).toEqual(['from elsewhere\n', '']);
});

test(
  'a long cell and a batch job say when they are done',
  { tag: '@looks' },
  async ({ launch }) => {
    const notebook = await launch(['import time; time.sleep(61); print("slept")']);
    await notebook.runAll();
    await expect.poll(states).toEqual(['running']);
    await notebook.page.close();

    const batch = await launch(['print("one")', `${WAIT}\nprint("two")`], 'python3');
    const { page } = batch;
    await page.getByRole('listitem', { name: 'work.ipynb' }).click({ button: 'right' });
    await page.getByRole('menuitem', { name: 'Run on the Cluster…' }).click();
    await batch.dialog.getByLabel('Profile').first().selectOption('kept');
    await expect(batch.dialog.locator('.jp-tether-plan')).toContainText('node');
    await look(page, 'run form');
    await batch.dialog.getByRole('button', { name: /^(Save and )?Run$/ }).click();
    await expect(page.locator('#jp-tether-panel')).toContainText('1 of 2 cells');
    await look(page, 'run');
    goOn(batch);
    const toasts = page.locator('.jp-Notification-Toast-success');
    await toasts.filter({ hasText: 'work.ipynb has run.' }).getByTitle('Open').click();
    await expect.poll(() => batch.texts()).toEqual(['one\n', 'two\n']);
    await expect(toasts.filter({ hasText: 'work.ipynb: a cell has finished' })).toBeVisible();
    await look(page, 'finished');
  }
);
