/** The installed wheel, a user who is not root, and a real Slurm. */
import { expectPagesAndProgress } from './engine-pages';
import { expect, test } from './lab';
import {
  asUser,
  engines,
  fillCluster,
  home,
  leftovers,
  saveProfile,
  threeNodes,
  TOTALS,
  writeSales
} from './site';

const HOSTS = "['node1', 'node2', 'node3']";
const PLAIN = `scheduler: slurm\nenvironment: {venv: ${engines}}\n`;

const CASES = {
  dask: {
    logged: 'Registered to:',
    code: `import socket, dask.dataframe as dd
sales = dd.read_parquet("${home}/sales")
sales = sales.map_partitions(lambda part: part.assign(host=socket.gethostname())).persist()
totals = sorted(sales.groupby("region").amount.sum().compute().to_dict().items())
print(totals, sorted(sales.host.unique().compute()))`
  },
  spark: {
    logged: 'Finished task',
    code: `import socket; from pyspark.sql import functions as F
sales = spark.read.parquet("${home}/sales").withColumn("host", F.udf(lambda _: socket.gethostname())("amount"))
rows = sales.groupBy("region").agg(F.sum("amount"), F.collect_set("host")).collect()
print(sorted(row[:2] for row in rows), sorted({host for row in rows for host in row[2]}))`
  }
};

test.beforeAll(writeSales);
test.beforeEach(() => expect.poll(leftovers).toBe(''));

for (const [engine, { code, logged }] of Object.entries(CASES)) {
  test(`a ${engine} tile aggregates Parquet on three nodes, and leaves nothing`, async ({
    lab,
    page
  }) => {
    saveProfile(engine, threeNodes(engine, `Cluster ${engine}`));
    await lab.clickTile(`Cluster ${engine}`);
    await expect(await lab.run(code)).toContainText(`${TOTALS} ${HOSTS}`);

    await expect(lab.status).toHaveText('3/3 workers');
    await lab.status.click();
    await expect(lab.panel.getByRole('group', { name: /^Job \d+/ })).toContainText(
      /3 nodes12 cores.*1 h 5\d min left/
    );
    await expect(lab.workers).toHaveText(Array(3).fill(/^worker-\dnode\d\d+%[\d.]+ [MG]iB$/));
    const hosts = await lab.workers.locator('.jp-tether-host').allTextContents();
    expect(hosts.sort()).toEqual(['node1', 'node2', 'node3']);
    await lab.panel.getByRole('button', { name: 'worker-2' }).click();
    await expect(lab.log).toContainText(logged);
    await lab.closeTab('Logs');
    await expectPagesAndProgress(lab, engine as keyof typeof CASES, 3);

    expect(leftovers()).toMatch(/^job \d+ RUNNING[^]*^tether/m);
    await page.menu.clickMenuItem('Kernel>Shut Down Kernel');
    await expect(lab.selected).toContainText('Ended');
    await expect.poll(leftovers).toBe('');
  });
}

test('from the kernel picker, then restart and stop from the panel', async ({ lab }) => {
  saveProfile('picked', threeNodes('dask', 'Picked'));
  await expect(lab.tile('Picked')).toBeVisible();
  await lab.clickTile('Python 3 (ipykernel)');
  await lab.awaitKernel();
  await expect(await lab.run('6 * 7')).toContainText('42');
  await lab.notebook.locator('.jp-Toolbar-kernelName').click();
  await lab.dialog.locator('select').selectOption({ label: 'Picked' });
  await lab.confirm('Select Kernel');
  await expect(lab.status).toBeVisible();
  await expect(await lab.run(CASES.dask.code)).toContainText(`${TOTALS} ${HOSTS}`);
  await expect(lab.status).toHaveText('3/3 workers');

  const job = asUser('squeue', '--me', '--noheader', '--format=%i').trim();
  await lab.status.click();
  await lab.panel.getByRole('button', { name: 'Restart the kernel' }).click();
  await lab.confirm('Restart');
  await lab.openLog('job');
  await expect(lab.log).toContainText(/The kernel is ready[^]*The kernel is ready/);
  const after =
    'import os; print("sales" in dir(), len(client.nthreads()), os.environ["SLURM_JOB_ID"])';
  await expect(await lab.run(after)).toContainText(`False 3 ${job}`);

  await lab.command('Stop Tether Kernel');
  await lab.confirm('Stop');
  await expect(lab.status).toHaveText('Ended');
  await expect.poll(leftovers).toBe('');
});

test('a queued kernel says why, and runs its cell when the job starts', async ({ lab }) => {
  saveProfile('waiting', PLAIN);
  const release = fillCluster();
  try {
    await expect.poll(leftovers).toContain('RUNNING');
    await lab.clickTile('waiting');
    await expect(lab.status).toHaveText('Queued: Waiting for enough nodes to be free.');
    await lab.run('print("typed", "early")');
    await lab.status.click();
    await expect(lab.selected).toContainText('Waiting for enough nodes to be free.');

    await lab.clickTile('Python 3 (ipykernel)');
    await lab.awaitKernel();
    await expect(await lab.run('6 * 7')).toContainText('42');
  } finally {
    release();
  }
  await lab.showNotebook('Untitled.ipynb');
  await expect(lab.notebook.locator('.jp-OutputArea').first()).toContainText('typed early');

  asUser('scancel', '--user=tether-test');
  await expect(lab.banner).toContainText('cancelled from outside');
  await expect(lab.notebook.locator('.jp-Toolbar-kernelName')).toHaveText('No Kernel');
});

test("a refusal shows Slurm's own words", async ({ lab }) => {
  saveProfile('astray', `${PLAIN}queue: nowhere\n`);
  await lab.clickTile('astray');
  await expect(lab.dialog).toContainText('Invalid partition name specified');
  await expect(lab.banner).toContainText('Set "queue" (now nowhere)');
});
