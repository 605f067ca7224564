/** A new user on a laptop, which reaches only the login node's sshd. */
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from './lab';
import { look } from './looks';
import { expectTerminalAndWebApp } from './node-access';
import { asUser, dask, home, leftovers } from './site';

const sshd = path.join(path.dirname(process.env.SLURM_CONF!), 'sshd');
const password = fs.readFileSync(`${sshd}/tether-test.password`, 'utf8').trim();
const logins = () => fs.readFileSync(`${sshd}/log`, 'utf8').split('Accepted password').length;

function killSsh(): void {
  const pids = execFileSync('ip', ['netns', 'pids', `${process.env.TETHER_NAMESPACES}-laptop`]);
  const listed = execFileSync('ps', [
    '-o',
    'pid=,comm=',
    '-p',
    String(pids).trim().replaceAll('\n', ',')
  ]);
  process.kill(Number(/(\d+) ssh$/m.exec(String(listed))![1]), 'SIGKILL');
}

test('from the empty panel to Dask on Slurm, with a password', async ({ lab, page }) => {
  fs.mkdirSync(`${sshd}/tether-test/venvs`, { recursive: true });
  execFileSync('ln', ['-sfn', dask, `${sshd}/tether-test/venvs/dask`]);
  asUser('sh', '-c', 'mkdir -p .ssh; printf "Host cluster\\nHostName 10.79.0.5\\n" > .ssh/config');
  const question = page.getByRole('dialog', { name: 'Log In to cluster' });
  const typePassword = async (text: string) => {
    await expect(question.getByLabel('password:')).toBeFocused();
    await page.keyboard.type(text);
    await page.keyboard.press('Enter');
  };
  const before = logins();

  await lab.openPanel();
  await lab.panel.getByRole('button', { name: 'Set Up a Cluster…' }).click();
  await lab.dialog.getByRole('textbox').fill('cluster');
  await look(page, 'login node');
  await lab.confirm('Set Up');
  await expect(question).toContainText('key fingerprint is SHA256:');
  const { x, width } = (await question.boundingBox())!;
  expect(x + width / 2).toBeCloseTo(page.viewportSize()!.width / 2, -1);
  await look(page, 'host key');
  await question.getByRole('button', { name: 'Yes' }).click();
  await typePassword('wrong');
  await expect(question).toContainText('Permission denied, please try again.');
  await look(page, 'password');
  await typePassword(password);
  await expect(lab.dialog).toContainText('2 Profiles Were Written');
  await lab.confirm('Go to the Launcher');

  await lab.clickTile('Dask on cluster');
  await page.getByRole('button', { name: 'Do Not Copy' }).click();
  await expect(await lab.run('client.submit(sum, [40, 2]).result()')).toHaveText(/42$/);
  await lab.workers.first().getByRole('button').click();
  await expect(lab.log).toContainText('Registered to');
  await lab.closeTab('Logs');
  await lab.command('Dashboard');
  await expect(
    page.frameLocator('.jp-tether-pages iframe').locator('.bk-Figure').first()
  ).toBeVisible();
  await look(page, 'dashboard');
  expect(logins()).toBe(before + 1);

  await lab.showNotebook('Untitled.ipynb');
  const lines = await lab.run(
    'import time\nfor n in range(60): print(n, end=" ", flush=True); time.sleep(0.1)'
  );
  await expect(lines).toContainText('0 1 ');
  killSsh();
  await question.getByRole('button', { name: 'Cancel' }).click();
  await expect(lab.panel).toContainText('The login to cluster was not completed.');
  await expect(lab.workers).toContainText('Reconnecting');
  await expect(lab.panel.getByText('was not completed')).toHaveCount(1);
  await look(page, 'logged out');

  // The question comes on top of a dialog that waits for it.
  await page.locator('.jp-toast-button', { hasText: 'Log In' }).click();
  await expect(question).toBeVisible();
  await page.evaluate(() => void window.jupyterapp.commands.execute('tether:launch'));
  await expect(lab.dialog).toContainText('Asking the scheduler…');
  await typePassword(password);
  await expect(lab.dialog.getByLabel('Queue')).toBeVisible();
  await lab.confirm('Cancel');
  await expect(lines).toHaveText([...Array(60).keys()].join(' '));

  await expectTerminalAndWebApp(lab);
  await lab.showNotebook('Untitled.ipynb');

  const saved = execFileSync('sh', [
    '-c',
    'grep -rlFf "$0" "$1"; :',
    `${sshd}/tether-test.password`,
    home
  ]);
  expect(String(saved)).toBe('');
  await lab.command('Stop Tether Kernel');
  await lab.confirm('Stop');
  await expect.poll(leftovers).toBe('');
});

test('a job script becomes a tile from the file browser', async ({ lab, page, tmpPath }) => {
  const script = '#SBATCH -J "<b>Nightly</b>" -t 30 --array=1-9\nmodule load gcc\npython etl.py\n';
  await page.contents.uploadContent(script, 'text', `${tmpPath}/etl.sbatch`);
  await page.filebrowser.refresh();
  await page.getByRole('listitem', { name: /etl\.sbatch/ }).click({ button: 'right' });
  await page.getByRole('menuitem', { name: 'Import as a Tether Profile…' }).click();
  await expect(lab.dialog.getByRole('textbox')).toHaveValue('etl');
  await lab.confirm('Import');
  await expect(lab.dialog).toContainText('Left out --array=1-9');
  await expect(lab.dialog).toContainText('Left out python (line 3)');
  await look(page, 'import');
  await lab.confirm('Go to the Launcher');
  await expect(lab.tile('<b>Nightly</b>')).toBeVisible();
});

test('a project comes along to a cluster that has only python3', async ({ lab, page, tmpPath }) => {
  const far = `${sshd}/tether-test`;
  for (const folder of ['venvs', '.local/share/jupyter/tether/environments']) {
    fs.rmSync(`${far}/${folder}`, { recursive: true, force: true });
  }
  fs.mkdirSync(`${far}/.config/pip`, { recursive: true });
  const wheels = `${process.env.TETHER_SITE}/wheels`;
  fs.writeFileSync(
    `${far}/.config/pip/pip.conf`,
    `[global]\nno-index = true\nfind-links = ${wheels}`
  );
  asUser(
    'sh',
    '-c',
    'mkdir -p .ssh; printf "Host bare\nHostName 10.79.0.5\nStrictHostKeyChecking accept-new\n" >> .ssh/config'
  );
  const save = (name: string, text: string) =>
    page.contents.uploadContent(text, 'text', `${tmpPath}/${name}`);
  await save('prices.py', 'def gross(net): return net * 2');
  await save('data/net.csv', 'net\n1\n2\n');
  await save('requirements.txt', 'tabulate\n');

  await lab.openPanel();
  await page.evaluate(() => void window.jupyterapp.commands.execute('tether:init'));
  await lab.dialog.getByRole('textbox').fill('bare');
  await lab.confirm('Set Up');
  await page.getByRole('dialog', { name: 'Log In to bare' }).getByLabel('password:').fill(password);
  await page.keyboard.press('Enter');
  await expect(lab.dialog).toContainText('Tether builds one from the requirements.txt');
  await lab.confirm('Go to the Launcher');

  await lab.clickTile('Dask on bare');
  const question = page.getByRole('dialog', { name: 'Copy This Folder to bare?' });
  await expect(question).toContainText('prices.py');
  await page.keyboard.type('x = 1\n');
  await look(page, 'mirror question');
  await question.getByRole('button', { name: 'Copy', exact: true }).dblclick();
  const compute = `import csv, importlib, prices, tabulate
importlib.reload(prices)
net = [int(row["net"]) for row in csv.DictReader(open("data/net.csv"))]
gross = client.gather(client.map(prices.gross, net, pure=False))
with open("gross.csv", "w") as file: print(*gross, sep="\\n", file=file)
gross`;
  const first = await lab.run(compute);
  await expect(lab.panel).toContainText('Building the environment');
  await look(page, 'mirror building');
  await expect(first).toHaveText(/\[2, 4\]$/);
  await save('prices.py', 'def gross(net): return net * 3');
  await expect(await lab.run(compute)).toHaveText(/\[3, 6\]$/);
  const result = `${home}/${tmpPath}/gross.csv`;
  await expect.poll(() => fs.existsSync(result) && fs.readFileSync(result, 'utf8')).toBe('3\n6\n');

  await lab.run('with open("model.bin", "wb") as file: file.truncate(2**27)');
  await expect(lab.selected).toContainText('model.bin (128 MiB) is on the cluster.');
  await look(page, 'mirror large');
  await lab.selected.getByRole('button', { name: 'Download' }).click();
  await expect.poll(() => fs.existsSync(`${home}/${tmpPath}/model.bin`)).toBe(true);
  await page.menu.clickMenuItem('Kernel>Shut Down Kernel');
  await expect.poll(leftovers).toBe('');
});
