import type { TranslationBundle } from '@jupyterlab/translation';
import * as React from 'react';
import { Link } from '../../components/elements';
import type { SessionWidget } from '../../models/open-sessions';
import type { OutputRestorer } from '../../outputs/restorer';
import { HeaderStrip } from './header-strip';

const NAMED_CELLS = 3;
const NAMED_CHARACTERS = 60;

/** Offers the executions whose cell was deleted, was never saved, or has a later output. */
export class Offer extends HeaderStrip {
  constructor(
    owner: SessionWidget,
    private readonly restorer: OutputRestorer,
    private readonly trans: TranslationBundle
  ) {
    super(owner);
    owner.contentHeader.addWidget(this);
    restorer.changed.connect(() => {
      if (restorer.offered.length || !this.isHidden) {
        this.setHidden(!restorer.offered.length);
        this.update();
      }
    }, this);
  }

  render(): React.ReactElement | null {
    const { restorer, trans } = this;
    const { offered } = restorer;
    if (!offered.length) {
      return null;
    }
    return (
      <div className="jp-tether-offer" role="status" data-tone="waiting" ref={this.measure}>
        <div>
          {trans._n(
            'The kernel has had %1 cell whose output is not in this notebook.',
            'The kernel has had %1 cells whose output is not in this notebook.',
            offered.length
          )}
          {offered.slice(0, NAMED_CELLS).map(({ id, code }) => (
            <code key={id} title={code}>
              {code.trim().split('\n')[0].slice(0, NAMED_CHARACTERS)}
            </code>
          ))}
        </div>
        <Link onClick={() => restorer.decideOnOffer(true)}>{trans.__('Add at the end')}</Link>
        <Link onClick={() => restorer.decideOnOffer(false)}>{trans.__('Leave out')}</Link>
      </div>
    );
  }
}
