import { TextItem } from '@jupyterlab/statusbar';
import type { TranslationBundle } from '@jupyterlab/translation';
import { ReactWidget, UseSignal } from '@jupyterlab/ui-components';
import * as React from 'react';
import { warningDue } from '../../models/time-limit';
import type { TetherModel } from '../../models/tether-model';
import { StatusDot } from '../../components/elements';
import { duration, summary, toneOf } from '../../common/labels';

/** The status bar's item: the state of the kernel in front, and its time left. */
export function createStatusItem(
  model: TetherModel,
  trans: TranslationBundle,
  open: () => void
): ReactWidget {
  const draw = () => {
    const kernel = model.active;
    const now = model.overview?.now ?? 0;
    return (
      kernel && (
        <>
          <button
            className="jp-tether-status"
            title={trans.__(
              '%1: %2\nClick to open the Tether panel.',
              kernel.displayName,
              kernel.message ?? summary(trans, kernel)
            )}
            onClick={open}
          >
            <StatusDot tone={toneOf(kernel)} />
            <TextItem source={summary(trans, kernel)} />
          </button>
          {kernel.endsAt !== null && (
            <span className="jp-tether-clock" data-warned={warningDue(kernel, now) !== undefined}>
              <TextItem
                source={trans.__('%1 left', duration(trans, kernel.endsAt - now))}
                title={trans.__('Until the time limit')}
              />
            </span>
          )}
        </>
      )
    );
  };
  const item = ReactWidget.create(<UseSignal signal={model.changed}>{draw}</UseSignal>);
  item.addClass('jp-mod-highlighted');
  item.addClass('jp-tether-status-item');
  return item;
}
