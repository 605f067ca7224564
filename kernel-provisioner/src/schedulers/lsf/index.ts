import { errorTextOf } from '../../hosts/commands';
import type { Scheduler } from '../../model/scheduler';
import { BATCH_DEFAULTS, outputOf, variablesWith } from '../common';
import { listQueues } from './list-queues';
import { bsubArguments, checkOptions } from './options';
import { query } from './query';
import { directives } from './read-directives';
import { submit } from './submit';

/** Runs jobs on IBM Spectrum LSF, through bsub, bjobs and bkill. */
export const lsf: Scheduler = {
  ...BATCH_DEFAULTS,
  label: 'LSF',
  queuesCommand: 'bqueues',
  detectCommand: 'command -v bsub',
  firstCopy: 1,
  submitFolderVariable: 'LS_SUBCWD',
  enforcesWalltime: true,
  // BSUB_QUIET would hide the job's id.
  variables: variablesWith('LSF_(ENV|SERVER|BIN|LIB)DIR', 'LSB_DEFAULT(QUEUE|PROJECT|_USERGROUP)'),
  optionalKeys: ['reservation', 'gpu_type'],
  check: checkOptions,
  directives,
  submit,
  query,
  listQueues,

  preview(_, profile, size) {
    const words = bsubArguments({ name: 'tether', profile, size });
    const line = words.map(word => (/^[\w.:=/-]+$/.test(word) ? word : `"${word}"`)).join(' ');
    return Promise.resolve(['#!/bin/sh', ...line.split(/ (?=-)/).map(each => `#BSUB ${each}`)]);
  },

  async identify(host) {
    const output = await outputOf(host, ['lsid']);
    return /My cluster name is (.*)/.exec(output)?.[1] ?? output;
  },

  async cancel(host, { name, ids: all }, ids = all) {
    const result = await host.run(['bkill', ...(ids.length ? ids : ['-J', name, '0'])]);
    if (result.code !== 0 && !/already finished|No (matching|unfinished) job/.test(result.stderr)) {
      throw new Error(errorTextOf('bkill', result));
    }
  }
};
