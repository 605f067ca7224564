import type { Wait } from '../../../../src/client/types';

/** These last until the request or the site's limits change. */
const BLOCKING: [RegExp, string][] = [
  [/^PartitionTimeLimit|MaxWall/, 'It asks for more time than is allowed. Lower "walltime".'],
  [/^PartitionNodeLimit/, 'The queue does not allow this many nodes. Change "nodes".'],
  [
    /^PartitionConfig/,
    'It asks for more than this queue allows. Lower "walltime", "nodes" or "cores", or choose another queue.'
  ],
  [
    /^BadConstraints/,
    'No nodes in this queue match the request. Check "options", or choose another queue.'
  ],
  [
    /Max\w+Per(Job|Node)|^MaxMemPerLimit|^QOSMin/,
    'Its size is outside what one job may have. Change the request.'
  ],
  [
    /^Invalid(Account|QOS)|NotAllowed/,
    'This account or QOS may not use the queue. Check the profile.'
  ],
  [/^DependencyNeverSatisfied/, 'It depends on a job that failed.']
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

export function explainWait(code: string): Wait {
  const blocking = BLOCKING.find(([pattern]) => pattern.test(code));
  const [, text = `Slurm gives the reason "${code}".`] =
    blocking ?? PASSING.find(([pattern]) => pattern.test(code)) ?? [];
  return { code, text, blocked: blocking !== undefined };
}
