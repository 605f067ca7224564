/** The installed wheel, a user who is not root, and a real Hadoop that cannot see their files. */
import { expectPagesAndProgress } from './engine-pages';
import { application, workerNodes } from './hadoop';
import { expect, test, type Lab } from './lab';
import {
  asUser,
  bare,
  dask,
  leftovers,
  saveProfile,
  sparkOnYarn,
  TOTALS,
  uploadSales
} from './site';

const HOSTS = "['node1', 'node2']";
const PLAIN = `scheduler: yarn\nenvironment: {venv: ${bare}}\n`;

const CASES = {
  dask: {
    environment: () => `{venv: ${dask}}`,
    logged: 'Registered to:',
    // pyarrow's own reader needs libhdfs, which Hadoop's Maven artifacts do not hold.
    code: `import socket, dask.dataframe as dd
sales = dd.read_parquet("webhdfs://master:9870/user/tether-test/sales", storage_options={"user": "tether-test"})
sales = sales.map_partitions(lambda part: part.assign(host=socket.gethostname())).persist()
totals = sorted(sales.groupby("region").amount.sum().compute().to_dict().items())
print(totals, sorted(sales.host.unique().compute()))`
  },
  spark: {
    environment: sparkOnYarn,
    logged: 'Finished task',
    code: `import socket; from pyspark.sql import functions as F
sales = spark.read.parquet("hdfs:///user/tether-test/sales").withColumn("host", F.udf(lambda _: socket.gethostname())("amount"))
rows = sales.groupBy("region").agg(F.sum("amount"), F.collect_set("host")).collect()
print(sorted(row[:2] for row in rows), sorted({host for row in rows for host in row[2]}))`
  }
};

test.beforeAll(uploadSales);
test.afterEach(() => expect.poll(leftovers).toBe(''));

for (const [engine, { code, environment, logged }] of Object.entries(CASES)) {
  test(`a ${engine} tile aggregates Parquet from HDFS on both nodes`, async ({ lab, page }) => {
    const title = `Hadoop ${engine}`;
    const workers = 'workers: {count: 2, cores: 3, memory: 1GiB}';
    saveProfile(
      engine,
      `display_name: ${title}\nscheduler: yarn\nengine: ${engine}\n${workers}\nenvironment: ${environment()}\n`
    );
    await lab.clickTile(title);
    await lab.status.click();
    if (engine === 'dask') {
      await expect(lab.status).toHaveText(/^Packing the environment: \d+%$/);
      await expect(lab.selected.getByRole('progressbar')).toBeVisible();
    }
    await expect(lab.status).toHaveText('2/2 workers');
    await expect(await lab.run(code)).toContainText(`${TOTALS} ${HOSTS}`);

    const { id, state, runningContainers } = application(title)!;
    expect([state, runningContainers]).toEqual(['RUNNING', 3]);
    await expect(lab.panel.getByRole('group', { name: `Job ${id}` })).toContainText('2/2 workers');
    await expect(lab.workers).toHaveText(Array(2).fill(/^worker-\dnode\d\d+%[1-9][\d.]* [MG]iB$/));
    const hosts = await lab.workers.locator('.jp-tether-host').allTextContents();
    expect([hosts.sort(), workerNodes(id)]).toEqual(Array(2).fill(['node1', 'node2']));
    await lab.panel.getByRole('button', { name: 'worker-2' }).click();
    await expect(lab.log).toContainText(logged);
    await lab.closeTab('Logs');
    await expectPagesAndProgress(lab, engine as keyof typeof CASES, 2);

    await page.menu.clickMenuItem('Kernel>Shut Down Kernel');
    await expect(lab.selected).toContainText('Ended');
    await lab.panel.getByRole('button', { name: 'worker-1' }).click();
    await expect(lab.log).toContainText(logged);
  });
}

test('an accepted application says why it waits, and can be shut down', async ({ lab, page }) => {
  saveProfile('first', `${PLAIN}queue: urgent\n`);
  saveProfile('second', `${PLAIN}queue: urgent\n`);
  await lab.clickTile('first');
  await expect(lab.status).toHaveText(/^On node\d$/);
  await lab.clickTile('second');
  await expect(lab.status).toHaveText('Queued: The queue runs as many applications as it may.');
  expect(application('second')?.state).toBe('ACCEPTED');

  await page.menu.clickMenuItem('Kernel>Shut Down Kernel');
  await expect.poll(() => application('second')?.state).toBe('KILLED');
  await lab.showNotebook('Untitled.ipynb');
  await page.menu.clickMenuItem('Kernel>Shut Down Kernel');
});

async function expectFailure(
  lab: Lab,
  name: string,
  profile: string,
  summary: string,
  explained: RegExp
): Promise<void> {
  saveProfile(name, profile);
  await lab.clickTile(name);
  await expect(lab.banner).toContainText(summary);
  // After a refusal that comes within seconds, the dialog about it is in front.
  await lab.banner.getByText('Show in the log').dispatchEvent('click');
  await lab.page.evaluate(() => window.jupyterapp.commands.execute('tether:show-panel'));
  await expect(lab.selected).toContainText(explained);
}

test('an unknown queue is named', ({ lab }) =>
  expectFailure(
    lab,
    'astray',
    `${PLAIN}queue: nowhere\n`,
    'YARN has no such queue',
    /to unknown queue: nowhere/
  ));

test('a container that is too large is named', ({ lab }) =>
  expectFailure(
    lab,
    'huge',
    `${PLAIN}memory: 64GiB\n`,
    'would need 64GiB, and YARN allows at most 8GiB',
    /Lower "memory"/
  ));

test("a failed localisation shows the ResourceManager's words, and the way out", async ({
  lab
}) => {
  asUser('venv-pack', '--quiet', '--compress-level=1', '--prefix', bare, '--output', 'own.tar.gz');
  const cached = `.tether/cache/${asUser('sha256sum', 'own.tar.gz').slice(0, 64)}`;
  asUser('hadoop', 'fs', '-mkdir', '-p', cached);
  asUser('sh', '-c', `head -c 100000 own.tar.gz | hadoop fs -put - ${cached}/environment.tar.gz`);
  const profile = 'scheduler: yarn\nenvironment: {ship: ~/own.tar.gz}\n';
  const wayOut = new RegExp(`hadoop fs -rm -r hdfs:\\S+${cached}.*gzip`);
  await expectFailure(lab, 'damaged', profile, 'could not fetch or unpack the environment', wayOut);
  await expect(lab.log).toContainText('exitCode: -1000');
});
