/** Checks a screen with axe, and takes its picture. The suites of themes do so in each theme and at two sizes. */
import AxeBuilder from '@axe-core/playwright';
import { expect, test, type Page } from '@playwright/test';

const IS_FULL = /themes|notebook/.test(process.env.TETHER_SUITE ?? '');
const THEMES = ['Dark', 'Dark High Contrast', 'Light'].slice(IS_FULL ? 0 : -1);
const SMALL = { width: 1280, height: 800 };
const SIZES = IS_FULL ? [{ width: 1920, height: 1080 }, SMALL] : [SMALL];
/** What is JupyterLab's own is left out, and so are the engines' pages. */
const OWN = '[class*="jp-tether-"]:not(.jp-tether-panel)';

export const viewport = SMALL;

async function setTheme(page: Page, name: string): Promise<void> {
  const theme = `JupyterLab ${name}`;
  await page.evaluate(
    theme => window.jupyterapp.commands.execute('apputils:change-theme', { theme }),
    theme
  );
  await expect(page.locator('body')).toHaveAttribute('data-jp-theme-name', theme);
  await expect(page.locator('#jupyterlab-splash')).toHaveCount(0);
}

export async function look(page: Page, name: string): Promise<void> {
  for (const theme of THEMES) {
    await (IS_FULL && setTheme(page, theme));
    for (const size of SIZES) {
      await page.setViewportSize(size);
      const path = test.info().outputPath(`${name} ${theme} ${size.width}.png`);
      await page.screenshot({ path, animations: 'disabled' });
    }
    const { violations, passes } = await new AxeBuilder({ page })
      .include(OWN)
      .exclude('iframe')
      .analyze();
    const serious = violations
      .filter(({ impact }) => impact === 'serious' || impact === 'critical')
      .flatMap(({ id, nodes }) => nodes.map(node => `${id}: ${node.html} ${node.failureSummary}`));
    expect(passes.length).toBeGreaterThan(0);
    expect.soft(serious, `${name} in ${theme}`).toEqual([]);
  }
}
