/** A notebook in a page that a test may close, with none of galata's stand-ins for the server. */
import type { CodeCellModel } from '@jupyterlab/cells';
import type { NotebookPanel } from '@jupyterlab/notebook';
import { expect, type BrowserContext, type Locator, type Page } from '@playwright/test';
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { asUser, home } from './site';

const isDemo = process.env.TETHER_SUITE === 'browser-local';
const root = isDemo ? path.join(home, 'notebooks') : home;

/** What the document has for one code cell. */
export interface ShownCell {
  prompt: number | '*' | null;
  outputs: Record<string, unknown>[];
}

/** Writes a notebook into a new folder, and gives its path as Jupyter has it. */
export function writeNotebook(kernel: string, sources: string[]): string {
  const file = `${randomUUID().slice(0, 8)}/work.ipynb`;
  const empty = { cell_type: 'code', metadata: {}, outputs: [], execution_count: null };
  const cells = sources.map((source, index) => ({ ...empty, id: `cell${index}`, source }));
  const metadata = { kernelspec: { name: kernel, display_name: kernel, language: 'python' } };
  fs.mkdirSync(path.join(root, path.dirname(file)));
  const notebook = { nbformat: 4, nbformat_minor: 5, metadata, cells };
  fs.writeFileSync(path.join(root, file), JSON.stringify(notebook));
  if (!isDemo) {
    // That hands the home's files to the user.
    asUser('true');
  }
  return file;
}

/** A file in the notebook's folder, which is where its kernel works. */
export const beside = (file: string, name: string) => path.join(root, path.dirname(file), name);

export class NotebookPage {
  page!: Page;
  readonly errors: string[] = [];

  constructor(
    private readonly context: BrowserContext,
    readonly file: string
  ) {}

  get dialog(): Locator {
    return this.page.locator('.jp-Dialog');
  }

  get offer(): Locator {
    return this.page.locator('.jp-tether-offer');
  }

  cell(index: number): Locator {
    return this.page.locator('.jp-CodeCell').nth(index);
  }

  /** Opens it in a new page and workspace. */
  async open(): Promise<this> {
    this.page = await this.context.newPage();
    this.page.on('pageerror', error => this.errors.push(error.stack ?? error.message));
    this.page.on('dialog', dialog => void dialog.accept());
    const workspace = randomUUID().slice(0, 8);
    await this.page.goto(`${process.env.TETHER_URL}/lab/workspaces/${workspace}/tree/${this.file}`);
    await this.loaded();
    return this;
  }

  /** Opens it for the first time, and agrees to its job. */
  async launch(): Promise<this> {
    await this.open();
    await this.dialog.getByRole('button', { name: 'Queue the Job' }).click();
    await expect(this.dialog).toBeHidden();
    return this;
  }

  async connected(): Promise<void> {
    await this.page.waitForFunction(() => {
      const { session } = (window.jupyterapp.shell.currentWidget as NotebookPanel).sessionContext;
      return session?.kernel?.connectionStatus === 'connected';
    });
  }

  async reload(): Promise<void> {
    await this.page.reload();
    await this.loaded();
  }

  /** Runs one of JupyterLab's commands, and does not wait for its end. */
  async command(id: string, cell?: number): Promise<void> {
    await this.page.evaluate(
      ([id, cell]) => {
        const { shell, commands } = window.jupyterapp;
        if (cell !== undefined) {
          (shell.currentWidget as NotebookPanel).content.activeCellIndex = cell;
        }
        void commands.execute(id);
      },
      [id, cell] as const
    );
  }

  async runAll(): Promise<void> {
    await this.page.getByRole('menuitem', { name: 'Run', exact: true }).click();
    await this.page.locator('.lm-Menu [data-command="runmenu:run-all"]').click();
  }

  save(): Promise<void> {
    return this.page.evaluate(() =>
      (window.jupyterapp.shell.currentWidget as NotebookPanel).context.save()
    );
  }

  cells(): Promise<ShownCell[]> {
    return this.page.evaluate(() => {
      const { model } = window.jupyterapp.shell.currentWidget as NotebookPanel;
      return ([...model!.cells] as CodeCellModel[]).map(cell => ({
        prompt: cell.executionState === 'running' ? ('*' as const) : cell.executionCount,
        outputs: cell.outputs.toJSON().map(output => {
          const { transient: _, text, ...rest } = output as Record<string, unknown>;
          return text === undefined ? rest : { ...rest, text: [text].flat().join('') };
        })
      }));
    });
  }

  async prompts(): Promise<ShownCell['prompt'][]> {
    return (await this.cells()).map(({ prompt }) => prompt);
  }

  /** What each cell has printed. */
  async texts(): Promise<string[]> {
    return (await this.cells()).map(({ outputs }) => outputs.map(({ text }) => text).join(''));
  }

  private async loaded(): Promise<void> {
    await this.page.waitForFunction(
      () => (window.jupyterapp?.shell.currentWidget as NotebookPanel | null)?.context?.isReady
    );
    await this.page.locator('#jupyterlab-splash').waitFor({ state: 'detached' });
  }
}
