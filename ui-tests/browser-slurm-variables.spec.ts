/** Variables that outlive their job: the dialog that moves a kernel, and the banner that resumes one. */
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { expect, test } from './lab';
import { look } from './looks';
import { bare, fillCluster, home, leftovers, saveProfile } from './site';

const jobs = () => leftovers().match(/(?<=^job )\d+(?= .*tether-)/gm) ?? [];

test.beforeEach(async () => {
  await expect.poll(leftovers).toBe('');
  saveProfile(
    'keeper',
    `{display_name: Keeper, scheduler: slurm, cores: 1, memory: 1GiB, walltime: 1h, environment: {venv: ${bare}}}`
  );
});

test('a kernel moves to a larger job while its notebook goes on, and asks about what stays behind', async ({
  lab,
  page,
  tmpPath
}) => {
  const strip = lab.notebook.locator('.jp-tether-variables');
  await lab.clickTile('Keeper');
  await lab.run('log = open("log.txt", "w")');
  await expect(await lab.run('import os, time; rows = [1, 2]; len(rows)')).toContainText('2');
  await lab.openPanel();
  const release = fillCluster(2);
  try {
    await lab.panel.getByRole('button', { name: 'Change Resources…' }).click();
    await lab.dialog.getByLabel('Memory').first().fill('2GiB');
    await lab.dialog.getByLabel('Cores').first().fill('4');
    await expect(lab.dialog.locator('.jp-tether-plan')).toContainText('Estimated start');
    await look(page, 'variables dialog');
    await lab.dialog.getByRole('button', { name: 'Move' }).dblclick();
    await expect(lab.dialog).toContainText('log: It is or holds a file. Made in cell [1]');
    await look(page, 'variables question');
    await lab.confirm('Move Without Them');
    await expect(strip).toContainText('once that runs');
    await expect(
      await lab.run('lines = (row for row in rows); rows.append(3); rows')
    ).toContainText('[1, 2, 3]');
    await look(page, 'variables waiting');
    expect(jobs()).toHaveLength(2);
  } finally {
    release();
  }
  await expect(strip).toContainText('lines: It is or holds a generator.');
  await look(page, 'variables asking');
  const first = await lab.run('while not os.path.exists("go"): time.sleep(0.1)\nprint("first")');
  const second = await lab.run('print(os.environ["SLURM_MEM_PER_NODE"], rows)');
  await strip.getByRole('button', { name: 'Move without them' }).click();
  await expect(strip).toContainText('as soon as no cell runs');
  await expect
    .poll(() => spawnSync('grep', ['-rq', 'The next job runs', `${home}/.local`]).status)
    .toBe(0);
  fs.writeFileSync(`${home}/${tmpPath}/go`, '');
  await expect(first).toHaveText('first');
  await expect(second).toContainText('2048 [1, 2, 3]');
  await expect(strip).toContainText('This job has 3 variables, from after cell [4].');
  await strip.getByRole('button', { name: 'Made in cell [1]' }).click();
  await expect(lab.notebook.locator('.jp-Cell.jp-mod-active')).toContainText('log.txt');
  await expect.poll(jobs).toHaveLength(1);
  await lab.openLog('job');
  await expect(lab.log).toContainText('The kernel has come from job');
  await lab.closeTab('Logs');
  await look(page, 'variables moved');
  await expect(lab.notebook.locator('.jp-InputPrompt')).toHaveText(
    [1, 2, 3, 4, 5, ' '].map(count => `[${count}]:`)
  );

  await lab.run('hog = [bytearray(2**26) for _ in range(50)]; time.sleep(600)');
  await expect(lab.banner).toContainText('memory');
  expect(await strip.count()).toBe(0);
  await look(page, 'variables memory');
  await lab.banner.getByRole('button', { name: 'Resume with Variables and More Memory…' }).click();
  await expect(lab.dialog.getByLabel('Memory').first()).toHaveValue('4GiB');
  await lab.confirm('Resume');
  await expect(lab.banner).toBeHidden();
  await expect(await lab.run('print(os.environ["SLURM_MEM_PER_NODE"], rows)')).toContainText(
    '4096 [1, 2, 3]'
  );
  await page.menu.clickMenuItem('Kernel>Shut Down Kernel');
  await expect.poll(leftovers).toBe('');
});

test('the banner of an ended kernel resumes it, once however often it is clicked', async ({
  lab,
  page
}) => {
  await lab.clickTile('Keeper');
  await expect(await lab.run('import time; total = 41; total')).toContainText('41');
  const running = await lab.run('total += 1; print("begun"); time.sleep(600)');
  await expect(running).toContainText('begun');
  // The click comes before the page has learned that the server has dropped the session.
  const sessions = async () =>
    (await page.request.get(`${process.env.TETHER_URL}/api/sessions`)).json();
  let stale = await sessions();
  await page.route(/api\/sessions/, route => {
    stale = route.request().method() === 'GET' && stale;
    return stale ? route.fulfill({ json: stale }) : route.fallback();
  });
  execFileSync('scancel', jobs());
  await expect.poll(sessions).toEqual([]);
  await expect(lab.banner).toContainText(
    'Saved: 2 variables, from the middle of cell [2] (1 MiB).'
  );
  await lab.openPanel();
  await expect(lab.selected).toContainText(/Kept for 6 d 23 h/);
  await look(page, 'variables ended');
  await lab.banner.getByRole('button', { name: 'Resume with Variables' }).dblclick();
  const output = await lab.run('total');
  await expect(output).toContainText('42');
  await expect(output).toContainText('the middle of cell [2]');
  await look(page, 'variables resumed');
  expect(jobs()).toHaveLength(1);

  await expect(await lab.run('total += 1; total')).toContainText('43');
  await page.keyboard.press('ControlOrMeta+S');
  await lab.dialog.getByRole('button', { name: 'Rename' }).click();
  execFileSync('scancel', jobs());
  await expect(lab.banner).toContainText('from after cell [4]');
  await expect(lab.notebook.locator('.jp-Toolbar-kernelName')).toHaveText('No Kernel');
  const later = await lab.run('total + 1');
  await look(page, 'variables asked');
  await lab.confirm('Resume with Variables');
  await expect(later).toContainText('44');
  await page.menu.clickMenuItem('Kernel>Shut Down Kernel');
  await expect.poll(leftovers).toBe('');
});
