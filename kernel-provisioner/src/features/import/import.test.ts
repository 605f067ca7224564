import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import type { Queue } from '../../../../protocol/launch-views';
import { resolveAll } from '../../profiles/resolve';
import { WorkingFolder } from '../../script-parsing/working-folder';
import { UserError } from '../../util/errors';
import { convert } from './convert';

const SAMPLES = path.join(__dirname, '../../../tests/imports');
const cases: { file: string; expect: Record<string, unknown> }[] = JSON.parse(
  fs.readFileSync(`${SAMPLES}/cases.json`, 'utf8')
);

async function read(file: string | Buffer, availableSchedulers: string[] = []) {
  const queues = [{ name: 'small', cores: 4, memory: 6000 }] as Queue[];
  const site = {
    availableSchedulers: () => Promise.resolve(availableSchedulers),
    queuesOf: () => Promise.resolve(queues)
  };
  const folder = new WorkingFolder('/own', each => each.startsWith('/own/here'));
  const draft = await convert(Buffer.from(file), site, folder);
  draft.dropInvalidKeys('it');
  const [{ profile, problems }] = resolveAll([draft.definition('it')]);
  expect(problems).toEqual([]);
  return { profile: profile!, notes: [...draft.notes].join('\n') };
}

/** A key that is expected to be undefined must be absent. */
async function expectProfile(file: string | Buffer, expected: Record<string, unknown>) {
  const { profile } = await read(file);
  const at = (key: string) =>
    key.split('.').reduce<unknown>((map, name) => Object(map)[name], profile);
  expect(Object.fromEntries(Object.keys(expected).map(key => [key, at(key)]))).toEqual(expected);
}

const SAVED: Record<string, (text: string) => string | Buffer> = {
  'as it is': text => text,
  'with CRLF and a BOM': text => `\ufeff${text.replaceAll('\n', '\r\n')}`,
  'with CR': text => text.replaceAll('\n', '\r'),
  'as UTF-16': text => Buffer.from(`\ufeff${text}`, 'utf16le'),
  'as UTF-16BE': text => Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
  'with no-break spaces': text => text.replaceAll(' ', '\u00a0'),
  'with spaces after each line': text => text.replaceAll('\n', ' \t\n'),
  indented: text => text.replace(/^(?!---)/gm, '  '),
  'in a fence, with no last newline': text => `\`\`\`\n${text}\`\`\``,
  'with tabs after its directives': text => text.replace(/^(#SBATCH|#BSUB|spark\.\S+) +/gm, '$1\t')
};

describe.each(Object.keys(SAVED))('saved %s', form => {
  test.each(cases)('$file gives its profile', async ({ file, expect: expected }) => {
    const text = fs.readFileSync(`${SAMPLES}/${file}`, 'utf8').replace(/^\ufeff|\r/g, '');
    await expectProfile(SAVED[form](text), expected);
  });
});

test.each([
  ['latin1', 'Line 2: This line is in an older encoding'],
  ['utf16le', 'save it as UTF-8']
] as const)('a script in %s with no mark is refused', async (encoding, words) => {
  await expect(read(Buffer.from('#SBATCH -N 1\n#SBATCH -J café\n', encoding))).rejects.toThrow(
    words
  );
});

const sbatch = (...lines: string[]) => lines.map(line => `#SBATCH ${line}\n`).join('');
const jobqueue = (kind: string, body: string) => `jobqueue:\n  ${kind}: {${body}}\n`;

test.each<[string, Record<string, unknown>]>([
  [
    sbatch('-N2 -c 4 -pgpu', '-A x -t 90'),
    { nodes: 2, cores: 4, queue: 'gpu', account: 'x', walltime: 5400 }
  ],
  [sbatch('--part long --cpus-per-t=3 --acco=y'), { queue: 'long', cores: 3, account: 'y' }],
  [sbatch('-t 1-12', '-p a', '--partition b#c'), { walltime: 129600, queue: 'b' }],
  [sbatch('-t 1-2:3:4'), { walltime: 93784 }],
  [sbatch('-t UNLIMITED -p a'), { walltime: undefined }],
  [
    sbatch('-n 16 -N 2 -c 2 --mem-per-cpu=1500'),
    { nodes: 2, cores: 16, memory: 24000, memory_per_core: 1500 }
  ],
  [sbatch('-n 8 --ntasks-per-node=4'), { nodes: 2, cores: 4 }],
  [sbatch('-n 8'), { nodes: undefined, cores: 8 }],
  [sbatch('-n 8 -p small'), { nodes: 2, cores: 4 }],
  [sbatch('-n 5 -c 2 -p small'), { nodes: 3, cores: 4 }],
  [sbatch('-n 4 --mem-per-cpu=3000 -p small'), { nodes: 2, cores: 2, memory: 6000 }],
  [sbatch('--mem=0'), { memory: 'all' }],
  [sbatch('--mem 1T'), { memory: 2 ** 20 }],
  [sbatch('--gres=gpu'), { gpus: 1, options: undefined }],
  [sbatch('--gres gpu:4'), { gpus: 4, options: undefined }],
  [sbatch('--gres=gpu:a100'), { gpus: 1, gpu_type: 'a100', options: undefined }],
  [sbatch('--gres=scratch:20g,gpu:2'), { gpus: 2, options: ['--gres=scratch:20g,gpu:2'] }],
  [sbatch('--gres=tmp:5'), { gpus: undefined, options: ['--gres=tmp:5'] }],
  [
    sbatch('-N 2 -G v100:8 --cpus-per-gpu 3 --mem-per-gpu 1G'),
    { gpus: 4, cores: 12, memory: 4096, options: ['--gpus=v100:8', '--mem-per-gpu=1024M'] }
  ],
  [
    sbatch('-C "a&b" -q hi --exclusive --site-flag=1 -a 1-9 -o x -W'),
    { qos: 'hi', options: ['--constraint=a&b', '--exclusive', '--site-flag=1'] }
  ],
  [`${sbatch('-p a')}##SBATCH -p b\n# SBATCH -p c\n #SBATCH -p d\n`, { queue: 'a' }],
  [sbatch('-p a', 'hetjob', '-p b'), { queue: 'a' }],
  [`sbatch <<EOF\n${sbatch('-p a')}EOF\n`, { queue: 'a' }],
  [
    `${sbatch('-c 4')}export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK\n`,
    { 'environment.variables': { OMP_NUM_THREADS: '4' } }
  ],
  [
    `${sbatch('-c 4')}srun -n1 dask worker --nthreads 2 --memory-limit=4GB &\n`,
    { engine: 'dask', workers: { cores: 2, memory: 3814 } }
  ],
  [`${sbatch('-c 4')}echo spark-submit; python run.py dask-worker\n`, { engine: 'none' }],

  [
    '#BSUB -n 16\n#BSUB -R "span[ptile=8] select[avx]"\n#BSUB -W 90',
    { nodes: 2, cores: 8, walltime: 5400, options: ['-R "select[avx]"'] }
  ],
  [
    'date\n# BSUB -q a#b -gpu - # note\n#BSUB -x -n 4,8',
    { queue: 'a#b', gpus: 1, cores: 4, options: ['-x'] }
  ],
  [
    '#BSUB -R "rusage[mem=4000]" -M 4000',
    { memory: undefined, options: ['-R "rusage[mem=4000]"', '-M 4000'] }
  ],
  ['#BSUB -R "rusage[mem=8GB/host]" \\\n -P p', { memory: 8192, account: 'p', options: undefined }],

  [
    'ml gcc a/1 b/1; ml -a; module swap b b/2 && module -q add c',
    { 'environment.modules': ['gcc', 'b/2', 'c'] }
  ],
  [
    'module load a\nmodule --force purge\nV=2\nmodule load "b/${V}" c/${W:-3}',
    { 'environment.modules': ['b/2', 'c/3'] }
  ],
  [
    'cat <<-"END" >f\n\tmodule load no\n\tEND\nif true; then module load yes; fi',
    { 'environment.modules': ['yes'] }
  ],
  ['. ~/.bashrc\n. $HOME/env/bin/activate', { environment: { venv: '$HOME/env' } }],
  [
    'eval "$(/opt/c/bin/conda shell.bash hook)"\nconda activate a',
    { environment: { conda: 'a', variables: { CONDA_EXE: '/opt/c/bin/conda' } } }
  ],
  ['cd ~/proj; source .venv/bin/activate', { environment: { venv: '~/proj/.venv' } }],
  ['cd $WORK/a && cd ../../b; . env/bin/activate', { environment: { venv: '$WORK/../b/env' } }],
  ['source $SLURM_SUBMIT_DIR/env/bin/activate', { environment: { venv: '/own/env' } }],
  ['cd "$(dirname "$0")"; . ./env/bin/activate', { environment: { venv: '/own/env' } }],
  ['source here/bin/activate', { environment: { venv: '/own/here' } }],
  ['source absent/bin/activate', { environment: { venv: 'absent' } }],
  [`${sbatch('-D /w')}conda activate envs/a`, { environment: { conda: '/w/envs/a' } }],
  ['cd /w; export PYTHONPATH=$PWD/src', { 'environment.variables': { PYTHONPATH: '/w/src' } }],
  ['cd /w; uv run --frozen python a.py', { environment: { venv: '/w/.venv' } }],
  [
    'A=1 srun /e/bin/python3 a.py',
    { environment: { python: '/e/bin/python3', variables: { A: '1' } } }
  ],
  [
    'module load a; source /s.sh; module load b; conda activate c; export A="x $B" C=\'$d\'',
    {
      environment: {
        modules: ['a'],
        setup: `source /s.sh\nmodule load b\nconda activate c\nexport A='x '"$B"\nexport C='$d'`
      }
    }
  ],
  ['conda activate a; module load b', { environment: { conda: 'a', setup: 'module load b' } }],
  [
    'PATH=/c/bin:$PATH; conda activate a',
    {
      'environment.setup':
        'export PATH=/c/bin:$PATH\neval "$(conda shell.bash hook)"\nconda activate a'
    }
  ],
  [
    'export CACHE=$SCRATCH/c; conda activate a',
    { environment: { conda: 'a', setup: 'export CACHE=$SCRATCH/c' } }
  ],
  [
    '#$ -N n -P p -pe smp 4 -cwd\n#$ -l h_rt=1:30:,h_vmem=2G,gpu=1 -l fast\nexport T=$NSLOTS',
    {
      scheduler: 'drmaa',
      account: 'p',
      cores: 4,
      memory: 8192,
      gpus: 1,
      walltime: 5400,
      options: ['-pe smp', '-l h_vmem=2G', '-l fast'],
      'environment.variables': { T: '4' }
    }
  ],
  [`#PBS -q a\n${sbatch('-p b')}`, { scheduler: 'slurm', queue: 'b' }],
  [
    'spark.pyspark.python /e/bin/python\nspark.dynamicAllocation.enabled true\nspark.dynamicAllocation.maxExecutors 9',
    { 'environment.python': '/e/bin/python', workers: { count: 1, max: 9 }, spark: undefined }
  ],
  [
    'PYSPARK_PYTHON=./py/bin/python spark-submit --master yarn --archives /a.tar.gz#py,b.zip a.py',
    { 'environment.ship': '/a.tar.gz', 'spark.conf': { 'spark.archives': 'b.zip' } }
  ],
  [
    'module load g; conda activate a; python a.py; conda deactivate; module purge',
    { environment: { modules: ['g'], conda: 'a' } }
  ],
  ['module load a; ./one; module purge; module load b; ./two', { 'environment.modules': ['b'] }],
  [
    'tidy() {\n module purge\n}\nfunction prepare { module load b; }\nmodule load a; prepare',
    { 'environment.modules': ['a', 'b'] }
  ],
  ['cd /a; (cd b && ls); pushd /c; popd; . env/bin/activate', { 'environment.venv': '/a/env' }],
  [
    'D=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd); . "$D/e/bin/activate"',
    { 'environment.venv': '/own/e' }
  ],
  ['#BSUB -cwd /r\nsource e/bin/activate.csh', { 'environment.venv': '/r/e' }],
  [
    'cd /p; export PYTHONPATH=src:$PYTHONPATH',
    { 'environment.setup': 'export PYTHONPATH=/p/src:$PYTHONPATH' }
  ],
  [
    'cd /p; spark-submit --jars a.jar,hdfs:///b.jar x',
    { 'spark.conf': { 'spark.jars': '/p/a.jar,hdfs:///b.jar' } }
  ],
  ['conda activate a; /usr/bin/python3 f.py; python t.py', { environment: { conda: 'a' } }],
  ['source ~/weatherforge/bin/activate', { environment: { venv: '~/weatherforge' } }],
  ['export UV_PROJECT_ENVIRONMENT=/v; uv run a.py', { 'environment.venv': '/v' }],
  [
    '. /e.sh; eval "$(~/x/bin/micromamba shell hook -s bash)"; micromamba activate a; module load $M; conda activate $1',
    {
      'environment.setup':
        'source /e.sh\neval "$(~/x/bin/micromamba shell hook --shell bash)"\nmicromamba activate a'
    }
  ],
  ['module load a/2 || module load a/1', { 'environment.modules': ['a/2'] }],
  [
    `export LD_LIBRARY_PATH=/b:\${LD_LIBRARY_PATH:-} O=\${SCRATCH:-/tmp}/x; P='a$b'; export U=$USER:$P`,
    {
      'environment.setup':
        'export LD_LIBRARY_PATH=/b:${LD_LIBRARY_PATH:-}\nexport O=${SCRATCH:-/tmp}/x'
    }
  ],
  [
    'declare -x A=1; B=2; set -a; C=3; set +a; D=4',
    { 'environment.variables': { A: '1', C: '3' } }
  ],
  ['#$-q a\n#$ -l gpu=true', { queue: 'a', options: ['-l gpu=true'] }],
  ['source /opt/miniconda3/bin/activate', { 'environment.conda': '/opt/miniconda3' }],
  [
    'A=1; export A PATH="$HOME/bin:$PATH"; source ./x.sh',
    { environment: { variables: { A: '1' }, setup: 'export PATH=$HOME/bin:$PATH\nsource ./x.sh' } }
  ],

  [
    jobqueue('slurm', 'cores: 36, memory: 1.2e11, account: 0042, walltime: 12:00:00'),
    { account: '0042', walltime: 43200, workers: { count: 6, cores: 6, memory: 19073 } }
  ],
  [
    jobqueue(
      'slurm',
      'cores: 4, processes: 1, memory: 8G, job_cpu: 8, job_mem: 9G, job_extra_directives: ["--gres=gpu:1", "-q x"]'
    ),
    { cores: 8, memory: 9216, gpus: 1, qos: 'x', 'workers.memory': 7629 }
  ],
  [
    jobqueue('sge', 'cores: 1, memory: 4GiB, queue: q, resource-spec: h_vmem=4G'),
    { scheduler: 'drmaa', queue: 'q', options: ['-l h_vmem=4G'] }
  ],
  [
    `${jobqueue('lsf', 'cores: 2')}distributed: {worker: {memory: {spill: False, target: 0.9}}}`,
    { 'dask.config': { distributed: { worker: { memory: { spill: false, target: 0.9 } } } } }
  ],

  [
    'spark.a=1\n! no\nspark.b : x \\\n   y\nspark.a 2\nspark.c\tC:\\\\d # e\nother 1',
    {
      scheduler: 'local',
      'spark.conf': { 'spark.a': '2', 'spark.b': 'x y', 'spark.c': 'C:\\d # e' }
    }
  ],
  [
    'spark.master local[4]\nspark.executor.memory 2048',
    { scheduler: 'local', cores: 4, 'workers.memory': 2048 }
  ],
  [
    'pyspark --master=yarn --queue a -c spark.yarn.queue=b -v --jars x,y',
    { queue: 'a', 'spark.conf': { 'spark.jars': 'x,y' } }
  ],
  [
    'spark-submit --master yarn --conf \\\n spark.a=b x.py',
    { scheduler: 'yarn', 'spark.conf': { 'spark.a': 'b' } }
  ],
  [
    'O=(--queue "a b")\nO+=(--num-executors 2)\nM="--master yarn"\nexec spark-submit $M "${O[@]}" x.py',
    { scheduler: 'yarn', queue: 'a b', 'workers.count': 2 }
  ],
  [
    'spark-submit --total-executor-cores 8 --executor-cores 2 --executor-memory $(free) x',
    { workers: { count: 4, cores: 2 } }
  ]
])('%j', expectProfile);

test('what is not carried over is listed', async () => {
  const { notes } = await read(
    `${sbatch('-a 1-9 --mem=lots')}python a.py\n${sbatch('-p late')}echo "open`
  );
  for (const part of ['--array', '"lots"', 'python (line 2)', 'line 3', 'never closed']) {
    expect(notes).toContain(part);
  }
});

test.each([
  [
    'srun --container-image=/i.sqsh --container-mounts /d:/d python a',
    '/i.sqsh --container-mounts /d:/d'
  ],
  ['shifter --image=i dask worker --nworkers 2', 'shifter --image=i'],
  ['dask worker --nworkers 2', '--nworkers'],
  ['uv run dask worker', 'uv run'],
  ['python -m venv $TMPDIR/e', 'makes an environment'],
  ['[ -f /s ] && source /s', 'as if it always ran'],
  ['tidy() { rm x; }', 'tidy() (line 2)'],
  ['pixi run python a.py', 'pixi run'],
  ['ulimit -n 9\necho a\necho b', 'ulimit (line 2), echo (lines 3, 4)'],
  ['#PBS -q a', 'the lines for PBS']
])('of %j, the notes name %j', async (line, words) => {
  expect((await read(sbatch('-p a') + line)).notes).toContain(words);
});

test('a file that names no scheduler takes the one at hand, and says so', async () => {
  const { profile, notes } = await read('spark.master spark://old:7077', ['lsf']);
  expect(profile.scheduler).toBe('lsf');
  expect(notes).toContain('the one at hand was taken: LSF');
});

test.each([
  ['', 'Nothing in it'],
  ['Dear all,\nthe cluster is down.', 'Nothing in it'],
  ['#PBS -l nodes=2\nmodule load a', 'a file for PBS'],
  ['universe = vanilla\nqueue', 'a file for HTCondor'],
  ['#!/bin/sh\n#flux: -N2\nmodule load a', 'a file for Flux'],
  ['jobqueue:\n  slurm: [', 'not valid YAML'],
  [jobqueue('htcondor', 'cores: 2'), 'fills in none'],
  ['PK\x03\x04\0\0\0', 'not a text file']
])('%j is refused', async (text, words) => {
  await expect(read(text)).rejects.toThrow(words);
});

test('a damaged file gives a profile that works, or a message', async () => {
  const texts: string[] = cases.map(({ file }) => fs.readFileSync(`${SAMPLES}/${file}`, 'utf8'));
  const marks = fc.string({ unit: fc.constantFrom(...'"\'`$(){}\\\n#=-<|& :[0a'), maxLength: 4 });
  const edits = fc.array(fc.tuple(fc.nat(900), fc.nat(9), marks), { maxLength: 6 });
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...texts), edits, async (text, changes) => {
      const damaged = changes.reduce(
        (all, [at, cut, put]) => all.slice(0, at) + put + all.slice(at + cut),
        text
      );
      await read(damaged).catch((error: unknown) => expect(error).toBeInstanceOf(UserError));
    }),
    { seed: 7, numRuns: 500 }
  );
}, 60_000);

test.each([
  ['apptainer exec --nv /i.sif dask worker --nworkers 2', { image: '/i.sif' }],
  [
    'srun singularity exec -B /data:/in,/ref --cleanenv --env A=1 here.sif python train.py',
    { image: '/own/here.sif', mounts: ['/data:/in', '/ref'], options: ['--cleanenv', '--env A=1'] }
  ],
  [
    'apptainer exec -B /opt/python /i/dask.sif python3 a.py',
    { image: '/i/dask.sif', mounts: ['/opt/python'] }
  ],
  ['apptainer run docker://python:3.12', { image: 'docker://python:3.12' }]
])('%j names the container', async (line, container) => {
  const { profile, notes } = await read(sbatch('-p a') + line);
  expect(profile.environment?.container).toEqual(container);
  expect(notes).toContain('not what the script runs in it');
  expect(notes).not.toMatch(/Left out (apptainer|srun|singularity)/);
});
