import { TextItem } from '@jupyterlab/statusbar';
import type { TranslationBundle } from '@jupyterlab/translation';
import { ReactWidget, UseSignal } from '@jupyterlab/ui-components';
import * as React from 'react';
import type { TetherModel } from './client/model';
import { Mark } from './panel/view';
import { summary, toneOf } from './wording';

export function createStatusItem(
  model: TetherModel,
  trans: TranslationBundle,
  open: () => void
): ReactWidget {
  const draw = () => {
    const kernel = model.active;
    return (
      kernel && (
        <button
          className="jp-tether-status"
          title={trans.__(
            '%1: %2\nClick to open the Tether panel.',
            kernel.displayName,
            kernel.message ?? summary(trans, kernel)
          )}
          onClick={open}
        >
          <Mark tone={toneOf(kernel)} />
          <TextItem source={summary(trans, kernel)} />
        </button>
      )
    );
  };
  const item = ReactWidget.create(<UseSignal signal={model.changed}>{draw}</UseSignal>);
  item.addClass('jp-mod-highlighted');
  return item;
}
