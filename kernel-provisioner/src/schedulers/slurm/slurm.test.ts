import { profileWith } from '../../kernels/state/testing';
import type { CommandResult, Host } from '../../model/host';
import type { Profile } from '../../model/profile';
import { mainJobSize } from '../../sizing/request';
import { slurm } from '.';

/** Answers by the command's first words, and remembers what it was asked. */
function hostThatSays(answers: Record<string, Partial<CommandResult>>) {
  const commands: string[][] = [];
  const host: Host = {
    run: async command => {
      commands.push(command);
      const key = Object.keys(answers).find(start => command.join(' ').startsWith(start));
      return { code: 0, stdout: '', stderr: '', ...(key && answers[key]) };
    }
  };
  return { host, commands };
}

async function submit(
  settings: Partial<Profile>,
  answers: Record<string, Partial<CommandResult>> = {}
) {
  const { host, commands } = hostThatSays({ sbatch: { stdout: '12;cluster' }, ...answers });
  const profile = profileWith(settings);
  const request = {
    name: 'n',
    ids: [],
    folder: '/f',
    output: '/f/o',
    nodeScript: 'SECRET',
    callerEnvironment: {}
  };
  const outcome = await slurm.submit(host, { ...request, profile, size: mainJobSize(profile) });
  return { outcome, argv: commands.at(-1)! };
}

test('each setting is one argument, and the script is in none', async () => {
  const { outcome, argv } = await submit({
    account: 'a b\n--hold',
    walltime: 61,
    gpus: 2,
    memory: 'all',
    options: ['-C sky lake']
  });
  expect(outcome).toMatchObject({ type: 'submitted', jobIds: ['12'] });
  expect(argv).toEqual(
    expect.arrayContaining([
      '--account=a b\n--hold',
      '--time=2',
      '--gres=gpu:2',
      '--mem=0',
      '-C',
      'sky lake'
    ])
  );
  expect(argv.join()).not.toContain('SECRET');
});

test.each([
  ['DefMemPerCPU = 1000', ['--mem=2048M']],
  ['DefMemPerCPU = 4000', []],
  ['DefMemPerNode = UNLIMITED', []]
])('with %s, the memory asked for is %j', async (config, expected) => {
  const { argv } = await submit(
    { engine: 'dask' },
    {
      'scontrol --oneliner --all show partition': {
        stdout: 'PartitionName=normal Default=YES DefMemPerNode=UNLIMITED'
      },
      'scontrol --oneliner --all show config': { stdout: config }
    }
  );
  expect(argv.filter(argument => argument.startsWith('--mem'))).toEqual(expected);
});

test.each([
  [
    1,
    'Invalid account or account/partition combination specified',
    { type: 'refused', cause: 'bad-account' }
  ],
  [
    1,
    'Unable to contact slurm controller (connect failure)',
    { type: 'refused', cause: 'scheduler-unreachable' }
  ],
  [1, 'Socket timed out on send/recv operation', { type: 'unsure' }],
  [null, '', { type: 'unsure' }]
])('exit %s with %j', async (code, stderr, expected) => {
  const { outcome } = await submit({}, { sbatch: { code, stderr } });
  expect(outcome).toMatchObject(expected);
  expect(JSON.stringify(outcome)).toContain(stderr);
});

test('the query sorts jobs by name, and takes a suspended one for alive', async () => {
  const stdout = [
    '4_0|PENDING|N/A|0|N/A|a|ReqNodeNotAvail, Reserved for maintenance',
    '5|SUSPENDED|1800000000|0|N/A|b|None',
    '6|TIMEOUT|1700000000|0|N/A|someone|else|TimeLimit'
  ].join('\n');
  const handles = ['a', 'b', 'c'].map(name => ({ name, ids: [], unended: [], folder: '' }));
  expect(
    Object.fromEntries(await slurm.query(hostThatSays({ squeue: { stdout } }).host, handles))
  ).toMatchObject({
    a: [{ id: '4_0', state: 'pending', wait: { text: expect.stringContaining('maintenance') } }],
    b: [{ id: '5', state: 'running', suspended: true }],
    c: []
  });
  const { host } = hostThatSays({ squeue: { code: 1, stderr: 'down' } });
  await expect(slurm.query(host, handles)).rejects.toThrow('down');
});

test('a job that the site has renamed is found and cancelled by its id', async () => {
  const { host, commands } = hostThatSays({
    squeue: { stdout: '7|COMPLETING|N/A|0|N/A|site-name|TimeLimit' }
  });
  const handle = { name: 'a', ids: ['7'], unended: [], folder: '' };
  expect((await slurm.query(host, [handle])).get('a')).toMatchObject([
    { id: '7', renamed: true, closing: true, ending: { cause: 'time-limit' } }
  ]);
  await slurm.cancel(host, handle);
  expect(commands.at(-1)).toEqual(['scancel', '7']);
});

test('the accounts say why a job is closing, once that has lasted', async () => {
  const endingAfter = async (seconds: number) => {
    const { host } = hostThatSays({
      squeue: { stdout: `7|COMPLETING|${Math.round(Date.now() / 1000) - seconds}|0|N/A|a|None` },
      sh: { stdout: '7|CANCELLED by 1001|0:0' }
    });
    const handle = { name: 'a', ids: ['7'], unended: ['7'], folder: '' };
    return (await slurm.query(host, [handle])).get('a')![0].ending?.cause;
  };
  expect([await endingAfter(0), await endingAfter(20)]).toEqual([undefined, 'cancelled']);
});

describe('why a job ended', () => {
  async function jobIn(answers: Record<string, Partial<CommandResult>>) {
    const { host, commands } = hostThatSays(answers);
    const jobs = await slurm.query(host, [{ name: 'a', ids: ['7'], unended: ['7'], folder: '' }]);
    return { job: jobs.get('a')![0], programs: commands.map(([program]) => program) };
  }

  test.each([
    ['7|OUT_OF_MEMORY|N/A|253|N/A|a|OutOfMemory', '', 'out-of-memory'],
    [
      '7|FAILED|N/A|9|N/A|a|JobLaunchFailure',
      'JobAcctGatherParams = OverMemoryKill',
      'out-of-memory'
    ],
    ['7|FAILED|N/A|9|N/A|a|JobLaunchFailure', 'JobAcctGatherParams = (null)', undefined],
    ['7|COMPLETED|N/A|0|1800000000|a|None', '', 'preempted'],
    ['7|NODE_FAIL|N/A|256|N/A|a|NodeDown', '', 'node-failure']
  ])('%s with %j is %s, and needs no sacct', async (row, config, cause) => {
    const { job, programs } = await jobIn({
      squeue: { stdout: row },
      scontrol: { stdout: config }
    });
    expect([job.state, job.ending?.cause]).toEqual(['ended', cause]);
    expect(programs).not.toContain('sacct');
  });

  const forgotten = {
    'scontrol --oneliner show job': { code: 1, stderr: 'error: Invalid job id specified' }
  };

  test('sacct is asked about a job that the controller has forgotten', async () => {
    const { job } = await jobIn({
      ...forgotten,
      'sh -c exec sacct': { stdout: '7|CANCELLED by 0|0:0\n' }
    });
    expect(job.ending).toMatchObject({
      cause: 'cancelled',
      evidence: 'Slurm: job 7 is CANCELLED (by 0)'
    });
    const disabled = { code: 1, stderr: 'Slurm accounting storage is disabled' };
    expect((await jobIn({ ...forgotten, 'sh -c exec sacct': disabled })).job).toEqual({
      id: '7',
      state: 'ended'
    });
  });

  test.each([
    ['20992', 82],
    ['82:0', 82],
    ['9', -9],
    ['0:9', -9]
  ])('the exit code %s is read as %d', async (written, status) => {
    const { job } = await jobIn({
      squeue: { stdout: `7|FAILED|1|${written}|N/A|n|NonZeroExitCode` }
    });
    expect(job.exit?.status).toBe(status);
  });

  test('a job that squeue and scontrol both fail to show is not known', async () => {
    await expect(jobIn({ squeue: { stdout: '7|PEND' } })).rejects.toThrow('does not list job 7');
  });
});

test('scontrol speaks for the tasks of an array that squeue has left out', async () => {
  const line =
    'JobId=9 ArrayJobId=9 ArrayTaskId=1-2%4 JobName=n JobState=PENDING Reason=Priority ExitCode=0:0';
  const { host } = hostThatSays({ scontrol: { stdout: line } });
  const answer = await slurm.query(host, [{ name: 'n', ids: [], unended: ['9_0', '9_2'] }]);
  expect(answer.get('n')).toMatchObject([
    { id: '9_2', state: 'pending' },
    { id: '9_0', state: 'ended' }
  ]);
});

test.each([
  [['--signal=USR1@60'], ['--signal=B:USR1@60']],
  [['--signal R:sigterm'], ['--signal', 'RB:TERM']],
  [
    ['--signal', 'B:10@5'],
    ['--signal', 'B:10@5']
  ]
])('%j is sent to the batch script', async (options, expected) => {
  expect((await submit({ options })).argv.join(' ')).toContain(expected.join(' '));
});

test('memory for each core is asked for as that', async () => {
  const { argv } = await submit({ cores: 4, memory: 6000, memory_per_core: 1500 });
  expect(argv.filter(argument => argument.startsWith('--mem'))).toEqual(['--mem-per-cpu=1500M']);
});

test('the keys win over the options, and --cpus-per-gpu comes alone', async () => {
  const options = ['--qos=long', '--cpus-per-gpu=4'];
  const { argv } = await submit({ engine: 'dask', gpus: 4, qos: 'short', options });
  expect(argv.findLast(each => each.startsWith('--qos'))).toBe('--qos=short');
  expect(argv.filter(each => each.startsWith('--cpus'))).toEqual(['--cpus-per-gpu=4']);
});

test.each([
  ['AssocGrpCPUMinutesLimit', 'a', '', true],
  ['AssocGrpCPUMinutesLimit', 'a', 'another job', false],
  ['AssocGrpGRES', 'a', '', true],
  ['AssocGrpCpuLimit', 'a', '', false],
  ['QOSMaxJobsPerUserLimit', 'a', '', false],
  ['QOSMaxCpuPerUserLimit', 'a', '', true],
  ["Job's QOS not permitted to use this partition", 'a', '', true],
  ["Job's QOS not permitted to use this partition", 'a,b', '', false]
])(
  '%s in the queue %s, with %j running, is hopeless: %s',
  async (reason, queue, running, blocked) => {
    const { host } = hostThatSays({
      'squeue --me': { stdout: `7|PENDING|N/A|0|N/A|a|${reason}` },
      'squeue --all': { stdout: running },
      'scontrol --oneliner --all show job': {
        stdout: `Partition=${queue} ReqTRES=cpu=4,gres/gpu=1`
      },
      'scontrol --oneliner --all show config': { stdout: 'ClusterName = c' },
      'sh -c sacctmgr': { stdout: 'c|||cpu=100,gres/gpu=0' }
    });
    const jobs = await slurm.query(host, [{ name: 'a', ids: ['7'], unended: ['7'], folder: '' }]);
    expect(jobs.get('a')![0].wait).toMatchObject({ blocked });
  }
);
