/** Why a job or a worker that ran was ended. */
import type { Rule } from './rule';

/** A Slurm state, as scontrol, seff, sacct and Slurm's mail give it. */
const state = (name: string) => [
  `State{=|: | }${name}`,
  ` ${name} {0|1|2|3|4|5|6|7|8|9}*:`,
  ` ${name}{$|, ExitCode}`,
  `|${name}|`
];

/** The rules for a job or a worker that was ended by a limit, a failed node or a person. */
export const ENDINGS: Rule[] = [
  {
    cause: 'thread-limit',
    verdict: ['TERM_{THREAD|PROCESS}LIMIT'],
    proof: [
      'unable to create {new native|native} thread',
      "can't start new thread",
      'pthread_create*{failed|Resource temporarily unavailable}',
      'blas_thread_init',
      '{Thread creation failed|error while creating thread}',
      'unable to allocate necessary resources for OMP thread',
      '^# Cannot create *thread',
      'Cannot create *GC thread',
      'Failed to {start|spawn|create} {the native |a |new |}thread',
      'fork: {retry|Resource temporarily unavailable}',
      '{Cannot fork|fork failed}',
      'Resource temporarily unavailable*thread',
      'error=11, Resource temporarily unavailable',
      'system_error*Resource temporarily unavailable',
      'what(): *Resource temporarily unavailable'
    ],
    symptom: ['BlockingIOError: [Errno 11]']
  },
  {
    cause: 'disk-full',
    proof: [
      '{No space left on device|Disk quota exceeded|There is not enough space on the disk}',
      '{QuotaExceededException|DiskOutOfSpaceException|NoSpaceLeftError}',
      '{DiskSpace|NameSpace} quota *is exceeded',
      'No space available in any of the local directories',
      'Could not find any valid local directory',
      '{local|log}-dirs {are bad|usable space is below|have errors}',
      'used space above threshold',
      'database or disk is full',
      'No usable temporary directory found'
    ],
    symptom: ['could only be {written|replicated} to 0', 'File size limit exceeded']
  },
  {
    cause: 'node-failure',
    verdict: [
      '{DUE TO|Job killed due} NODE FAILURE',
      '{error: |^}Node failure on',
      'due to failure of node',
      'UNCORRECTABLE MEMORY ERROR',
      ...state('{NODE_FAIL|BOOT_FAIL}'),
      'TERM_{ZOMBIE|HOST_UNAVAIL|REMOVE_HUNG_JOB}'
    ],
    proof: [
      'Container released on a *lost',
      '{Deactivating Node|Node Transitioned from}*LOST',
      '{Job prolog failed|Prolog failure on node|launch failed requeued held}',
      'Nodes *are still not ready',
      'Unable to contact execution host'
    ],
    suspicion: ['{Exit status|exitCode|ExitStatus}: {-100|-101}{$|.|,| }'],
    symptom: ['worker lost', 'Removing worker-*because we got no heartbeat']
  },
  {
    cause: 'time-limit',
    verdict: [
      'DUE TO TIME LIMIT',
      'hitting max wall clock limit',
      'has exceeded its time limit',
      'Slurm job *has expired',
      'TERM_{RUNLIMIT|CPULIMIT|DEADLINE|WINDOW}',
      'job killed: {walltime|cput} *exceeded limit',
      'exceeded {the|its} lifetime',
      'exceeded hard wallclock time',
      'CPU time limit exceeded',
      'Reason=TimeLimit',
      ...state('{TIMEOUT|DEADLINE}')
    ]
  },
  {
    cause: 'preempted',
    verdict: ['DUE TO PREEMPTION', 'TERM_{PREEMPT|LOAD|RC_RECLAIM}', ...state('PREEMPTED')],
    proof: ['{was|been|being|job is|Container} preempted', 'preempted by'],
    suspicion: ['{Exit status|exitCode|ExitStatus}: -102'],
    symptom: ['DUE TO JOB REQUEUE']
  },
  {
    cause: 'native-library',
    proof: ['cannot allocate memory in static TLS block']
  },
  {
    cause: 'out-of-memory',
    hint: 'The result is too large for the driver. Collect less, or raise "spark.driver.maxResultSize" under spark.conf.',
    proof: ['is bigger than spark.driver.maxResultSize']
  },
  {
    cause: 'out-of-memory',
    verdict: [
      'Detected *{oom-kill|oom_kill} event',
      '{have been OOM Killed|cgroup out-of-memory handler}',
      'Exceeded {job|step} memory limit',
      '{Job|Step}*exceeded {virtual memory|memory} limit',
      'task *: Out Of Memory',
      ...state('OUT_OF_ME{MORY|+}'),
      'TERM_{MEMLIMIT|SWAP}',
      'job killed: *mem *exceeded limit'
    ],
    proof: [
      '{OutOfMemoryError|OutOfDirectMemoryError|MemoryError|OOMKilled}',
      'exceeding {physical memory|virtual memory|memory} limits',
      'running *beyond *memory limit',
      'exceeded *memory {budget|quota}',
      '{Out of memory|oom-killer}*Kill{ed|} process',
      '{CUDA|ran|run} out of memory',
      '{std::bad_alloc|Cannot allocate memory}',
      'Unable to {allocate|acquire} *{for an array|bytes of memory}',
      'Could not reserve enough space for',
      'Not enough memory to',
      '^# Native memory allocation *failed',
      'Memory allocation *failed',
      '{malloc|realloc} of size *failed',
      'Command exited with code 52'
    ],
    suspicion: ['{Exit status|exitCode|ExitStatus}: {-103|-104}'],
    symptom: [
      'insufficient memory for the Java Runtime',
      '^# There is insufficient memory',
      '^Killed$',
      'line *: * Killed',
      'task*: Killed$',
      'killed by signal 9',
      'exit{ code is|Code:| code| status:|ed with code} 137'
    ]
  },
  {
    cause: 'cancelled',
    verdict: [
      'TERM_{OWNER|FORCE_OWNER|ADMIN|FORCE_ADMIN|BUCKET_KILL|EXTERNAL_SIGNAL|REQUEUE_}',
      '{was killed|Application killed} by user',
      'Kill {job|application} *received from',
      'Signal <KILL> requested by',
      'Job deleted at request of',
      'CANCELLED by '
    ],
    symptom: [
      '{JOB|STEP} *CANCELLED AT',
      'Job allocation *has been revoked',
      'Force Terminated job',
      'State{=|: }CANCELLED',
      '{final status|Final-State |state}: KILLED',
      'Master removed our application: KILLED'
    ]
  }
];
