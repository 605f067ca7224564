import type { TranslationBundle } from '@jupyterlab/translation';
import * as React from 'react';
import type { Plan, Queue } from '../../../protocol/launch-views';
import type { Changes } from '../../../protocol/views';
import { duration, memory } from '../../common/labels';
import { Prose } from '../../components/elements';
import { inFormWords } from './wording';

const PYTHONS = ['conda', 'venv', 'requirements', 'python'].map(key => `environment.${key}`);
/** What a profile that names no environment runs with. */
const INTERPRETER = PYTHONS[3];

/** A job that the user has already keeps what it was given. */
const OF_NEW_JOB = ['queue', 'account', 'qos', 'walltime', 'nodes', 'cores', 'memory', 'gpus'];

/** Each number of each type of GPU that a node of the queue has, as the key takes them. */
function gpuSuggestions({ gpus = {} }: Partial<Queue> = {}): string[] {
  return Object.entries(gpus).flatMap(([type, most]) =>
    Array.from({ length: most }, (_, index) => `${type && `${type}:`}${index + 1}`)
  );
}

interface Props {
  plan: Plan;
  changes: Changes;
  change: (changes: Changes) => void;
  trans: TranslationBundle;
}

interface Field {
  name: string;
  label: React.ReactNode;
  /** Under it, while it has no problem. */
  note?: string | false | 0;
  choices?: { value: string; text: string }[];
  suggestions?: string[];
}

function Input({
  field,
  plan,
  changes,
  change,
  trans,
  problem
}: Props & { field: Field; problem?: string }): React.ReactElement | null {
  const { name, label, note, choices, suggestions } = field;
  const id = React.useId();
  if (!(name in plan.values)) {
    return null;
  }
  const value = changes[name] ?? plan.values[name];
  const shared = {
    id,
    value,
    className: 'jp-tether-input',
    'aria-invalid': problem !== undefined,
    'aria-describedby': `${id}-note`,
    onChange: ({ target }: { target: { value: string } }) => change({ [name]: target.value })
  };
  const isListed = choices?.some(choice => choice.value === value);
  return (
    <div className="jp-tether-field" data-name={name}>
      {typeof label === 'string' ? <label htmlFor={id}>{label}</label> : label}
      {choices?.length ? (
        <select {...shared}>
          {[...choices, ...(isListed ? [] : [{ value, text: value }])].map(choice => (
            <option key={choice.value} value={choice.value}>
              {choice.text}
            </option>
          ))}
        </select>
      ) : (
        <input
          {...shared}
          aria-label={typeof label === 'string' ? undefined : trans.__('Environment')}
          placeholder={trans.__('default')}
          list={`${id}-list`}
          autoComplete="off"
          spellCheck={false}
        />
      )}
      <datalist id={`${id}-list`}>
        {suggestions?.map(each => (
          <option key={each} value={each} />
        ))}
      </datalist>
      <div id={`${id}-note`} className={problem ? 'jp-tether-field-problem' : 'jp-tether-detail'}>
        <Prose text={problem ?? (note || '')} />
      </div>
    </div>
  );
}

/** The dialog's inputs, one for each profile key that a launch may change. */
export function Fields(props: Props): React.ReactElement {
  const { plan, changes, change, trans } = props;
  const values = { ...plan.values, ...changes };
  // The kind is state, so that it stays while its field is emptied and typed anew.
  const [python, choosePython] = React.useState(PYTHONS.find(key => values[key]) ?? INTERPRETER);
  const queue = plan.queues.find(({ name, isDefault }) =>
    values.queue ? name === values.queue : isDefault
  );
  const upTo = (limit: string | number) => trans.__('up to %1', limit);
  const exactly = (mebibytes: number) =>
    memory(trans, mebibytes) + (mebibytes > 1024 && mebibytes % 1024 ? ` (${mebibytes}MiB)` : '');
  const queues = (unset: string) =>
    plan.queues.length
      ? [
          { value: '', text: unset },
          ...plan.queues.map(({ name, isPreemptible }) => ({
            value: name,
            text: isPreemptible ? trans.__('%1 (preemptible)', name) : name
          }))
        ]
      : [];
  const workersQueue = plan.queues.find(({ name }) => name === values['workers.queue']) ?? queue;
  const gpuNote = ({ gpus }: Partial<Queue> = {}) => {
    const most = Object.entries(gpus ?? {}).map(([type, count]) =>
      type ? `${count} × ${type}` : count
    );
    return gpus && (most.length ? upTo(most.join(', ')) : trans.__('none in this queue'));
  };
  const usual = plan.queues.find(({ isDefault }) => isDefault);
  const isByNode = 'nodes' in values;
  const kindOfPython = (
    <select
      className="jp-tether-kind"
      aria-label={trans.__('Kind of environment')}
      value={python}
      onChange={({ target }) => {
        choosePython(target.value);
        change({ [python]: '', [target.value]: values[python] });
      }}
    >
      <option value={PYTHONS[0]}>{trans.__('Conda environment')}</option>
      <option value={PYTHONS[1]}>{trans.__('Virtual environment')}</option>
      <option value={PYTHONS[2]}>{trans.__('Requirements file')}</option>
      <option value={INTERPRETER}>{trans.__('Python interpreter')}</option>
    </select>
  );
  const job: Field = {
    name: 'job',
    label: trans.__('Job'),
    choices: [
      { value: '', text: trans.__('a new one') },
      ...plan.jobs.map(({ id, text }) => ({ value: id, text }))
    ]
  };
  const all: Field[] = [
    ...(plan.jobs.length || values.job ? [job] : []),
    {
      name: 'queue',
      label: plan.saysPartition ? trans.__('Partition') : trans.__('Queue'),
      choices: queues(usual ? trans.__('default (%1)', usual.name) : trans.__('default')),
      note: queue?.load
    },
    { name: 'account', label: trans.__('Account'), suggestions: plan.accounts },
    // A site with no accounting has no QOS to choose.
    ...(queue?.qos || values.qos
      ? [
          {
            name: 'qos',
            label: trans.__('QOS'),
            choices: queue?.qos && [
              { value: '', text: trans.__('default') },
              ...queue.qos.map(name => ({ value: name, text: name }))
            ]
          }
        ]
      : []),
    {
      name: 'walltime',
      label: trans.__('Time limit'),
      note: queue?.walltime && upTo(duration(trans, queue.walltime * 1000))
    },
    { name: 'nodes', label: trans.__('Nodes'), note: queue?.nodes && upTo(queue.nodes) },
    {
      name: 'cores',
      label: isByNode ? trans.__('Cores per node') : trans.__('Cores'),
      note: queue?.cores && upTo(queue.cores)
    },
    {
      name: 'memory',
      label: isByNode ? trans.__('Memory per node') : trans.__('Memory'),
      note: queue?.memory && upTo(exactly(queue.memory))
    },
    {
      name: 'gpus',
      label: isByNode ? trans.__('GPUs per node') : trans.__('GPUs'),
      suggestions: gpuSuggestions(queue),
      note: gpuNote(queue)
    },
    { name: 'workers.count', label: trans.__('Workers') },
    { name: 'workers.cores', label: trans.__('Cores per worker') },
    { name: 'workers.memory', label: trans.__('Memory per worker') },
    {
      name: 'workers.gpus',
      label: trans.__('GPUs per worker'),
      suggestions: gpuSuggestions(workersQueue),
      note: gpuNote(workersQueue)
    },
    {
      name: 'workers.queue',
      label: plan.saysPartition ? trans.__("Workers' partition") : trans.__("Workers' queue"),
      choices: queues(trans.__("the kernel's"))
    },
    { name: 'environment.modules', label: trans.__('Modules to load') },
    { name: python, label: kindOfPython }
  ];
  const fields = all.filter(({ name }) => !values.job || !OF_NEW_JOB.includes(name));
  const elsewhere = plan.problems.filter(
    ({ key }) => !(key in values) || !fields.some(({ name }) => name === key)
  );
  const labels = new Map(
    all.flatMap(({ name, label }) => (typeof label === 'string' ? [[name, label]] : []))
  );
  const problemAt = (name: string) => {
    const message = plan.problems.find(({ key }) => key === name)?.message;
    return message && inFormWords(message, labels, plan.saysPartition);
  };
  return (
    <>
      <div className="jp-tether-fields">
        {fields.map(field => (
          <Input
            key={PYTHONS.includes(field.name) ? 'python' : field.name}
            {...props}
            field={field}
            problem={problemAt(field.name)}
          />
        ))}
      </div>
      {elsewhere.map(({ key, message }) => (
        <div key={key} className="jp-tether-field-problem">
          <Prose
            text={trans.__('In the profile, "%1" does not go with these values. %2', key, message)}
          />
        </div>
      ))}
    </>
  );
}
