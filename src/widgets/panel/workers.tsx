import type { TranslationBundle } from '@jupyterlab/translation';
import type { CommandRegistry } from '@lumino/commands';
import { useVirtualizer } from '@tanstack/react-virtual';
import * as React from 'react';
import { DEFAULT_ENGINE } from '../../../protocol/names';
import type { TetherModel } from '../../models/tether-model';
import type { KernelSummary, Roster, WorkerRow } from '../../../protocol/views';
import { endLabel, memory, stateLabel, toneOf } from '../../common/labels';
import { Gpus } from './gpus';
import { Sparkline, Timeline } from './plots';
import { Scaler } from './scaler';
import { Hint, StatusDot } from '../../components/elements';

const ROW_PIXELS = 56;
const SPARE_ROWS = 8;
/** Rows are asked for in so many at a time. */
const STEP_ROWS = 10;

interface Props {
  model: TetherModel;
  commands: CommandRegistry;
  trans: TranslationBundle;
  showLog: (source: string) => void;
}

function Gauge(props: {
  name: string;
  text: string;
  limit: string;
  points: { at: number; share: number }[];
}): React.ReactElement {
  return (
    <td className="jp-tether-gauge" data-gauge={props.name}>
      <div>{props.text}</div>
      <Sparkline points={props.points} />
      <div className="jp-tether-detail">{props.limit}</div>
    </td>
  );
}

function Cells({
  worker,
  kernel,
  trans,
  showLog
}: Props & { kernel: KernelSummary; worker: WorkerRow }): React.ReactElement {
  const { id, host, state, cores, usage, log, diagnosis } = worker;
  const samples = Object.entries(worker.samples)
    .map(([at, [cpu, memory]]) => ({
      at: Number(at),
      cpu,
      memory
    }))
    .sort((a, b) => a.at - b.at);
  const load = (usage?.cpu ?? 0) / cores;
  return (
    <>
      <th scope="row">
        <button
          className="jp-tether-link"
          disabled={!kernel.logs.includes(log)}
          title={trans.__('Show the log of %1', id)}
          onClick={() => showLog(log)}
        >
          {id}
        </button>
        <div className="jp-tether-detail jp-tether-host" title={host ?? undefined}>
          {host}
        </div>
        <div className="jp-tether-detail jp-tether-state">
          <StatusDot tone={toneOf(worker)} />
          {diagnosis
            ? endLabel(trans, diagnosis.cause)
            : worker.isLeaving
              ? trans.__('Leaving')
              : stateLabel(trans, state)}
        </div>
        <Gpus gpus={worker.gpus} trans={trans} />
      </th>
      {diagnosis && diagnosis.cause !== 'released' ? (
        <td className="jp-tether-farewell" colSpan={2} title={diagnosis.evidence ?? undefined}>
          {diagnosis.summary} {worker.times > 1 && trans.__('(%1 times)', worker.times)}
          <div className="jp-tether-detail">{diagnosis.hint}</div>
        </td>
      ) : (
        <>
          <Gauge
            name="cpu"
            text={usage ? trans.__('%1%', Math.round(load * 100)) : '–'}
            limit={trans._n('of %1 core', 'of %1 cores', cores)}
            points={samples.map(({ at, cpu }) => ({ at, share: cpu / cores }))}
          />
          <Gauge
            name="memory"
            text={usage ? memory(trans, usage.memory) : '–'}
            limit={trans.__('of %1', memory(trans, worker.memory))}
            points={samples.map(({ at, memory }) => ({ at, share: memory / worker.memory }))}
          />
        </>
      )}
    </>
  );
}

/** Only the rows in sight, and a few beyond, are fetched and drawn. */
function Table(props: Props & { kernel: KernelSummary; roster?: Roster }): React.ReactElement {
  const { model, roster, trans } = props;
  const [body, setBody] = React.useState<HTMLElement | null>(null);
  const above = body ? body.offsetTop + body.parentElement!.offsetTop : 0;
  const list = useVirtualizer({
    count: roster?.count ?? 0,
    getScrollElement: () => body?.closest('.jp-tether-section') ?? null,
    estimateSize: () => ROW_PIXELS,
    overscan: SPARE_ROWS,
    scrollMargin: above
  });
  const items = list.getVirtualItems();
  const [first, last] = [items.at(0), items.at(-1)];
  const from = STEP_ROWS * Math.floor((first?.index ?? 0) / STEP_ROWS);
  const count = STEP_ROWS * Math.ceil(((last?.index ?? 0) + 1 - from) / STEP_ROWS);
  React.useEffect(() => {
    model.showRows({ from, count });
    return () => model.showRows(undefined);
  });
  return (
    <table
      className="jp-tether-workers"
      hidden={!roster?.count}
      aria-rowcount={list.options.count + 1}
    >
      <thead>
        <tr>
          <th scope="col">{trans.__('Worker')}</th>
          <th scope="col">{trans.__('CPU')}</th>
          <th scope="col">{trans.__('Memory')}</th>
        </tr>
      </thead>
      <tbody ref={setBody}>
        <tr aria-hidden style={{ height: (first?.start ?? above) - above }} />
        {items.map(({ index, size }) => {
          const worker = roster?.rows[index];
          return worker ? (
            <tr
              key={index}
              className="jp-tether-worker"
              ref={list.measureElement}
              data-index={index}
              aria-rowindex={index + 2}
            >
              <Cells {...props} worker={worker} />
            </tr>
          ) : (
            <tr key={`awaited ${index}`} aria-busy style={{ height: size }} />
          );
        })}
        <tr aria-hidden style={{ height: list.getTotalSize() + above - (last?.end ?? above) }} />
      </tbody>
    </table>
  );
}

/** The panel's table of the selected kernel's workers, with its scaler and timeline. */
export function Workers(props: Props): React.ReactElement {
  const { model, commands, trans } = props;
  const kernel = model.selected;
  if (!kernel || kernel.engine === DEFAULT_ENGINE) {
    return (
      <Hint>
        {kernel
          ? trans.__('This kernel has no workers.')
          : trans.__("A kernel's Spark or Dask workers appear here.")}
      </Hint>
    );
  }
  const { scaling } = kernel;
  const { roster } = model;
  return (
    <>
      {scaling && (
        <Scaler
          key={kernel.id}
          kernel={kernel}
          scaling={scaling}
          commands={commands}
          trans={trans}
        />
      )}
      {roster && roster.lanes.length > 0 && (
        <Timeline
          workers={roster.lanes}
          now={model.overview?.now ?? 0}
          kernel={kernel}
          trans={trans}
        />
      )}
      <Table key={`table ${kernel.id}`} {...props} kernel={kernel} roster={roster} />
      {roster?.count === 0 && <Hint>{trans.__('This kernel has no worker at present.')}</Hint>}
    </>
  );
}
