import type { TranslationBundle } from '@jupyterlab/translation';
import { Button } from '@jupyterlab/ui-components';
import type { CommandRegistry } from '@lumino/commands';
import * as React from 'react';
import type { Screen } from '../../../protocol/views';
import { CommandIDs } from '../../common/ids';
import { Link } from '../../components/elements';

interface Props {
  overview: Screen;
  trans: TranslationBundle;
  commands: CommandRegistry;
}

/** What the panel shows while there is no kernel: how to get one. */
export function Empty({ overview, trans, commands }: Props): React.ReactElement {
  const hasCluster = overview.profiles.some(({ file, scheduler }) => file && scheduler);
  const openLauncher = () => void commands.execute('launcher:create');
  const setUp = () => void commands.execute(CommandIDs.init);
  return (
    <div className="jp-tether-empty">
      <h3>{trans.__('No Tether kernel is running')}</h3>
      <p>
        {hasCluster
          ? trans.__('Each profile is a tile in the Launcher, and an entry in the kernel picker.')
          : trans.__('Tether can find your scheduler and environments, and make tiles for them.')}
      </p>
      <Button className="jp-mod-styled jp-mod-accept" onClick={hasCluster ? openLauncher : setUp}>
        {hasCluster ? trans.__('Open the Launcher') : trans.__('Set Up a Cluster…')}
      </Button>
      <p>
        <Link onClick={hasCluster ? setUp : openLauncher}>
          {hasCluster ? trans.__('Set up a cluster…') : trans.__('Open the Launcher')}
        </Link>
      </p>
      <p>
        {trans.__('To import a job script, right-click it in the file browser. Profiles are in:')}
      </p>
      <div className="jp-tether-path">{overview.profileFolder}</div>
    </div>
  );
}
