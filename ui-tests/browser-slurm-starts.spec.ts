/** An impatient user and a slow server: every cell runs once, in order, and on the cluster. */
import type { NotebookPanel } from '@jupyterlab/notebook';
import fs from 'node:fs';
import { expect, test, type Lab } from './lab';
import { asUser, bare, fillCluster, home, leftovers, saveProfile, slowServer } from './site';
import { shutDownKernels } from './teardown';

const PROFILE = `scheduler: slurm\nenvironment: {venv: ${bare}}\n`;
const RAN = `${home}/ran`;
const CELLS = [1, 2, 3].map(n => `print(${n}, file=open("${RAN}", "a"), flush=True)`);

const ran = () => (fs.existsSync(RAN) ? fs.readFileSync(RAN, 'utf8').replaceAll('\n', '') : '');
const kernelName = (lab: Lab) => lab.notebook.locator('.jp-Toolbar-kernelName');
const prompts = (lab: Lab) => lab.notebook.locator('.jp-InputPrompt');
const question = (lab: Lab) => lab.dialog.filter({ hasText: 'Queue a Job?' });
const save = ({ page }: Lab) =>
  page.evaluate(() => (window.jupyterapp.shell.currentWidget as NotebookPanel).context.save());

let speedUp = (): void => undefined;

test.use({ sessions: null, terminals: null });
test.beforeAll(() => saveProfile('eager', PROFILE));
test.beforeEach(async ({ lab }) => {
  fs.rmSync(RAN, { force: true });
  await expect(lab.tile('eager')).toBeVisible();
  speedUp = slowServer();
});
test.afterEach(async () => {
  speedUp();
  await shutDownKernels();
  await expect.poll(leftovers).toBe('');
});

async function runCells(lab: Lab): Promise<void> {
  for (const code of CELLS) {
    await lab.run(code);
  }
}

async function endTheJob(lab: Lab): Promise<void> {
  asUser('scancel', '--user=tether-test');
  await expect(kernelName(lab)).toHaveText('No Kernel');
  fs.rmSync(RAN, { force: true });
}

async function expectEachCellOnce(lab: Lab): Promise<void> {
  await expect.poll(() => ran().length, { timeout: 60_000 }).toBeGreaterThanOrEqual(3);
  await expect(prompts(lab)).toHaveText(['[1]:', '[2]:', '[3]:', '[ ]:']);
  expect(ran()).toBe('123');
}

test('cells that are run at once after a click on the tile all run', async ({ lab }) => {
  await lab.clickTile('eager');
  await runCells(lab);
  await expectEachCellOnce(lab);
});

test('with no kernel, Run All asks once and runs every cell in order', async ({ lab, page }) => {
  await lab.clickTile('eager');
  await lab.awaitKernel();
  await runCells(lab);
  await expectEachCellOnce(lab);
  await endTheJob(lab);
  await page.menu.clickMenuItem('Run>Run All Cells');
  await lab.confirm('Queue the Job');
  await expectEachCellOnce(lab);
  await expect(lab.dialog).toBeHidden();
});

test('after "Not Now" there is no kernel, and Restart and Run All asks again', async ({
  lab,
  page
}) => {
  await lab.clickTile('eager');
  await lab.awaitKernel();
  await runCells(lab);
  await expectEachCellOnce(lab);
  await save(lab);
  await endTheJob(lab);
  speedUp();
  await page.reload({ waitForIsReady: false });
  await expect(question(lab)).toBeVisible();
  speedUp = slowServer();
  await lab.confirm('Not Now');
  const status = page.locator('.jp-StatusBar-TextItem', { hasText: 'No Kernel' });
  await expect(status).toHaveText('No Kernel', { timeout: 20_000 });
  await lab.notebook.getByRole('button', { name: 'Restart the kernel and run all cells' }).click();
  await lab.confirm('Queue the Job');
  await expect.poll(ran, { timeout: 60_000 }).toBe('123');
});

test("a notebook from the dialog gets the dialog's request again, and no local kernel", async ({
  lab,
  page
}) => {
  const LIMIT = '!squeue -h -j $SLURM_JOB_ID -o "limit %l"';
  await lab.tile('Cluster…').click();
  await lab.dialog.getByLabel('Profile', { exact: true }).selectOption('eager');
  await lab.dialog.getByLabel('Time limit').fill('45 min');
  await expect(lab.dialog).toContainText('For up to 45 min.');
  await lab.confirm('Launch');
  await lab.awaitKernel();
  await expect(await lab.run(LIMIT)).toContainText('limit 45:00');

  await endTheJob(lab);
  const output = await lab.run(LIMIT);
  await expect(question(lab)).toContainText('walltime 45 min', { timeout: 30_000 });
  await lab.confirm('Queue the Job');
  await expect(output).toContainText('limit 45:00');

  await test.step('also once Tether has forgotten the kernel', async () => {
    await save(lab);
    await endTheJob(lab);
    await expect.poll(() => asUser('jupyter-tether', 'ls', '--json')).toMatch(/^\[\]/);
    speedUp();
    asUser('sh', '-c', 'rm -r .local/share/jupyter/tether/kernels/*');
    await page.reload({ waitForIsReady: false });
    await expect(question(lab)).toContainText('walltime 45 min');
    await lab.confirm('Queue the Job');
    // The saved cells have outputs already, so this one's must differ.
    await expect(prompts(lab)).toHaveCount(3);
    await expect(await lab.run(LIMIT.replace('limit', 'again'))).toContainText('again 45:00');
  });
});

test('a notebook whose profile is gone gets a local kernel only by choice', async ({
  lab,
  page
}) => {
  saveProfile('passing', PROFILE);
  await lab.clickTile('passing');
  await lab.awaitKernel();
  await expect(await lab.run('6 * 7')).toContainText('42');
  await endTheJob(lab);
  fs.rmSync(`${home}/.jupyter/tether/profiles/passing.yaml`);
  await page.waitForFunction(
    () => !window.jupyterapp.serviceManager.kernelspecs.specs?.kernelspecs['tether-passing']
  );
  const output = await lab.run('6 * 8');
  await expect(lab.dialog).toContainText('"passing", which is gone', { timeout: 30_000 });
  await lab.confirm('Choose a Kernel');
  await lab.dialog.locator('select').selectOption({ label: 'Python 3 (ipykernel)' });
  await lab.confirm('Select Kernel');
  await expect(output).toContainText('48');
});

for (const button of ['Interrupt the kernel', 'Restart the kernel']) {
  test(`"${button}" drops the cells that wait in the queue, and clears their prompts`, async ({
    lab
  }) => {
    const release = fillCluster();
    try {
      await expect.poll(leftovers).toContain('RUNNING');
      await lab.clickTile('eager');
      await lab.awaitKernel();
      await runCells(lab);
      await expect(prompts(lab)).toHaveText(['[*]:', '[*]:', '[*]:', '[ ]:']);
      await lab.notebook.getByRole('button', { name: button, exact: true }).click();
      if (button.startsWith('Restart')) {
        await lab.confirm('Confirm Kernel Restart');
      }
      await expect(prompts(lab)).toHaveText(['[ ]:', '[ ]:', '[ ]:', '[ ]:'], { timeout: 30_000 });
      await expect(lab.progress).toBeHidden();
    } finally {
      release();
    }
    await expect(await lab.run('6 * 7')).toContainText('42');
    expect(ran()).toBe('');
  });
}
