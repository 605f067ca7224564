/** A terminal and a web app, as a user opens them from the panel. */
import fs from 'node:fs';
import path from 'node:path';
import { expect, type Lab } from './lab';
import { look } from './looks';

const APP = path.join(__dirname, '../kernel-provisioner/tests/support/web_app.py');

/** The notebook in front must have a running kernel on node1. It leaves no terminal open. */
export async function expectTerminalAndWebApp(lab: Lab): Promise<void> {
  const { page, panel } = lab;
  await expect(
    await lab.run(`%%writefile web_app.py\n${fs.readFileSync(APP, 'utf8')}`)
  ).toContainText('web_app.py');
  // A terminal draws on a canvas, so its text is read from its websocket.
  let shown = '';
  page.on('websocket', socket => {
    if (socket.url().includes('/terminals/')) {
      socket.on('framereceived', ({ payload }) => (shown += JSON.parse(String(payload))[1]));
    }
  });
  await panel.getByRole('button', { name: 'Open a Terminal' }).dblclick();
  await expect.poll(() => shown).toMatch(/\$ /);
  await page.locator('.jp-Terminal:visible').click();
  await page.keyboard.type('echo on $(hostname); python web_app.py 127.0.0.1\n');
  await expect.poll(() => shown).toContain('on node1');
  await expect(panel).toContainText('1 terminal');

  const link = panel.getByRole('link', { name: /^Port \d+: web_app.py$/ });
  await expect(link).toBeVisible();
  await look(page, 'terminal');
  const opened = page.context().waitForEvent('page');
  await link.click();
  const app = await opened;
  await expect(app.locator('p')).toHaveText('hello from node1');
  const stranger = await fetch(app.url(), { redirect: 'manual' });
  expect(stranger.headers.get('location')).toContain('/login');
  await app.close();

  await page.locator('.jp-Terminal:visible').click();
  await page.keyboard.press('Control+C');
  await expect(link).toBeHidden();
  await page.keyboard.type('exit\n');
  await expect(panel).not.toContainText('1 terminal');
}
