import { PathExt } from '@jupyterlab/coreutils';
import type { TranslationBundle } from '@jupyterlab/translation';
import type { CommandRegistry } from '@lumino/commands';
import * as React from 'react';
import type { TetherModel } from '../../models/tether-model';
import type { TetherClient } from '../../rest/client';
import type { KernelSummary } from '../../../protocol/views';
import { CommandIDs } from '../../common/ids';
import { QueueOutlook } from '../../components/outlook';
import { Explanation, NextSteps } from '../../components/explanation';
import { MoveStatus, saveLabel } from '../../components/variables';
import { duration, progressLabel, stateLabel, toneOf, workerCount } from '../../common/labels';
import { Allocation } from './allocation';
import { Bill } from './bill';
import { Empty } from './empty';
import { Gpus } from '../../components/gpus';
import { Mirror } from './mirror';
import { Hint, Link, Prose, StatusDot } from '../../components/elements';

interface Props {
  model: TetherModel;
  client: TetherClient;
  trans: TranslationBundle;
  /** The notebook that uses a kernel now, which may have been renamed since the launch. */
  pathOf: (kernelId: string) => string | undefined;
  commands: CommandRegistry;
}

/** A kernel that is shown inside its allocation leaves the job and its time to that. */
function facts(trans: TranslationBundle, kernel: KernelSummary, now: number): string[] {
  const [job] = kernel.jobs;
  return [
    kernel.profile,
    job && kernel.state === 'ended' && trans.__('job %1', job.id),
    kernel.state === 'running' && kernel.workersWanted > 0 && workerCount(trans, kernel),
    kernel.state === 'queued' &&
      !kernel.progress &&
      trans.__('has waited %1', duration(trans, now - kernel.createdAt)),
    kernel.isUnclaimed && trans.__('choose it in the kernel picker'),
    kernel.detached &&
      (kernel.releaseAt === null
        ? trans.__('no notebook is connected')
        : trans.__('no notebook is connected; ends in %1', duration(trans, kernel.releaseAt - now)))
  ].filter((fact): fact is string => Boolean(fact));
}

function Kernel({
  kernel,
  model,
  client,
  trans,
  pathOf,
  commands
}: Props & { kernel: KernelSummary }): React.ReactElement {
  const selected = kernel === model.selected;
  const mirror = model.mirrors.find(({ id }) => id === kernel.mirror);
  const tone = toneOf(kernel);
  const { trouble, message } = kernel;
  const now = model.overview?.now ?? 0;
  const path =
    pathOf(kernel.id) ??
    kernel.run?.notebook ??
    (kernel.detached || kernel.cause ? (kernel.notebook ?? undefined) : undefined);
  const isSaid =
    kernel.stoppedByUser ||
    (trouble && message?.startsWith(trouble.summary)) ||
    model.logins.some(({ refusal }) => refusal && message?.endsWith(refusal));
  const notes = [!isSaid && message, kernel.wait?.text, kernel.remark];
  return (
    <li
      className="jp-tether-kernel"
      aria-current={selected}
      tabIndex={selected ? 0 : -1}
      title={path}
      onFocus={() => model.select(kernel.id)}
    >
      <div className="jp-tether-kernel-heading">
        <span className="jp-tether-kernel-name">{kernel.displayName}</span>
        <span className="jp-tether-state">
          <StatusDot tone={tone} />
          {kernel.progress ? trans.__('Preparing') : stateLabel(trans, kernel.state)}
        </span>
      </div>
      {path && <div className="jp-tether-kernel-notebook">{PathExt.basename(path)}</div>}
      <div className="jp-tether-facts">
        {facts(trans, kernel, now).map((fact, index) => (
          <span key={index}>{fact}</span>
        ))}
      </div>
      <Gpus gpus={kernel.gpus} trans={trans} />
      {kernel.progress && (
        <label className="jp-tether-progress">
          {progressLabel(trans, kernel.progress)}
          <progress value={kernel.progress.share ?? undefined} />
        </label>
      )}
      {kernel.run && (
        <label className="jp-tether-progress">
          {trans.__('%1 of %2 cells done', kernel.run.done, kernel.run.total)}
          <progress value={kernel.run.done} max={kernel.run.total} />
        </label>
      )}
      {notes.map(
        (note, index) =>
          note && (
            <div key={index} className="jp-tether-note" data-tone={tone}>
              <Prose text={note} />
            </div>
          )
      )}
      {trouble && (
        <div className="jp-tether-note" data-tone={tone}>
          {selected ? <Explanation diagnosis={trouble} /> : trouble.summary}
          <div className="jp-tether-detail">
            {trans.__('%1 ago', duration(trans, now - trouble.at))}
          </div>
        </div>
      )}
      {kernel.move && (
        <div
          className="jp-tether-note"
          data-tone={kernel.move.state === 'failed' ? 'bad' : 'waiting'}
        >
          <MoveStatus id={kernel.id} move={kernel.move} commands={commands} trans={trans} />
        </div>
      )}
      {kernel.save && (
        <div className="jp-tether-save" title={kernel.save.path}>
          {saveLabel(trans, kernel.save)}{' '}
          {trans.__('Kept for %1.', duration(trans, kernel.save.expiresAt - now))}{' '}
          {selected && (
            <Link onClick={() => void commands.execute(CommandIDs.deleteSave, { id: kernel.id })}>
              {trans.__('Delete')}
            </Link>
          )}
        </div>
      )}
      {selected && mirror && <Mirror mirror={mirror} model={model} client={client} trans={trans} />}
      {selected && kernel.state === 'queued' && kernel.jobs.length > 0 && (
        <QueueOutlook kernel={kernel} model={model} client={client} trans={trans} />
      )}
      {selected && (
        <NextSteps kernel={kernel} trouble={trouble} commands={commands} trans={trans} isInPanel />
      )}
      {selected && kernel.bill && <Bill bill={kernel.bill} trans={trans} />}
    </li>
  );
}

function moveFocus(event: React.KeyboardEvent<HTMLElement>): void {
  const rows = [...event.currentTarget.querySelectorAll('.jp-tether-kernel')];
  const at = rows.findIndex(row => row.contains(event.target as Node));
  const targets: Record<string, Element | undefined> = {
    ArrowDown: rows[at + 1],
    ArrowUp: rows[at - 1],
    Home: rows[0],
    End: rows[rows.length - 1]
  };
  const target = targets[event.key];
  if (target instanceof HTMLElement) {
    event.preventDefault();
    target.focus();
  }
}

/** The panel's list of allocations and kernels, with any profiles and logins that need the user. */
export function Kernels(props: Props): React.ReactElement {
  const { model, trans, commands } = props;
  const { overview, error, kernels, allocations } = model;
  const isIn = (id: string, { allocation, state }: KernelSummary) =>
    allocation === id && state !== 'ended';
  const wrong = model.profiles.filter(({ problems }) => problems.length).length;
  const others = kernels.filter(kernel => !allocations.some(({ id }) => isIn(id, kernel)));
  const row = (kernel: KernelSummary) => <Kernel key={kernel.id} {...props} kernel={kernel} />;
  const pages = [
    [CommandIDs.showLogs, trans.__('Logs')],
    [CommandIDs.showProfiles, trans.__('Profiles')],
    [CommandIDs.showManual, trans.__('Manual')]
  ];
  return (
    <>
      <nav className="jp-tether-actions jp-tether-links" aria-label={trans.__('Tether pages')}>
        {pages.map(([command, label]) => (
          <Link key={command} onClick={() => void commands.execute(command)}>
            {label}
          </Link>
        ))}
      </nav>
      {error && (
        <div className="jp-tether-problem" role="alert">
          {error}
        </div>
      )}
      {!overview && !error && <Hint>{trans.__('Loading…')}</Hint>}
      {model.logins.map(
        ({ host, refusal }) =>
          refusal && (
            <div key={host} className="jp-tether-problem">
              <div>
                <Prose text={refusal} />
              </div>
              <Link onClick={() => void commands.execute(CommandIDs.logIn, { host })}>
                {trans.__('Log in')}
              </Link>
            </div>
          )
      )}
      {wrong > 0 && (
        <div className="jp-tether-problem">
          <Link onClick={() => void commands.execute(CommandIDs.showProfiles)}>
            {trans._n('%1 profile has a mistake', '%1 profiles have mistakes', wrong)}
          </Link>
        </div>
      )}
      {kernels.length + allocations.length > 0 && (
        <div onKeyDown={moveFocus}>
          {allocations.map(allocation => (
            <Allocation key={allocation.id} {...props} allocation={allocation}>
              {kernels.filter(kernel => isIn(allocation.id, kernel)).map(row)}
            </Allocation>
          ))}
          {others.length > 0 && <ul aria-label={trans.__('Ended kernels')}>{others.map(row)}</ul>}
        </div>
      )}
      {overview && !kernels.length && !allocations.length && (
        <Empty hasCluster={model.hasCluster} trans={trans} commands={commands} />
      )}
    </>
  );
}
