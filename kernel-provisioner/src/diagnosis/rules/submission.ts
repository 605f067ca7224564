/** Why a scheduler turns a job down. */
import type { Rule } from './rule';

/** The rules for a job that was refused, or could not be submitted. */
export const SUBMISSION: Rule[] = [
  {
    cause: 'auth',
    hint: 'Slurm cannot tell who you are on this host. See whether `squeue` works there, and tell the administrators if not.',
    proof: [
      'Munge {encode|decode} failed',
      'Protocol authentication error',
      '{Invalid authentication|Invalid job} credential',
      '{Authentication|Job} credential expired'
    ]
  },
  {
    cause: 'auth',
    hint: "Get a Kerberos ticket with `kinit` on Jupyter's host, check it with `klist`, and launch again.",
    proof: [
      'cannot authenticate via',
      '{GSS initiate failed|GSSException|KrbException|KerberosAuthException|KerberosError}',
      'No valid credentials provided',
      'Failed to find any Kerberos tgt',
      'SIMPLE authentication is not enabled',
      'Kerberos ticket {not found|has expired|expired}',
      '{Ticket expired|Clock skew too great|not found in Kerberos database}',
      "Can't get Kerberos realm",
      'No Kerberos credentials available',
      '{kinit|klist}: *{failed|incorrect|not found|No credentials|Cannot find KDC|no suitable keys}',
      'Login failure for *keytab',
      'Unable to obtain {password from user|Principal Name}',
      "token *{is expired|has expired|can't be found in cache}",
      'SecretManager$InvalidToken',
      'Delegation Token can be issued only with'
    ]
  },
  {
    cause: 'auth',
    proof: [
      'Permission denied ({publickey|gssapi|password|keyboard}',
      'Host key verification failed',
      'Too many authentication failures',
      '{External|User} authentication failed',
      'Failed in an LSF library call: *authentication',
      '{SaslException|AuthenticationException|AuthenticationFailedException}',
      '{ExpiredToken|InvalidAccessKeyId|NoCredentialsError|Unable to load AWS credentials}'
    ],
    suspicion: [
      'authentication {failed|failure|required}',
      '401*Unauthorized',
      'CERTIFICATE_VERIFY_FAILED'
    ]
  },
  {
    cause: 'submit-limit',
    proof: [
      '{MaxSubmitJob|GrpSubmitJobs}',
      'Invalid job array specification',
      '{Pending job threshold reached|Job array index too large}',
      'jobs are allowed per {user|cluster}',
      'submit a job with more than *tasks'
    ]
  },
  {
    cause: 'bad-account',
    proof: [
      'Invalid {account|qos specification|wckey|project|or unknown association}',
      '{InvalidAccount|AccountNotAllowed|InvalidQOS|QOSNotAllowed}',
      "Job's account not permitted",
      '{Assoc|QOS}Grp{Billing|CPU|GRES|Node}Minutes',
      'not a member of *{project|account|group|allocation}',
      'not in {the specified user|specified project} group',
      'Bad {user group|project} name',
      '{must|please} {specify|provide|supply} *{project|account|allocation}',
      '{No|Unknown|Missing} {project|account} {specified|given|name|code|was}',
      'error: *{project|account|allocation} *{does not exist|is not valid|has expired|is expired|is required|is invalid|not found|not active|is closed}',
      '{project|account} *{does not exist|is not valid|is invalid}*{not submitted|rejected}',
      '{project|account|allocation} *must be {specified|given|provided}',
      'job rejected: *project',
      '{insufficient|negative|exhausted} {balance|allocation|service units|credits}',
      'breached requested QOS usage threshold'
    ]
  },
  {
    cause: 'bad-partition',
    proof: [
      'Invalid partition',
      'No partition specified',
      'not permitted to use this partition',
      'Requested nodes not in this partition',
      'Required partition not available',
      'Partition in DOWN state',
      'Requested reservation is invalid',
      '{unknown|No such|non-leaf|not a leaf|Bad|Invalid} queue',
      "queue *{does not|doesn't} exist",
      'Queue *is STOPPED',
      'Queue {has been closed|is closed|only accepts|does not accept}',
      'User cannot use the queue',
      'rejected by *{queue placement|placement rules}',
      'Failed to place application'
    ]
  },
  {
    cause: 'request-too-large',
    proof: [
      'outside the range set by',
      'Requested {node|partition} configuration *not available',
      'More processors requested than permitted',
      'Node count specification invalid',
      'Memory required by task is not available',
      'Requested time limit is invalid',
      'Invalid generic resource',
      '{specification|per node} {can not|cannot} be satisfied',
      '{QOSMax|AssocMax}*{PerJob|PerNode|PerUser|Wall}',
      '{PartitionTimeLimit|PartitionNodeLimit|PartitionConfig|MaxMemPerLimit|BadConstraints}',
      'is above the max threshold',
      '{Invalid resource request|InvalidResourceRequestException}',
      'requested *greater than *maximum',
      'capability required is more than the supported',
      "Cannot exceed queue's",
      'Too many {processors|tasks|slots} requested',
      'Queue does not have enough',
      'Job {exceeds|violates} queue *limits',
      'request*exceeds *{maximum|limit}*{queue|partition|node}',
      'no suitable queues',
      'requires more resource than any of Workers'
    ],
    symptom: ['Job violates accounting/QOS policy']
  },
  {
    cause: 'scheduler-unreachable',
    proof: [
      'Unable to contact {slurm controller|qmaster}',
      '{backup controller in|Controller is in} standby mode',
      'Could not establish a configuration source',
      'resolve_ctls_from_dns_srv',
      '{Unable to process|Unable to establish control} {configuration file|machine}',
      'System submissions disabled',
      '{LSF|LIM} is down',
      'Contacting batch daemon',
      'Cannot connect to LSF',
      'Request from non-LSF host rejected',
      'Failed in an LSF library call',
      '{qsub|qstat}: cannot connect to server',
      'either HADOOP_CONF_DIR or YARN_CONF_DIR must be set',
      '{sbatch|squeue|salloc|srun|bsub|bjobs|qsub|yarn}: {command not found|not found}',
      "No such file or directory: '{sbatch|squeue|bsub|bjobs|qsub|yarn}'"
    ],
    suspicion: [
      '{Retrying connect to server|Call From}*:{8032|8030|8050}',
      '{while invoking|Retrying}*ApplicationClientProtocolPBClientImpl',
      '{daemon|controller} not responding',
      '{Socket timed out on send/recv operation|Zero Bytes were transmitted or received}',
      '{ConnectionError|Max retries exceeded}*{ws/v1/cluster|port=8088}',
      '{Failed|Unable} to connect to *{ResourceManager|Resource Manager}'
    ]
  },
  {
    cause: 'permission',
    hint: 'You may not submit there. Choose another "queue", or ask the administrators for access.',
    proof: [
      '{cannot|permission to} submit *to queue',
      'Access/permission denied',
      'Access denied to requested reservation',
      'User permission denied'
    ]
  }
];
