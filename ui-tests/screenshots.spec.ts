/** Takes the manual's pictures: npm run suite screenshots */
import { expect, test } from './lab';
import { shutDownKernels } from './teardown';
import {
  asUser,
  bare,
  engines,
  fillCluster,
  leftovers,
  picture,
  saveProfile,
  threeNodes,
  writeSales
} from './site';

test.use({ tmpPath: 'analysis' });

test.beforeAll(() => {
  writeSales();
  asUser('sh', '-c', 'mkdir analysis && mv sales analysis');
});

test('a Spark kernel, with another in the queue', async ({ lab, page }) => {
  saveProfile('spark', threeNodes('spark', 'Spark on 3 nodes'));
  saveProfile('dask', threeNodes('dask', 'Dask on 3 nodes'));
  await lab.clickTile('Spark on 3 nodes');
  await expect(lab.status).toHaveText('3/3 workers');
  await lab.clickTile('Dask on 3 nodes');
  await expect(lab.status).toContainText('Queued: Waiting for enough nodes');
  await lab.showNotebook('Untitled.ipynb');

  await lab.run('sales = spark.read.parquet("sales")\nsales.printSchema()');
  const totals = await lab.run('sales.groupBy("region").sum("amount").orderBy("region").show()');
  await expect(totals).toContainText('2400020000');
  await lab.status.click();
  await lab.panel.getByRole('button', { name: 'worker-1' }).click();
  await expect(lab.log).toContainText('Finished task');
  await page.screenshot(picture('panel'));
  await lab.panel.getByRole('button', { name: 'Profiles' }).click();
  await lab.closeTab('Logs');
  await page.screenshot(picture('profiles'));
});

test('a kernel that runs out of memory', async ({ lab, page }) => {
  await shutDownKernels();
  saveProfile(
    'small',
    `display_name: Small\nscheduler: slurm\nmemory: 1GiB\nenvironment: {venv: ${bare}}`
  );
  await lab.clickTile('Small');
  await lab.run('import time\nblocks = []');
  await lab.run('while True:\n    blocks.append(b"x" * 2**27)\n    time.sleep(0.5)');
  await lab.banner.getByRole('button', { name: 'Show in the log' }).click();
  await expect(lab.markedLine).toBeVisible();
  await page.screenshot(picture('cause'));
});

test('the dialog, scaling and the dashboard', async ({ lab, page }) => {
  await shutDownKernels();
  saveProfile(
    'dask',
    `display_name: Dask\nscheduler: slurm\nengine: dask\nwalltime: 2h\nnodes: 3\ncores: 4\nmemory: 5GiB\nworkers: {count: 2, cores: 1, memory: 1GiB}\nenvironment: {venv: ~/analysis-env}`
  );
  asUser('ln', '-s', engines, 'analysis-env');
  const release = fillCluster(1);
  await lab.tile('Dask').waitFor();
  await expect.poll(leftovers).toContain('RUNNING');
  await lab.tile('Cluster…').click();
  await expect(lab.dialog).toContainText('nodes would start now');
  await page.screenshot(picture('launch'));
  await lab.dialog.getByRole('button', { name: 'Ask for that' }).click();
  await lab.confirm('Launch');
  release();
  await lab.openPanel();

  await (await lab.run('client')).locator('a[href*="/tether/pages/"]').first().waitFor();
  await lab.run(`def simulate(seed):
    return sum(n * seed % 7 for n in range(10**7))

sum(client.gather(client.map(simulate, range(400))))`);
  await expect(lab.progress).toContainText(/[1-9]\d of 400/);
  await lab.panel.getByLabel('Workers wanted').fill('3');
  await page.keyboard.press('Enter');
  await expect(lab.progress).toContainText(/([5-9]\d|\d{3}) of 400/);
  await lab.panel.getByRole('button', { name: 'Plots and timeline' }).click();
  await expect(lab.tab.locator('.jp-tether-worker polygon')).toHaveCount(6);
  await page.screenshot(picture('workers'));
  await lab.closeTab('Workers');
  await lab.panel.getByRole('button', { name: 'dashboard' }).click();
  await page.sidebar.close('left');
  await expect(
    page.frameLocator('.jp-tether-pages iframe').locator('.bk-Figure').first()
  ).toBeVisible();
  await expect(lab.progress).toContainText(/\d{3} of 400/);
  await page.screenshot(picture('pages'));
});
