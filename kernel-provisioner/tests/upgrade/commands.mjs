/** Prints the ids of the commands that a JupyterLab page has. */
/* global window */
import { chromium } from '@playwright/test';
import { env, stdout } from 'node:process';

const browser = await chromium.launch({ executablePath: env.CHROMIUM });
const page = await browser.newPage();
await page.goto(`${env.TETHER_URL}/lab?token=${env.JUPYTER_TOKEN}`);
await page.waitForFunction(() => window.jupyterapp, null, { timeout: 120_000 });
const ids = await page.evaluate(async () => {
  await window.jupyterapp.restored;
  return window.jupyterapp.commands.listCommands();
});
stdout.write(JSON.stringify(ids));
await browser.close();
