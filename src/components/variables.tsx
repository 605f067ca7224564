/** What the notebook and the panel say of a kernel's save, its move, and what it has got back. */
import type { TranslationBundle } from '@jupyterlab/translation';
import type { CommandRegistry } from '@lumino/commands';
import * as React from 'react';
import type { MissingVariable } from '../../protocol/link';
import type { MoveView, RestoredView, SaveView } from '../../protocol/variable-views';
import { CommandIDs } from '../common/ids';
import { memory } from '../common/labels';
import { Link } from './elements';

interface MissingProps {
  missing: MissingVariable[];
  trans: TranslationBundle;
  /** Gives a way to show the cell that made a variable, if the notebook still has that. */
  findCell?: (variable: MissingVariable) => (() => void) | undefined;
}

/** Names each variable that a kernel does not get, with the reason and the cell that made it. */
export function MissingVariables({ missing, trans, findCell }: MissingProps): React.ReactElement {
  return (
    <ul className="jp-tether-missing">
      {missing.map(variable => {
        const { name, reason, cell, code } = variable;
        const [show, made] = [findCell?.(variable), trans.__('Made in cell [%1]', cell)];
        return (
          <li key={name} title={code ?? undefined}>
            <code>{name}</code>: {reason}{' '}
            {cell !== null && (show ? <Link onClick={show}>{made}</Link> : `${made}.`)}
          </li>
        );
      })}
    </ul>
  );
}

/** How many variables a save holds, and from when. */
export function stateOfVariables(
  trans: TranslationBundle,
  { count, executionCount, isMidCell }: SaveView | RestoredView
): string {
  const variables = trans._n('%1 variable', '%1 variables', count);
  return isMidCell
    ? trans.__('%1, from the middle of cell [%2]', variables, executionCount)
    : trans.__('%1, from after cell [%2]', variables, executionCount);
}

/** One sentence on a save, with its size. */
export function saveLabel(trans: TranslationBundle, save: SaveView): string {
  const size = memory(trans, Math.ceil(save.size / 2 ** 20));
  return trans.__('Saved: %1 (%2).', stateOfVariables(trans, save), size);
}

interface MoveProps extends Omit<MissingProps, 'missing'> {
  id: string;
  move: MoveView;
  commands: CommandRegistry;
}

function moveLabel(trans: TranslationBundle, move: Exclude<MoveView, { state: 'failed' }>): string {
  const job =
    move.job === null ? move.displayName : trans.__('job %1 (%2)', move.job, move.displayName);
  if (move.state === 'asking') {
    return trans.__('These variables cannot go to %1:', job);
  }
  if (move.state === 'ready') {
    return trans.__('The kernel moves to %1 as soon as no cell runs.', job);
  }
  const text = move.isAutomatic
    ? trans.__('Before its time limit, the kernel moves to %1.', job)
    : trans.__('The kernel moves to %1 once that runs. Go on working.', job);
  return `${text} ${move.wait ?? ''}`;
}

/** Says how far a move has come, and offers to let it go on or to call it off. */
export function MoveStatus({ id, move, commands, trans, findCell }: MoveProps): React.ReactElement {
  if (move.state === 'failed') {
    return (
      <div>
        <strong>{trans.__('The kernel has not moved, and goes on as it was.')}</strong>{' '}
        {move.message}
      </div>
    );
  }
  return (
    <div>
      {moveLabel(trans, move)}
      <MissingVariables missing={move.leftBehind} trans={trans} findCell={findCell} />
      <div className="jp-tether-actions">
        {move.state === 'asking' && (
          <Link onClick={() => void commands.execute(CommandIDs.acceptMove, { id })}>
            {trans.__('Move without them')}
          </Link>
        )}
        <Link onClick={() => void commands.execute(CommandIDs.cancelMove, { id })}>
          {trans.__('Stay in this job')}
        </Link>
      </div>
    </div>
  );
}
