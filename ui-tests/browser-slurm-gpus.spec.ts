/** Slurm's dummy GPUs and a stand-in for nvidia-smi, in the dialog and the panel. */
import { expect, test } from './lab';
import { look } from './looks';
import { dask, leftovers, saveProfile } from './site';

test.beforeEach(() => expect.poll(leftovers).toBe(''));

test("the dialog offers the queue's GPUs and the user's QOS, and the panel shows each GPU", async ({
  lab
}) => {
  saveProfile(
    'gpus',
    `display_name: With GPUs
scheduler: slurm
engine: dask
cores: 2
memory: 3GiB
environment:
  venv: ${dask}
  setup: export PATH=${process.env.TETHER_SITE}/nvidia:$PATH
`
  );
  await expect(lab.tile('With GPUs')).toBeVisible();
  await lab.tile('Cluster…').click();
  await lab.dialog.getByLabel('Profile', { exact: true }).selectOption('gpus');
  const gpus = lab.dialog.getByLabel(/^GPUs( per node)?$/);
  await expect(lab.dialog).toContainText('up to 2 × a100');
  await gpus.fill('a100:2');
  await lab.dialog.getByLabel('QOS').selectOption('special');
  await expect(lab.dialog.getByLabel('QOS').locator('option')).not.toContainText(['staff']);
  await look(lab.page, 'GPUs dialog');
  await lab.confirm('Launch');

  await expect(await lab.run('import os; os.environ["SLURM_JOB_QOS"]')).toContainText('special');
  await lab.status.click();
  await lab.panel.getByRole('button', { name: 'Plots and timeline' }).click();
  await expect(lab.tab.locator('.jp-tether-gpu')).toHaveText([
    /GPU 087%30.0 GiB of 40.0 GiB/,
    /GPU 10%/
  ]);
  await look(lab.page, 'GPUs panel');
  await lab.command('Stop Tether Kernel');
  await lab.confirm('Stop');
  await expect(lab.selected).toContainText(/It held [\d.]+ GPU hours/);
});
