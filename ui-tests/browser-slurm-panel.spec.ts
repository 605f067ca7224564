/** The panel, the tabs and the notebook's strips on a small screen. */
import type { NotebookPanel } from '@jupyterlab/notebook';
import type { Locator } from '@playwright/test';
import { expect, test, type Lab } from './lab';
import { look, viewport } from './looks';
import { bare, dask, fillCluster, leftovers, saveProfile } from './site';
import { shutDownKernels } from './teardown';

test.use({ viewport });
test.afterEach(async () => {
  await shutDownKernels();
  await expect.poll(leftovers).toBe('');
});

/** Presses Tab until this has the focus, and then Enter. */
async function pressByKeyboard({ page }: Lab, target: Locator): Promise<void> {
  for (let tabs = 0; !(await target.evaluate(each => each === document.activeElement)); tabs++) {
    expect(tabs).toBeLessThan(40);
    await page.keyboard.press('Tab');
  }
  await page.keyboard.press('Enter');
}

test('the panel fits, its tabs survive a reload, and nothing is red after a cancel or a shutdown', async ({
  lab,
  page
}) => {
  saveProfile(
    'three',
    `{display_name: Three nodes, scheduler: slurm, engine: dask, walltime: 2h, nodes: 3, cores: 2, memory: 3GiB,
workers: {count: 3, cores: 1, memory: 1GiB}, environment: {venv: ${dask}}}`
  );
  await lab.clickTile('Three nodes');
  await expect(lab.status).toHaveText('3/3 workers');

  await test.step('the summary', async () => {
    await lab.status.click();
    await expect(lab.workers).toHaveText(Array(3).fill(/%.*iB$/));
    for (const part of [...(await lab.workers.all()), lab.panel.getByText(/min left/)]) {
      await expect(part).toBeInViewport({ ratio: 1 });
    }
    await look(page, 'panel');
  });

  await test.step('a cancelled cell', async () => {
    const output = await lab.run(
      'import time; client.gather(client.map(time.sleep, [5 + n / 100 for n in range(200)]))'
    );
    await expect(lab.progress).toContainText('of 200 tasks');
    await look(page, 'progress');
    await lab.progress.getByRole('button', { name: 'Cancel' }).click();
    await expect(output).toContainText(/KeyboardInterrupt|cancelled/i);
    await expect(
      await lab.run('import gc; gc.collect(); client.submit(abs, -7).result()')
    ).toHaveText(/7$/);
    await expect(lab.notebook).not.toContainText('AllExit');
    await page.evaluate(() =>
      (window.jupyterapp.shell.currentWidget as NotebookPanel).context.save()
    );
  });

  await test.step('the tabs', async () => {
    await lab.selected.focus();
    await pressByKeyboard(lab, lab.panel.getByRole('button', { name: 'Plots and timeline' }));
    await expect(lab.tab.locator('.jp-tether-worker polygon')).toHaveCount(6);
    await expect(lab.tab.locator('.jp-tether-worked')).toHaveCount(3);
    await look(page, 'workers');
    await lab.panel.getByRole('button', { name: 'Logs', exact: true }).click();
    const stored = page.waitForResponse(response =>
      /"source":"worker-2"/.test(response.request().postData() ?? '')
    );
    await lab.tab.getByLabel('Log source').selectOption('worker-2');
    await expect(lab.log).toContainText('Registered to');
    const { width, height } = (await lab.log.boundingBox())!;
    expect([width > 900, height > 600]).toEqual([true, true]);
    await look(page, 'logs');

    await stored;
    await page.reload({ waitForIsReady: false });
    await expect(lab.tab.getByLabel('Log source')).toHaveValue('worker-2');
    await expect(lab.log).toContainText('Registered to');
    await lab.showNotebook('Workers');
    await expect(lab.tab.locator('.jp-tether-worker')).toHaveCount(3);
  });

  await test.step('the shutdown', async () => {
    await lab.command('Stop Tether Kernel');
    await lab.confirm('Stop');
    await expect(lab.selected).toContainText('Ended');
    await lab.showNotebook('Logs');
    await lab.tab.getByLabel('Log source').selectOption('job');
    await expect(lab.log).toContainText('The kernel was shut down.');
    await lab.tab.getByRole('button', { name: 'First error' }).click();
    await expect(page.locator('.jp-Notification-Toast-info')).toContainText('has logged no error');
    const ofOtherKernels = '.jp-tether-kernel[aria-current=false] *';
    await expect(page.locator(`[data-tone=bad]:not(${ofOtherKernels})`)).toHaveCount(0);
  });
});

test('a notebook says that it is queued, why, and until when', async ({ lab, page }) => {
  saveProfile('patient', `{scheduler: slurm, walltime: 1h, environment: {venv: ${bare}}}`);
  const strip = lab.notebook.locator('.jp-tether-queue');
  const release = fillCluster();
  try {
    await expect.poll(leftovers).toContain('RUNNING');
    await lab.clickTile('patient');
    await expect(strip).toContainText('The job is queued. Waiting for enough nodes to be free.');
    await expect(strip).toContainText(/Estimated start: .*\d:\d\d/);
    await expect(page.locator('#jp-main-statusbar')).not.toContainText('Unknown');
    await lab.status.click();
    await look(page, 'queued');
  } finally {
    release();
  }
  await expect(strip).toBeHidden();
  await expect(page.locator('#jp-main-statusbar')).toContainText('patient | Idle');
});

test("a refusal is whole, formatted and in the profile's words, and leads to the manual", async ({
  lab,
  page
}) => {
  saveProfile('unpaid', `{scheduler: slurm, partition: normal, account: nobody}`);
  await lab.clickTile('unpaid');
  const advice = lab.dialog.locator('.jp-tether-failure');
  await expect(advice.locator('code').first()).toHaveText('sshare -U');
  await expect(advice).toContainText('try another partition');
  await expect(advice).not.toContainText(/`|queue/);
  const isCut = await advice.evaluate(
    each => each.scrollWidth > each.clientWidth || each.scrollHeight > each.clientHeight
  );
  expect(isCut).toBe(false);
  await look(page, 'refusal');
  await lab.confirm('Help');
  const manual = page.locator('.jp-tether-manual');
  await expect(
    manual.getByRole('heading', { name: 'does not accept the account' })
  ).toBeInViewport();
  await look(page, 'manual');

  await manual.getByRole('link', { name: 'Slurm' }).first().click();
  await expect(manual.getByRole('heading', { level: 1 })).toHaveText(/^Slurm/);
  await lab.showNotebook('Untitled.ipynb');
  await lab.openPanel();
  await look(page, 'banner');
  await lab.banner.getByRole('button', { name: 'Check the profile' }).click();
  await expect(page.locator('.jp-tether-checkup')).toContainText('does not work yet');
  await look(page, 'check');
});
