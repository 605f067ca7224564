import { errorTextOf } from '../../hosts/commands';
import type { Scheduler } from '../../model/scheduler';
import { variablesWith } from '../common';
import { nodeFailures } from './endings';
import { estimator } from './estimator';
import { listQueues } from './list-queues';
import { checkOptions } from './options';
import { query } from './query';
import { dryRun, preview, submit } from './submit';

export const slurm: Scheduler = {
  label: 'Slurm',
  detectCommand: 'command -v sbatch',
  reach: 'network',
  enforcesWalltime: true,
  sharesFiles: true,
  // Others are left behind: those of a job that Jupyter runs in break srun, and SQUEUE_* hide jobs.
  variables: variablesWith(
    'SLURM_(CONF|CONF_SERVER|CLUSTERS)',
    'SBATCH_(ACCOUNT|PARTITION|QOS|RESERVATION|WCKEY)'
  ),
  check: checkOptions,
  submit,
  query,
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

  async cancel(host, { name, ids: all }, ids = all) {
    // `scancel --me` is newer than some sites' Slurm. The name is unique in any case.
    const result = await host.run(['scancel', ...(ids.length ? ids : [`--name=${name}`])]);
    if (result.code !== 0) {
      throw new Error(errorTextOf('scancel', result));
    }
  }
};
