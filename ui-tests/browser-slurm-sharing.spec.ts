/** Several notebooks, a terminal and a web app in one job. */
import { expect, test } from './lab';
import { look } from './looks';
import { expectTerminalAndWebApp } from './node-access';
import { asUser, bare, engines, leftovers, saveProfile } from './site';

const SUMS = {
  dask: 'client.submit(sum, client.map(abs, range(101))).result()',
  spark: 'spark.range(101).groupBy().sum().first()[0]'
};

const jobs = () => leftovers().match(/^job \d+/gm) ?? [];

test.beforeEach(() => expect.poll(leftovers).toBe(''));

for (const [engine, sum] of Object.entries(SUMS)) {
  test(`two notebooks compute on one ${engine} job, which ends with the last`, async ({
    lab,
    page
  }) => {
    saveProfile(
      `one-${engine}`,
      `{display_name: One ${engine}, scheduler: slurm, engine: ${engine}, walltime: 1h, cores: 4, memory: 5GiB,
workers: {count: 1, cores: 2, memory: 2GiB}, environment: {venv: ${engines}}}`
    );
    await lab.clickTile(`One ${engine}`);
    await expect(await lab.run(`own = 1; ${sum}`)).toContainText('5050');
    await lab.openPanel();
    await page.menu.clickMenuItem('File>New Launcher');
    const section = page.locator('.jp-Launcher-section:visible', {
      hasText: /Job \d+: One .*4 cores, 5.0 GiB, 5\d min left/
    });
    await section.scrollIntoViewIfNeeded();
    await look(page, 'shared job launcher');
    await section.getByText('Notebook', { exact: true }).click();
    await expect(page.getByRole('tab', { name: 'Untitled1.ipynb' })).toBeVisible();
    await expect(lab.notebook.locator('.jp-Spinner')).toBeHidden();
    await expect(await lab.run(`print("own" in dir(), ${sum})`)).toContainText('False 5050');
    await expect(lab.panel.getByRole('group', { name: /^Job/ }).getByRole('listitem')).toHaveCount(
      2
    );
    await look(page, 'shared job two');
    expect(jobs()).toHaveLength(1);

    await lab.showNotebook('Untitled.ipynb');
    await page.menu.clickMenuItem('Kernel>Shut Down Kernel');
    await expect(lab.selected).toContainText('Ended');
    await lab.showNotebook('Untitled1.ipynb');
    await expect(await lab.run(`${sum} + 1`)).toContainText('5051');
    await page.menu.clickMenuItem('Kernel>Shut Down Kernel');
    await expect.poll(leftovers).toBe('');
  });
}

test("the user's own job takes a notebook from the dialog and one from the picker, a terminal and a web app", async ({
  lab,
  page
}) => {
  saveProfile('within', `{display_name: Within, scheduler: slurm, environment: {venv: ${bare}}}`);
  const job = asUser(
    'sbatch',
    '--parsable',
    '--job-name=mine',
    '--time=30',
    '--wrap=exec sleep infinity'
  ).trim();
  try {
    await expect.poll(leftovers).toContain('RUNNING');
    await expect(lab.tile('Within')).toBeVisible();
    await lab.command('Launch a Tether Kernel');
    await lab.dialog.getByLabel('Profile', { exact: true }).selectOption('within');
    await lab.dialog.getByLabel('Job', { exact: true }).selectOption(job);
    await expect(lab.dialog.getByLabel('Time limit')).toBeHidden();
    await expect(lab.dialog.locator('.jp-tether-plan')).toContainText(job);
    await look(page, 'shared job dialog');
    await lab.confirm('Launch');
    await expect(lab.notebook).toBeVisible();
    await expect(lab.notebook.locator('.jp-Spinner')).toBeHidden();
    const printJob = 'import os; print("job", os.environ["SLURM_JOB_ID"])';
    await expect(await lab.run(printJob)).toContainText(`job ${job}`);

    await page.menu.clickMenuItem('File>New>Notebook');
    const picker = lab.dialog.getByRole('combobox');
    await picker.selectOption({ label: await picker.getByText(`Job ${job}: Within`).innerText() });
    await look(page, 'picker');
    await lab.confirm('Select');
    await expect(await lab.run(printJob)).toContainText(`job ${job}`);
    await lab.openPanel();
    await expectTerminalAndWebApp(lab);

    await lab.panel.getByRole('button', { name: 'Stop All…' }).click();
    await expect(lab.dialog).toContainText(`Job ${job} is your own, and goes on.`);
    await look(page, 'stop all');
    await lab.confirm('Stop');
    await expect(lab.panel.getByRole('group', { name: /^Job/ })).toBeHidden();
    expect(leftovers()).toContain(`job ${job} RUNNING`);
    expect(leftovers()).not.toContain('ipykernel');
  } finally {
    asUser('scancel', job);
  }

  await expect.poll(leftovers).toBe('');
  const plan = () =>
    page.request.post(`${process.env.TETHER_URL}/tether/api/plan`, { data: { profile: 'within' } });
  await expect.poll(async () => (await (await plan()).json()).jobs).toEqual([]);
  await lab.showNotebook('Untitled.ipynb');
  const again = await lab.run('import os; print("job", os.environ["SLURM_JOB_NAME"])');
  await lab.confirm('Queue the Job');
  await expect(again).toContainText('job within-tether-');
  await page.menu.clickMenuItem('Kernel>Shut Down Kernel');
});

test('a Bokeh app that a cell starts works with no option', async ({ lab, page }) => {
  saveProfile('web', `{display_name: Web, scheduler: slurm, environment: {venv: ${engines}}}`);
  await lab.clickTile('Web');
  await lab.run(`%%writefile app.py
import socket
from bokeh.io import curdoc
from bokeh.models import Button
button = Button(label="Ask")
button.on_click(lambda: button.update(label="This is " + socket.gethostname()))
curdoc().add_root(button)`);
  await lab.run('import subprocess; app = subprocess.Popen(["bokeh", "serve", "app.py"])');
  await lab.openPanel();
  const link = lab.panel.getByRole('link', { name: 'Port 5006: bokeh' });
  await expect(link).toBeVisible();
  const opened = page.context().waitForEvent('page');
  await link.click();
  const app = await opened;
  await app.getByRole('button', { name: 'Ask' }).click();
  await expect(app.getByRole('button', { name: 'This is node1' })).toBeVisible();
  await app.close();
  await page.menu.clickMenuItem('Kernel>Shut Down Kernel');
  await expect.poll(leftovers).toBe('');
});
