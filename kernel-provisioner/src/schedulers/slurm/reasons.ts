import type { Cause, Wait } from '../../../../protocol/views';

/** The reasons that name a budget of time. */
export const BUDGET_REASON = /^(Assoc|QOS)Grp(\w*(?<!Run)Minutes|Wall)/;

/** The reasons that keep a job waiting until the request or the site's limits change. */
const BLOCKING: [RegExp, Cause, string][] = [
  [
    /^PartitionTimeLimit|MaxWall/,
    'request-too-large',
    'The job can never start, since it asks for more time than is allowed.'
  ],
  [
    /^PartitionNodeLimit/,
    'request-too-large',
    'The job can never start, since the queue does not allow this many nodes.'
  ],
  [
    /^PartitionConfig/,
    'request-too-large',
    'The job can never start, since it asks for more than this queue allows.'
  ],
  [
    /^BadConstraints/,
    'request-too-large',
    'No nodes in this queue match the request. Check "options", or choose another queue.'
  ],
  [
    /Max\w+Per(Job|Node)|^MaxMemPerLimit/,
    'request-too-large',
    'The job can never start, since it is larger than one job may be.'
  ],
  [
    /^QOSMin/,
    'bad-request',
    'The job can never start, since it is smaller than its QOS allows. Ask for more, or choose another "qos".'
  ],
  [
    BUDGET_REASON,
    'bad-account',
    'The job can never start, since what is left of the budget does not cover it. Lower "walltime", or choose another "account".'
  ],
  [
    /^Job's QOS not permitted/,
    'bad-account',
    'The job can never start, since the queue does not take its QOS. Set "qos" to one that it allows, or choose another queue.'
  ],
  [
    /^Job's account not permitted/,
    'bad-account',
    'The job can never start, since the queue does not take its account. Change "account", or choose another queue.'
  ],
  [/^Invalid(Account|QOS)|NotAllowed/, 'bad-account', 'This account or QOS may not use the queue.'],
  [/^DependencyNeverSatisfied/, 'unknown', 'The job depends on one that failed. Change "options".']
];

const PASSING: [RegExp, string][] = [
  [/^Resources|^Nodes required for job are/, 'Waiting for enough nodes to be free.'],
  [/^Priority/, 'Other jobs are ahead in the queue.'],
  [/^None$|^$/, 'Waiting for the scheduler to look at it.'],
  [/^CONFIGURING|^Prolog/, 'Its nodes are being prepared.'],
  [
    /^ReqNodeNotAvail.*maintenance/i,
    'It would run into a maintenance period. A shorter "walltime" may start sooner.'
  ],
  [/^ReqNodeNotAvail|^NodeDown/, 'Nodes that it needs are down or reserved.'],
  [/^Partition(Down|Inactive)/, 'The queue is closed for now.'],
  [/^JobHeldAdmin/, 'An administrator is holding it.'],
  [/^JobHeldUser/, 'It is on hold. `scontrol release` lets it go.'],
  [/^BeginTime/, 'Its start time has not come yet.'],
  [/^Dependency/, 'Waiting for another job to finish.'],
  [/^Reservation/, 'Waiting for its reservation.'],
  [/^Licenses/, 'Waiting for a licence.'],
  [
    /^(QOS|Assoc)|Per(User|Account)/,
    'You or your account are at a usage limit, until other jobs end.'
  ]
];

/**
 * Turns Slurm's reason for a pending job into a sentence, and says whether the job can ever start.
 */
export function explainWait(code: string): Wait {
  const [, cause, why] = BLOCKING.find(([pattern]) => pattern.test(code)) ?? [];
  const text = why ?? PASSING.find(([pattern]) => pattern.test(code))?.[1];
  return { code, text: text ?? `Slurm gives the reason "${code}".`, blocked: !!cause, cause };
}
