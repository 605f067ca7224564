import { errorTextOf } from '../../hosts/commands';
import type { Host } from '../../model/host';
import type { JobRequest, SubmitOutcome } from '../../model/scheduler';
import { memoryOf, placeScript, refusalOf } from '../common';
import { bsubArguments } from './options';

/** The request may have arrived though the answer did not. */
const NO_ANSWER = /time[ds]? ?out|not responding|Communication|Internal library error/i;

/** LSF signals every process of a job. With `-wa USR1`, only those that have asked for it may notice. */
const TRAPS = ["trap '' TERM INT HUP USR2"];

/** The first host runs this with no argument, and has each other host run it with its number. */
function scriptLines({ name, size, nodeScript }: JobRequest): string[] {
  const peers = size.spread ? size.nodes : 1;
  return [
    'tether_hosts=($LSB_MCPU_HOSTS)',
    `tether_peers=${peers} tether_cores=${size.cores ?? 1} tether_memory=${memoryOf(size) ?? 0}`,
    'tether_job=$LSB_JOBID tether_index=${1:-0}',
    'if ((LSB_JOBINDEX > 0)); then tether_job+="[$LSB_JOBINDEX]" tether_index=$((LSB_JOBINDEX - 1)); fi',
    'for ((peer = 1; $# == 0 && peer < tether_peers; peer++)); do',
    '  (blaunch -n -no-shell -z "${tether_hosts[2 * peer]}" bash "$0" $peer &)',
    'done',
    `set -- ${name}`,
    nodeScript
  ];
}

/** Submits a job, or an array of them, with bsub. */
export async function submit(host: Host, request: JobRequest): Promise<SubmitOutcome> {
  const line = await placeScript(host, request, TRAPS, scriptLines(request));
  const result = await host.run(['bsub', ...bsubArguments(request)], {
    input: `#!/bin/sh\n${line}\n`
  });
  const id = /Job <(\d+)> is submitted/.exec(result.stdout + result.stderr)?.[1];
  if (id) {
    const { copies } = request.size;
    const jobIds = copies > 1 ? Array.from({ length: copies }, (_, n) => `${id}[${n + 1}]`) : [id];
    return { type: 'submitted', jobIds, warning: result.stderr.trim() };
  }
  const words = errorTextOf('bsub', result);
  const isRefused = /Job not submitted/.test(words) || result.code;
  return isRefused && !NO_ANSWER.test(words)
    ? { type: 'refused', ...refusalOf('LSF', words).failure }
    : { type: 'unsure', message: words };
}
