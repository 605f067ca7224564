/** What a newcomer gets from `npm start`. */
import type { CodeCell } from '@jupyterlab/cells';
import type { NotebookPanel } from '@jupyterlab/notebook';
import fs from 'node:fs';
import { expect, test } from './lab';

const profiles = `${process.env.TETHER_HOME}/config/tether/profiles`;

test('the empty panel says what to do, and Cluster… asks for a login node', async ({ lab }) => {
  await lab.command('Show Tether Panel');
  await expect(lab.panel).toContainText('No Tether kernel is running');
  await lab.tile('Cluster…').click();
  await expect(lab.dialog).toContainText('No scheduler answers on this machine.');
  await lab.confirm('Cancel');

  fs.writeFileSync(`${profiles}/mine.yaml`, 'scheduler: local\nengine: <b>dusk</b>\n');
  await lab.panel.getByRole('button', { name: '1 profile has a mistake' }).click();
  await expect(lab.page.locator('.jp-tether-profiles')).toContainText(
    'mine.yaml, line 2 engine: "<b>dusk</b>" is not an engine'
  );
  await lab.closeTab('Profiles');
  await expect(lab.tile('Dask (local)')).toBeVisible();

  fs.writeFileSync(`${profiles}/mine.yaml`, 'scheduler: local\ndisplay_name: Mended\n');
  // JupyterLab would take up to a minute to find it alone.
  await expect(lab.tile('Mended').locator('img')).toBeVisible({ timeout: 30_000 });
  await expect(lab.panel).not.toContainText('mistake');
});

test('it opens on an example that runs', async ({ lab, page }) => {
  await page.evaluate(() => location.assign('/'));
  await expect(page.getByRole('heading', { name: 'Dask with Tether' })).toBeVisible();
  await expect(lab.status).toBeVisible();
  await page.menu.clickMenuItem('Run>Run All Cells');
  await expect(lab.notebook.locator('.jp-OutputArea').last()).toContainText('499999500000');
});

for (const [title, code] of [
  ['Dask (local)', 'client.submit(sum, range(101)).result()'],
  ['Spark (local)', 'spark.range(101).groupBy().sum().first()[0]']
]) {
  test(`the tile ${title} computes a result`, async ({ lab }) => {
    await lab.clickTile(title);
    await expect(await lab.run(code)).toHaveText(/5050$/);
    await expect(lab.status).toHaveText(/^(\d+)\/\1 workers?$/);
  });
}

test('logs are live, stay text, and can be filtered, paused, downloaded and searched', async ({
  lab,
  page
}) => {
  await lab.clickTile('Python (local)');
  await lab.status.click();
  await lab.run('import os; say = lambda text: os.write(1, f"{text}\\n".encode())');
  await lab.run('say("<img src=x> apple"); say("banana")');
  await lab.openLog('kernel');
  await expect(lab.log).toContainText('<img src=x> apple');

  await lab.tab.getByLabel('Filter the log').fill('BANANA');
  await expect(lab.log).toHaveText(/^banana\s*Search all logs$/);
  await lab.tab.getByLabel('Filter the log').clear();

  const follow = lab.tab.getByLabel('Follow new lines');
  await follow.click();
  await expect(await lab.run('say("cherry")')).toContainText('cherry');
  await expect(async () => {
    const saving = page.waitForEvent('download');
    await lab.tab.getByRole('button', { name: 'Download' }).click();
    expect(fs.readFileSync(await (await saving).path(), 'utf8')).toContain('banana\ncherry\n');
  }).toPass();
  await expect(lab.log).not.toContainText('cherry');
  await follow.click();
  await expect(lab.log).toContainText('cherry');

  await lab.run(String.raw`for n in range(9): say(f"ERROR \x1b[31mplum\x1b[0m {n}")
say("\n".join(f"\tat a.B.c(B.java:{n})" for n in range(5)))
say("filler\n" * 60_000 + "the end")`);
  await expect(lab.log).toContainText('the end');
  await lab.tab.getByRole('button', { name: 'First error' }).click();
  await expect(lab.markedLine).toHaveText('ERROR plum 0');
  await expect(lab.markedLine).toBeInViewport();
  await expect(lab.markedLine.locator('.ansi-red-fg')).toHaveText('plum');
  await lab.tab.getByLabel('Log level').selectOption('error');
  await expect(lab.log.locator('pre')).toHaveText(
    'ERROR plum 0 7 more like thisERROR plum 8 5 lines of stack trace'
  );
  await lab.log.getByRole('button', { name: 'stack trace' }).click();
  await expect(lab.log).toContainText('B.java:4');

  await lab.tab.getByLabel('Log source').selectOption('job');
  await lab.tab.getByLabel('Filter the log').fill('PLUM');
  await lab.log.getByRole('button', { name: 'Search all logs' }).click();
  await lab.tab.getByRole('button', { name: '9 times; first in Kernel' }).click();
  await expect(lab.markedLine).toHaveText('ERROR plum 0');
});

test('a long log can be scrolled back, and read from its start', async ({ lab }) => {
  await lab.clickTile('Python (local)');
  await lab.status.click();
  await lab.run(String.raw`import os
for n in range(6000): os.write(1, f"{n} is {('read', 'sorted', 'sent')[n % 3]}\n".encode())`);
  await lab.openLog('kernel');
  const line = (text: string) => lab.log.getByText(text, { exact: true });
  await expect(line('5999 is sent')).toBeInViewport();
  await expect(line('3000 is read')).toHaveCount(0);
  await expect(async () => {
    await lab.log.evaluate(log => (log.scrollTop = 0));
    await expect(line('3000 is read')).toHaveCount(1, { timeout: 500 });
  }).toPass();
  const numbers = (await lab.log.locator('.jp-tether-line').allTextContents()).map(parseFloat);
  expect(numbers).toEqual(numbers.map((_, at) => numbers[0] + at));
  await expect(line('5999 is sent')).toHaveCount(0);

  await lab.log.getByRole('button', { name: 'Go to the first lines' }).dispatchEvent('click');
  await expect(line('0 is read')).toBeInViewport();
  // With so few lines, there is nothing to scroll.
  await lab.tab.getByLabel('Filter the log').fill('000 is');
  await expect(async () => {
    await lab.log.getByRole('button', { name: 'Show later lines' }).click();
    await expect(line('3000 is read')).toBeVisible({ timeout: 500 });
  }).toPass();
  await lab.tab.getByLabel('Filter the log').fill('');
  await lab.log.getByRole('button', { name: 'Go to the newest lines' }).dispatchEvent('click');
  await expect(line('5999 is sent')).toBeInViewport();
});

test('lines that wrap move only as far as the log is scrolled', async ({ lab }) => {
  await lab.clickTile('Python (local)');
  await lab.status.click();
  await lab.run(String.raw`import os
for n in range(600): os.write(1, f"{n} is{' long' * (n % 30)}\n".encode())`);
  await lab.openLog('kernel');
  await expect(lab.log.getByText('599 is')).toBeInViewport();
  const moves = await lab.log.evaluate(async log => {
    const topOf = (element: Element) => element.getBoundingClientRect().top;
    const moves = [];
    for (let step = 0; step < 60; step++) {
      const { left, top } = log.getBoundingClientRect();
      const line = document.elementFromPoint(left + 20, top + 20)!;
      const before = topOf(line);
      log.scrollTop -= 100;
      // The browser takes two frames to lay out what has come near.
      for (let frame = 0; frame < 3; frame++) {
        await new Promise(requestAnimationFrame);
      }
      // Only what is painted counts, and observers are the last to run before that.
      await new Promise(resolve => {
        const observer = new ResizeObserver(() => resolve(observer.disconnect()));
        observer.observe(log);
      });
      moves.push(topOf(line) - before);
    }
    return moves;
  });
  expect(moves.filter(move => Math.abs(move - 100) > 2)).toEqual([]);
});

test('the panel scales the workers, and a cell says when it has none', async ({ lab, page }) => {
  fs.writeFileSync(
    `${profiles}/elastic.yaml`,
    'scheduler: local\nengine: dask\nworkers: {count: 0, cores: 1, memory: 600MiB}\n'
  );
  await lab.clickTile('elastic');
  const result = await lab.run('client.submit(sum, [40, 2]).result()');
  await expect(lab.progress).toContainText('There is no worker.');
  await lab.status.click();
  await lab.panel.getByLabel('Workers wanted').fill('1');
  await page.keyboard.press('Enter');
  await expect(result).toContainText('42');
  await lab.panel.getByRole('button', { name: 'Plots and timeline' }).click();
  await expect(lab.tab.locator('.jp-tether-worker polygon')).toHaveCount(2);
  await expect(lab.tab.locator('.jp-tether-worked')).toHaveCount(1);
  await lab.closeTab('Workers');
  await page.menu.clickMenuItem('Kernel>Shut Down Kernel');
  await expect(lab.selected).toContainText(/it used \d+% of its cores/);
});

test('a warning comes before the time limit', async ({ lab, page }) => {
  fs.writeFileSync(`${profiles}/brief.yaml`, 'scheduler: local\nwalltime: 24s\n');
  await lab.clickTile('brief');
  await expect(page.locator('.jp-Notification-Toast-warning')).toContainText(
    /brief reaches its time limit in \d+ s/
  );
  await expect(lab.banner).toContainText('reached its time limit');
});

test('a kernel that crashes mid-cell says so there, and goes on', async ({ lab, page }) => {
  const interruptions = page.locator('.jp-Dialog, .jp-Notification-Toast-error');
  const restarts = (count: number) =>
    expect(page.locator('body')).toHaveAttribute('data-restarts', String(count));
  const setHidden = (hidden: boolean) =>
    page.evaluate(hidden => {
      Object.defineProperties(document, {
        hidden: { value: hidden, configurable: true },
        visibilityState: { value: hidden ? 'hidden' : 'visible', configurable: true }
      });
      document.dispatchEvent(new Event('visibilitychange'));
    }, hidden);
  await lab.clickTile('Python (local)');
  await expect(await lab.run('6 * 7')).toContainText('42');
  await page.evaluate(() => {
    const { sessionContext } = window.jupyterapp.shell.currentWidget as NotebookPanel;
    let count = 0;
    sessionContext.statusChanged.connect((_, status) => {
      document.body.dataset.restarts = String((count += Number(status === 'autorestarting')));
    });
  });
  const running = await lab.run('import ctypes; ctypes.string_at(0)');
  await expect(running).toContainText('SIGSEGV');
  await expect(lab.banner).toContainText('The kernel was killed by signal 11');
  await restarts(1);
  await expect(await lab.run('6 * 8')).toContainText('48');
  await expect(lab.banner).toBeHidden();
  await expect(interruptions).toHaveCount(0);

  await test.step('behind another tab of the browser', async () => {
    // The page asks once more after it is hidden.
    await Promise.all([page.waitForResponse(/tether\/api\/screen/), setHidden(true)]);
    await lab.run('import os; os.abort()');
    await restarts(2);
    await setHidden(false);
    await expect(lab.banner).toContainText('SIGABRT');
    await expect(await lab.run('6 * 9')).toContainText('54');
    await expect(interruptions).toHaveCount(0);
  });

  await test.step("JupyterLab's dialog stays where no cell gives a reason", async () => {
    await lab.run('import os; os._exit(0)');
    await lab.confirm('Ok');
    const pid = await lab.run('import os; print(os.getpid())');
    await expect(pid).toHaveText(/\d+/);
    await expect(page.locator('#jp-main-statusbar')).toContainText('Idle');
    process.kill(Number(await pid.innerText()), 'SIGKILL');
    await lab.confirm('Ok');
    await expect(lab.banner).toContainText('Its variables are lost');
    await expect(await lab.run('7 * 7')).toContainText('49');
  });

  await test.step('Jupyter notices the death before the panel next asks', async () => {
    await page.route('**/tether/api/**', route => route.abort());
    const again = await lab.run('import os; os.abort()');
    await lab.confirm('Ok');
    await page.unroute('**/tether/api/**');
    await expect(again).toContainText('SIGABRT');
  });
});

test("a worker's failure outlasts the next cell", async ({ lab, page }) => {
  await lab.clickTile('Dask (local)');
  await lab.run('import os, signal; client.wait_for_workers(1)');
  await lab.run('os.kill(client.submit(os.getpid).result(), signal.SIGKILL)');
  await expect(lab.banner).toContainText('worker');
  await expect(await lab.run('6 * 7')).toContainText('42');
  await expect(lab.banner).toBeHidden();
  await expect(page.locator('.jp-Notification-Toast-warning')).toContainText('worker');
  await page.menu.clickMenuItem('Kernel>Shut Down Kernel');
});

test('JupyterLab has each private name that the extension uses', async ({ lab, page }) => {
  const source = fs.readFileSync(`${__dirname}/../src/common/internals.ts`, 'utf8');
  const members = [...source.matchAll(/interface (\w+)Internals \{([^]*?)\n\}/g)].flatMap(
    ([, owner, body]) => [...body.matchAll(/^ {2}(\w+)/gm)].map(([, name]) => [owner, name])
  );
  expect(members.length).toBeGreaterThan(7);
  await lab.clickTile('Python 3 (ipykernel)');
  await lab.awaitKernel();
  const missing = await page.evaluate(members => {
    const panel = window.jupyterapp.shell.currentWidget as NotebookPanel;
    const owners: Record<string, object> = {
      Panel: panel,
      Context: panel.sessionContext,
      Kernel: panel.sessionContext.session!.kernel!,
      OutputArea: (panel.content.widgets[0] as CodeCell).outputArea
    };
    return members.filter(([owner, name]) => !(name in owners[owner]));
  }, members);
  expect(missing).toEqual([]);
});

test('the form keeps the kind of environment while its field is typed anew', async ({ lab }) => {
  fs.writeFileSync(`${profiles}/own.yaml`, 'scheduler: local\nenvironment: {venv: /old}\n');
  const profile = lab.dialog.getByLabel('Profile', { exact: true });
  const kind = lab.dialog.getByLabel('Kind of environment');
  const environment = lab.dialog.getByLabel('Environment', { exact: true });
  await expect(lab.tile('own')).toBeVisible();
  await lab.command('Launch a Tether Kernel');
  await profile.selectOption('own');
  await expect(environment).toHaveValue('/old');
  await environment.clear();
  await environment.pressSequentially('/new');
  await expect(kind).toHaveValue('environment.venv');
  await profile.selectOption({ label: 'Python (local)' });
  await expect(kind).toHaveValue('environment.python');
  await expect(environment).toHaveAttribute('placeholder', 'default');
  await lab.confirm('Cancel');
});

test('the panel follows the notebook in front, and works from the keyboard', async ({
  lab,
  page
}) => {
  fs.writeFileSync(`${profiles}/second.yaml`, 'scheduler: local\ndisplay_name: Second\n');
  await lab.clickTile('Python (local)');
  await expect(lab.status).toContainText('On ');
  await lab.clickTile('Second');
  await lab.openPanel();
  await expect(lab.selected).toContainText('Second');
  await lab.showNotebook('Untitled.ipynb');
  await expect(lab.selected).toContainText('Python (local)');

  await lab.selected.focus();
  await page.keyboard.press('ArrowUp');
  await expect(lab.selected).toContainText('Second');
  await expect(lab.selected).toBeFocused();

  await lab.clickTile('Python 3 (ipykernel)');
  await expect(lab.status).toBeHidden();
});
