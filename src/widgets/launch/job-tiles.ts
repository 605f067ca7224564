import type { ILauncher } from '@jupyterlab/launcher';
import type { TranslationBundle } from '@jupyterlab/translation';
import type { IDisposable } from '@lumino/disposable';
import { CommandIDs } from '../../common/ids';
import { allocationLabel } from '../../common/labels';
import type { TetherModel } from '../../models/tether-model';

/** JupyterLab ranks its notebooks 0, and its consoles 20. */
const AFTER_NOTEBOOKS = 10;

/** Gives the launcher a section for each allocation that can take a further notebook. */
export function addJobTiles(
  launcher: ILauncher,
  model: TetherModel,
  trans: TranslationBundle
): void {
  let tiles: IDisposable[] = [];
  let shown = '';
  model.changed.connect(() => {
    const items = model.joinable.flatMap(allocation => {
      const { id, state } = allocation;
      const category = allocationLabel(trans, allocation, model.overview?.now ?? 0);
      const commands = [
        CommandIDs.newNotebook,
        ...(state === 'running' ? [CommandIDs.openTerminal] : [])
      ];
      return commands.map((command, rank) => ({
        command,
        rank,
        category,
        categoryRank: AFTER_NOTEBOOKS,
        args: { id, isLauncher: true }
      }));
    });
    if (JSON.stringify(items) !== shown) {
      shown = JSON.stringify(items);
      tiles.forEach(tile => tile.dispose());
      tiles = items.map(item => launcher.add(item));
    }
  });
}
