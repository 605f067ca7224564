import type { TranslationBundle } from '@jupyterlab/translation';
import type { CommandRegistry } from '@lumino/commands';
import * as React from 'react';
import type { Cause, Diagnosis, KernelSummary, Trouble } from '../../protocol/views';
import { CommandIDs } from '../ids';
import { Link } from '../panel/view';

/** What befalls a job that was asked for rightly, and that no check would find. */
const MISHAPS: Cause[] = [
  'time-limit',
  'preempted',
  'node-failure',
  'cancelled',
  'released',
  'out-of-memory'
];

export function Explanation({
  diagnosis: { summary, hint, evidence }
}: {
  diagnosis: Diagnosis;
}): React.ReactElement {
  return (
    <>
      <div>
        <strong>{summary}</strong> {hint}
      </div>
      {evidence && evidence !== summary && (
        <code className="jp-tether-evidence" title={evidence}>
          {evidence}
        </code>
      )}
    </>
  );
}

interface Props {
  kernel: KernelSummary;
  trouble: Trouble | null;
  commands: CommandRegistry;
  trans: TranslationBundle;
}

export function NextSteps({ kernel, trouble, commands, trans }: Props): React.ReactElement {
  const { id, profile, cause, isCheckup } = kernel;
  return (
    <div className="jp-tether-actions">
      {trouble && (
        <Link onClick={() => void commands.execute(CommandIDs.showEvidence, { id })}>
          {trans.__('Show in the log')}
        </Link>
      )}
      {cause && profile && !isCheckup && (
        <Link onClick={() => void commands.execute(CommandIDs.launchAgain, { id })}>
          {trans.__('Launch again')}
        </Link>
      )}
      {cause && trouble && !MISHAPS.includes(trouble.cause) && (
        <Link onClick={() => void commands.execute(CommandIDs.checkProfile, { profile })}>
          {trans.__('Check the profile')}
        </Link>
      )}
    </div>
  );
}
