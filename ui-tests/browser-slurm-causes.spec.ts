/** The cause is where the user is looking, and leads to the log. */
import fs from 'node:fs';
import { expect, test } from './lab';
import { look } from './looks';
import { bare, fillCluster, home, leftovers, saveProfile } from './site';
import { shutDownKernels } from './teardown';

const HTML = '<img src=x onerror="document.title=1"><b>bold</b>';

const profile = (environment: object) =>
  JSON.stringify({
    scheduler: 'slurm',
    memory: '400MiB',
    environment: { venv: bare, ...environment }
  });

test.afterEach(async () => {
  await shutDownKernels();
  await expect.poll(leftovers).toBe('');
});

test('a launch fails under a waiting cell, is checked and mended, and dies mid-cell', async ({
  lab,
  page
}) => {
  const toast = page.locator('.jp-Notification-Toast-error');

  await test.step('the failed launch', async () => {
    saveProfile('frail', profile({ setup: `echo 'ERROR: ${HTML}: Disk quota exceeded'; false` }));
    const release = fillCluster();
    let waiting;
    try {
      await expect.poll(leftovers).toContain('RUNNING');
      await lab.clickTile('frail');
      waiting = await lab.run('6 * 7');
      await page.menu.clickMenuItem('File>New Launcher');
    } finally {
      release();
    }
    await expect(toast).toContainText('a quota is used up');
    await lab.showNotebook('Untitled.ipynb');
    await expect(waiting).toContainText(`${HTML}: Disk quota exceeded`);
    await expect(lab.banner).toContainText('Delete files under that path');
    await expect(lab.banner).toContainText(HTML);
    await look(page, 'failed');
    await toast.getByRole('button', { name: 'Show' }).click();
    await expect(lab.markedLine).toContainText(`ERROR: ${HTML}`);
    await lab.closeTab('Logs');
    await lab.openPanel();
    await expect(lab.selected).toContainText(HTML);
    await expect(page.locator('img[src="x"], b:text("bold")')).toHaveCount(0);
  });

  await test.step('the check', async () => {
    const checkup = page.locator('.jp-tether-checkup');
    await lab.banner.getByRole('button', { name: 'Check the profile' }).click();
    await expect(checkup.locator('[data-state=failed]')).toContainText(HTML);
    const download = page.waitForEvent('download');
    await checkup.getByRole('button', { name: 'Download the Report' }).click();
    expect(fs.readFileSync(await (await download).path(), 'utf8')).toContain('Disk quota exceeded');
    saveProfile('frail', profile({}));
    await checkup.getByRole('button', { name: 'Check Again' }).click();
    await expect(checkup).toContainText('The profile works.');
    await expect(toast).toBeHidden();
  });

  await test.step('the death', async () => {
    await lab.showNotebook('Untitled.ipynb');
    await lab.banner.getByRole('button', { name: 'Launch again' }).click();
    await expect(lab.banner).toBeHidden();
    const running = await lab.run(`import os, time; print("before", flush=True)
while not os.path.exists("${home}/fill"): time.sleep(0.1)
held = b"x" * 2**29; time.sleep(600)`);
    // A flush of ipykernel's can return before the text has left the process.
    await expect(running).toContainText('before');
    fs.writeFileSync(`${home}/fill`, '');
    await expect(running).toContainText(/before[^]*ran out of memory[^]*"memory" above 400MiB/);
    await lab.banner.getByRole('button', { name: 'Show in the log' }).click();
    await expect(lab.markedLine).toContainText(/OverMemoryKill|out-of-memory killer/);
    await expect(toast).toHaveCount(0);
  });
});

test('the banner opens the launch form with the advised change', async ({ lab, page }) => {
  saveProfile(
    'slip',
    `{scheduler: slurm, partition: urgnet, memory: 400MiB, environment: {venv: ${bare}}}`
  );
  await lab.clickTile('slip');
  await expect(lab.banner).toContainText('Set "partition" (now urgnet)');
  await page.addLocatorHandler(lab.dialog.getByText('Error Starting Kernel'), () =>
    lab.confirm('Ok')
  );
  await lab.banner.getByRole('button', { name: 'Launch with the partition urgent…' }).dblclick();
  await expect(lab.dialog.getByLabel('Partition').first()).toHaveValue('urgent');
  await look(page, 'advised form');
  await lab.confirm('Launch');
  await expect(lab.banner).toBeHidden();
  const asked =
    'import os; print(os.environ["SLURM_JOB_PARTITION"], os.environ["SLURM_MEM_PER_NODE"])';
  await expect(await lab.run(asked)).toContainText('urgent 400');

  const cut = await lab.run('import time; held = b"x" * 2**29; time.sleep(600)');
  await expect(lab.banner).toContainText('It had 400MiB, and the partition urgent allows 6000MiB.');
  await expect(cut).toContainText('the partition urgent allows');
  await look(page, 'crash');
  // With cgroups, only the kernel is killed, and its job goes on.
  await lab.banner.getByRole('button', { name: /with 800MiB of memory…/ }).click();
  await expect(lab.dialog.getByLabel('Memory').first()).toHaveValue('800MiB');
  const profile = lab.dialog.getByLabel('Profile', { exact: true });
  await expect(profile).toBeFocused();
  await page.keyboard.press('Shift+Tab');
  await expect(lab.dialog.getByRole('button', { name: /^(Launch|Move)$/ })).toBeFocused();
  await page.keyboard.press('Tab');
  await expect(profile).toBeFocused();
  await lab.dialog.getByRole('button', { name: /^(Launch|Move)$/ }).click();
  await expect(lab.banner).toBeHidden();
  await expect(await lab.run(asked)).toContainText('urgent 800');
});
