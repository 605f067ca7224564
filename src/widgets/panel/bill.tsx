import type { TranslationBundle } from '@jupyterlab/translation';
import * as React from 'react';
import type * as types from '../../../protocol/views';
import { duration, memory } from '../../common/labels';

/** What an ended kernel used of what it held. */
export function Bill({
  bill,
  trans
}: {
  bill: types.Bill;
  trans: TranslationBundle;
}): React.ReactElement {
  const { seconds, usedCoreSeconds, heldCoreSeconds, usedMemory, heldMemory, advice } = bill;
  const { heldGpuSeconds, usedGpuSeconds } = bill;
  const hours = heldGpuSeconds && (heldGpuSeconds / 3600).toFixed(2);
  return (
    <div className="jp-tether-bill">
      {trans.__(
        'In %1 it used %2% of its cores, and at most %3 of %4.',
        duration(trans, seconds * 1000),
        Math.round((100 * usedCoreSeconds) / heldCoreSeconds),
        memory(trans, usedMemory),
        memory(trans, heldMemory)
      )}{' '}
      {heldGpuSeconds &&
        (usedGpuSeconds === undefined
          ? trans.__('It held %1 GPU hours.', hours)
          : trans.__(
              'It held %1 GPU hours, and used %2% of them.',
              hours,
              Math.round((100 * usedGpuSeconds) / heldGpuSeconds)
            ))}{' '}
      {advice.join(' ')}
    </div>
  );
}
