/** With jupyter-collaboration, pages share one document. browser-slurm-outputs.spec.ts runs with it too. */
import { expect, test, type Route } from '@playwright/test';
import fs from 'node:fs';
import { beside, NotebookPage, writeNotebook } from './notebook-page';
import { bare, saveProfile } from './site';
import { shutDownKernels } from './teardown';

const COUNT = `import os, time
for n in range(200):
    print(n, flush=True)
    while n == 50 and not os.path.exists("go"): time.sleep(0.05)
    time.sleep(0.02)`;
const lines = (count: number) => Array.from({ length: count }, (_, n) => `${n}\n`).join('');

test.afterEach(shutDownKernels);

for (const late of [true, false]) {
  const others = late ? 'one is opened after' : 'both were open before';
  test(`two pages show each line once, if ${others} the one that ran the cell closes`, async ({
    context
  }) => {
    saveProfile('shared', `scheduler: slurm\nenvironment: {venv: ${bare}}\n`);
    const file = writeNotebook('tether-shared', [COUNT, 'print("next")']);
    const first = await new NotebookPage(context, file).launch();
    const second = await new NotebookPage(context, file).open();
    const third = new NotebookPage(context, file);
    await (late || third.open());
    await second.cell(1).getByRole('textbox').fill('print("shared")');
    await expect(first.cell(1)).toContainText('shared');
    await first.runAll();
    await expect.poll(() => second.texts()).toEqual([lines(51), '']);
    await first.page.close();
    await (late && third.open());
    fs.writeFileSync(beside(file, 'go'), '');
    for (const each of [second, third]) {
      await expect.poll(() => each.prompts()).toEqual([1, 2]);
      await expect.poll(() => each.texts()).toEqual([lines(200), 'shared\n']);
    }
  });
}

for (const fate of ['continue', 'abort'] as const) {
  test(`a cell that is deleted while a reloaded page fetches an output is offered: ${fate}`, async ({
    context
  }) => {
    saveProfile('kept', `scheduler: slurm\nenvironment: {venv: ${bare}}\n`);
    const cells = ['print("done")', COUNT, 'print("next")'];
    const notebook = await new NotebookPage(context, writeNotebook('tether-kept', cells)).launch();
    await notebook.runAll();
    // Only an output that the file may have a newer one of is fetched before the others are placed.
    await expect
      .poll(() => fs.readFileSync(beside(notebook.file, 'work.ipynb'), 'utf8'))
      .toContain('"50\\n"');
    const { page } = notebook;
    const fetching = new Promise<Route>(
      held => void page.route(/\/executions\/\w/, held, { times: 1 })
    );
    await notebook.reload();
    const request = await fetching;
    await notebook.command('notebook:delete-cell', 2);
    await request[fate]();
    await expect(notebook.offer).toContainText('print("next")');
    await shutDownKernels();
  });
}
