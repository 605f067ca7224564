import { errorTextOf } from '../../hosts/commands';
import type { Scheduler } from '../../model/scheduler';
import { BATCH_DEFAULTS, variablesWith } from '../common';
import { borrowing, cancelStep, queryWithSteps } from './borrowed';
import { startStep } from './borrowed/start-step';
import { nodeFailures } from './endings';
import { estimator } from './estimator';
import { listQueues } from './list-queues';
import { checkOptions, clusterVariables } from './options';
import { directives } from './read-directives';
import { dryRun, preview, submit } from './submit';

/** Runs jobs on Slurm, through sbatch, squeue, scontrol and scancel. */
export const slurm: Scheduler = {
  ...BATCH_DEFAULTS,
  label: 'Slurm',
  queuesCommand: 'sinfo -s',
  statusCommand: 'squeue',
  detectCommand: 'command -v sbatch',
  enforcesWalltime: true,
  submitFolderVariable: 'SLURM_SUBMIT_DIR',
  // A QOS may lift a partition's limit.
  timeLimitOptions: /^(-q|--qos)/,
  memoryOptions: /^--mem/,
  // Others are left behind: those of a job that Jupyter runs in break srun, and SQUEUE_* hide jobs.
  variables: variablesWith(
    'SLURM_(CONF|CONF_SERVER|CLUSTERS)',
    'SBATCH_(ACCOUNT|PARTITION|QOS|RESERVATION|WCKEY)'
  ),
  clusterVariables,
  optionalKeys: ['qos', 'reservation', 'gpu_type'],
  check: checkOptions,
  directives,
  submit: (host, request) => (request.borrowedJob ? startStep : submit)(host, request),
  query: queryWithSteps,
  borrowing,
  nodeFailures,
  dryRun,
  listQueues,
  preview,
  estimator,

  async identify(host) {
    const result = await host.run(['scontrol', 'show', 'config']);
    const lines = result.stdout.match(/^(ClusterName|SlurmctldHost\[0\]) *=.*/gm);
    if (!lines) {
      throw new Error(errorTextOf('scontrol', result));
    }
    return lines.map(line => line.split('=')[1].trim()).join(' ');
  },

  async cancel(host, handle, ids = handle.ids) {
    if (handle.borrowedJob) {
      return cancelStep(host, handle);
    }
    const { name } = handle;
    // `scancel --me` is newer than some sites' Slurm. The name is unique in any case.
    const result = await host.run(['scancel', ...(ids.length ? ids : [`--name=${name}`])]);
    if (result.code !== 0) {
      throw new Error(errorTextOf('scancel', result));
    }
  }
};
