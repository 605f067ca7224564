/** The launch dialog, the queue's adviser, and kernels that start before their notebook. */
import fs from 'node:fs';
import { expect, test } from './lab';
import { asUser, bare, fillCluster, home, leftovers, saveProfile } from './site';
import { shutDownKernels } from './teardown';

const WIDE = `# For the big runs.
scheduler: slurm
nodes: 3 # all there are
cores: 2
walltime: 1h
environment: {venv: ${bare}}
`;
const queued = (format: string) =>
  asUser('squeue', '--me', '--noheader', `--format=${format}`).trim();

test.beforeAll(() => saveProfile('wide', WIDE));
test.afterEach(async () => {
  await shutDownKernels();
  await expect.poll(leftovers).toBe('');
});

test('the dialog checks, advises, saves and launches', async ({ lab }) => {
  const { dialog } = lab;
  const release = fillCluster(1);
  try {
    await expect.poll(leftovers).toContain('RUNNING');
    await expect(lab.tile('wide')).toBeVisible();
    await lab.tile('Cluster…').click();
    await dialog.getByLabel('Profile', { exact: true }).selectOption('wide');
    await dialog.getByLabel('Queue', { exact: true }).selectOption('preemptible');
    await dialog.getByLabel('Time limit').fill('9h');
    await expect(dialog).toContainText('The queue preemptible allows at most 8 h.');
    await expect(dialog.getByRole('button', { name: 'Launch' })).toBeDisabled();
    await dialog.getByLabel('Time limit').fill('45 min');
    await dialog.getByLabel('Memory per node').fill('3GiB');
    await expect(dialog).toContainText('3 nodes: the kernel. For up to 45 min.');
    await expect(dialog).toContainText(/Estimated start: .*2 nodes would start now/);
    await dialog.getByRole('button', { name: 'Ask for that' }).click();
    await expect(dialog).toContainText('Estimate: it would start now.');
    await dialog.getByText('Job script').click();
    await expect(dialog.locator('pre')).toContainText('#SBATCH --nodes=2');

    await lab.confirm('Launch');
    await expect(await lab.run('6 * 7')).toContainText('42');
    expect(queued('%P %D %l %m %T')).toBe('preemptible 2 45:00 3G RUNNING');
    await expect(lab.page.locator('.jp-tether-clock')).toHaveText(/^4\d min left$/);
  } finally {
    release();
  }

  await lab.command('Launch a Tether Kernel');
  await dialog.getByLabel('Nodes').fill('1');
  await dialog.getByText('Save as a profile').click();
  await dialog.getByRole('button', { name: 'Change this profile' }).click();
  await expect(dialog).toContainText('Saved in');
  const saved = fs.readFileSync(`${home}/.jupyter/tether/profiles/wide.yaml`, 'utf8');
  expect(saved).toBe(WIDE.replace('nodes: 3', 'nodes: 1'));
  await lab.confirm('Cancel');
});

test('a kernel from the terminal is picked while it waits, and takes a smaller offer', async ({
  lab,
  page
}) => {
  saveProfile('ahead', WIDE);
  const release = fillCluster(2);
  try {
    await expect.poll(leftovers).toContain('RUNNING');
    const { id, jobs } = JSON.parse(asUser('jupyter-tether', 'start', 'ahead', '--json'));
    await page.sidebar.openTab('jp-running-sessions');
    await expect(page.locator('#jp-running-sessions')).toContainText('ahead');
    await lab.clickTile('Python 3 (ipykernel)');
    await lab.awaitKernel();
    await expect(await lab.run('6 * 7')).toContainText('42');
    await lab.notebook.locator('.jp-Toolbar-kernelName').click();
    await lab.dialog.locator('select').selectOption(JSON.stringify({ id }));
    await lab.confirm('Select Kernel');
    await lab.status.click();
    const waiting = await lab.run('import os; print("job", os.environ["SLURM_JOB_ID"])');
    await expect(lab.progress).toContainText('Waiting for the kernel. Queued');
    await expect(lab.selected).toContainText(
      /Estimated start: .*No job is ahead.*1 node would start now/
    );
    await lab.selected.getByRole('button', { name: 'Ask for that' }).click();
    await expect(waiting).toContainText(`job ${jobs[0].id}`);
    expect(queued('%D')).toBe('1');
  } finally {
    release();
  }
});
