/** Hadoop's errors and diagnostics, as a cause and a next step. */
import type { Cause, Wait } from '../../../../protocol/views';
import { failureOf } from '../../diagnosis/output';
import { readText } from '../../diagnosis/reader';
import { statedFailure } from '../../diagnosis/stated';
import { FailureError, type Failure } from '../../model/failure';

/** A pattern in Hadoop's words, its cause, and a message that is short enough for a notification. */
type Rule = [RegExp, Cause, string];

const QUOTED_CHARACTERS = 600;

const REFUSALS: Rule[] = [
  [
    /cannot authenticate via|GSS ?(initiate failed|Exception)|SIMPLE authentication is not enabled|KerberosAuthException|Ticket expired/,
    'auth',
    "There is no valid Kerberos ticket. Run `kinit` on Jupyter's host."
  ],
  [
    /unknown queue|queue.* (does not|doesn't) exist/i,
    'bad-partition',
    'YARN has no such queue. Check "queue" in the profile.'
  ],
  [
    /non-leaf queue|not a leaf queue|is STOPPED|rejected by (user to )?queue placement|Failed to place application/i,
    'bad-partition',
    'That queue takes no applications. Check "queue" in the profile.'
  ],
  [
    /Invalid resource request.*(max|greater)|above the max threshold|Unknown resource/is,
    'request-too-large',
    'YARN cannot give such a container. Ask for less in the profile, or choose another queue.'
  ],
  [
    /(cannot|not have permission to) submit/i,
    'permission',
    'You may not submit to that queue. Choose another.'
  ],
  [
    /Permission denied: user=/,
    'permission',
    'Tether cannot write on the cluster. Ask for a home there, or set TETHER_STAGING_DIR to a folder of yours.'
  ],
  [/QuotaExceeded/, 'disk-full', 'Your quota on the cluster is used up. Free some of it.'],
  [
    /ConnectException|Connection refused|ConnectTimeout|NoRouteToHost|UnknownHost|StandbyException|SafeModeException|EOFException|Connection reset|timed out/,
    'scheduler-unreachable',
    'The cluster cannot be reached. See whether `yarn application -list` and `hadoop fs -ls` work.'
  ],
  [
    /UnsupportedClassVersionError|JAVA_HOME is not set/,
    'java',
    'The client has no fitting Java. Check JAVA_HOME.'
  ]
];

/** By a container's exit status. */
const EXITS: Record<number, [Cause, string] | undefined> = {
  [-100]: ['node-failure', "The container's node was lost."],
  [-101]: ['node-failure', "The disks of the container's node failed."],
  [-102]: ['preempted', 'YARN preempted the container for another queue.'],
  [-103]: ['out-of-memory', 'YARN killed the container for using too much virtual memory.'],
  [-104]: ['out-of-memory', 'YARN killed the container for using too much memory.']
};

/** The text without stacks, times, class names and the advice that YARN adds to everything. */
function shorten(text: string): string {
  const lines = text
    // The CapacityScheduler says the start of a refusal twice.
    .replace(/(Application \S+ submitted by user \S+?)\1/, '$1')
    .replace(/For more detailed output, check[^]*/, '')
    .replace(/\[\d{4}-\d\d-\d\d [\d:.]+\]/g, '')
    .replace(/;? For more details see: +\S+/g, '')
    .split('\n')
    .filter(line => !/^\s+at \S+\(|^\s*\.\.\. \d+ more/.test(line))
    .map(line => line.replace(/\b(?:[a-z]\w*\.)+\w*(?:Exception|Error)(?:\(\S+\))?: /g, '').trim());
  const joined = [...new Set(lines.filter(Boolean))].join('\n');
  return joined.length > QUOTED_CHARACTERS ? `${joined.slice(0, QUOTED_CHARACTERS)}…` : joined;
}

/** Turns an error of Hadoop's client into one with a cause and a next step. */
export function refusalOf(words: string): FailureError {
  const [, cause, own] = REFUSALS.find(([pattern]) => pattern.test(words)) ?? [];
  return cause && own
    ? new FailureError(cause, own, shorten(words))
    : new FailureError(
        'unknown',
        'Hadoop refused. Check the profile against its words.',
        shorten(words)
      );
}

/** YARN gives one status to all that fails before a container's command runs. */
const BEFORE_LAUNCH: Rule[] = [
  [
    /User \S+ not found|is not whitelisted|is banned|Can't create directory|initialization failed \(exitCode=255/,
    'permission',
    "The node cannot run a container as you. Ask the cluster's administrators for an account on the nodes."
  ],
  [
    /InvalidToken|cannot authenticate via|token .* is expired/,
    'auth',
    'The delegation token is not valid. Start a new kernel.'
  ],
  [/No space left|No valid local dir/i, 'disk-full', "The node's disks are full. Launch again."]
];

function explainLocalisation(diagnostics: string, cached?: string): Failure {
  const deepest = diagnostics
    .replace(/^[^]*?Diagnostics: /, '')
    .match(/^Caused by: .*/gm)
    ?.at(-1)
    ?.slice(11);
  const words = deepest ?? diagnostics.replace(/^[^]*?Diagnostics: /, '');
  const [, cause, own] = BEFORE_LAUNCH.find(([pattern]) => pattern.test(diagnostics)) ?? [];
  if (cause && own) {
    return { cause, message: own, evidence: shorten(words) };
  }
  const advice =
    cached && /environment\.(tar|zip)/.test(diagnostics)
      ? `the environment. Remove the cluster's copy, and launch again:\nhadoop fs -rm -r ${cached}`
      : 'a file. Check those that the profile names.';
  return {
    cause: 'bad-archive',
    message: `Localisation failed: a node could not fetch or unpack ${advice}`,
    evidence: shorten(words)
  };
}

/** What YARN reports of a container that has ended. */
export interface ContainerEnd {
  status: number;
  diagnostics: string;
  /** The folder on the cluster that holds its environment. */
  cached?: string;
}

/** Why a container ended, if its exit status or Tether's own line in its diagnostics says. */
export function explainContainer({
  status,
  diagnostics,
  cached
}: ContainerEnd): Failure | undefined {
  if (status === -1000) {
    return explainLocalisation(diagnostics, cached);
  }
  const [cause, message = ''] = EXITS[status] ?? [];
  const [words] = shorten(diagnostics.replace(/^[^]*?Diagnostics: /, '')).split('\n');
  const evidence = `YARN: exit status ${status}. ${words}`.trim();
  return cause ? { cause, message, evidence } : statedFailure(diagnostics);
}

/**
 * Makes a failure from diagnostics that no exit status explains. They end with what the container
 * printed.
 */
export function quoteDiagnostics(diagnostics: string): Failure {
  const refusal = refusalOf(diagnostics);
  // The other refusals advise on this host, and these words may come from a node.
  if (refusal.cause === 'bad-partition' || refusal.cause === 'request-too-large') {
    return refusal.failure;
  }
  const what = 'The container failed.';
  const found = readText(diagnostics, true);
  return found && found.kind !== 'failure'
    ? failureOf(found, what)
    : { cause: 'unknown', message: what, evidence: shorten(diagnostics) };
}

const WAITS: [RegExp, string, string][] = [
  [
    /Queue's AM resource limit|maximum AM share|exceeds.*maxAMShare/i,
    'QueueAMLimit',
    'The queue runs as many applications as it may.'
  ],
  [
    /User's AM resource limit/i,
    'UserAMLimit',
    'You run as many applications as this queue lets you.'
  ],
  [
    /exceeds.*max(imum)?\s*(running)?\s*app|too many applications|runnable/i,
    'ApplicationLimit',
    'You or the queue run as many applications as are allowed.'
  ],
  [/cluster resource is empty/i, 'NoNodes', 'The cluster has no node at present.'],
  [
    /waiting for resources to be assigned|exceeds.*(available|headroom)/i,
    'Resources',
    "Waiting for room for the kernel's container."
  ]
];

/** Why an application that is ACCEPTED has no container yet. */
export function explainWait(diagnostics: string): Wait {
  const words = diagnostics.replace(/^\[[^\]]*\] */, '').replace(/\s*Details ?:[^]*/, '');
  const [, code = 'Accepted', text = words || 'Waiting for YARN to schedule it.'] =
    WAITS.find(([pattern]) => pattern.test(words)) ?? [];
  return { code, text, blocked: false };
}
