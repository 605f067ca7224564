import { profileWith } from '../../kernels/state/testing';
import { withGpus } from './gpu-options';

test.each([
  [[], 2, 1, ['--gres=gpu:2']],
  [['--gres=tmp:5'], 2, 1, ['--gres=tmp:5,gpu:2']],
  [['--gpus=4'], 2, 2, ['--gpus=4']],
  [['--gpus=v100:4'], 1, 1, ['--gpus=v100:1']],
  [['--gpus-per-node=2'], 1, 1, ['--gpus-per-node=1']],
  [['--gres=scratch:20g,gpu:2'], 1, 1, ['--gres=scratch:20g,gpu:1']],
  [['--gres=scratch:20g,gpu:2', '--mem-per-gpu=1G'], 0, 1, ['--gres=scratch:20g']],
  [['--gres=gpu:a100:1,gpu:v100:1'], 2, 1, ['--gres=gpu:a100:1,gpu:v100:1']],
  [['--gpus=2', '--hold'], 0, 1, ['--hold']]
])('%j, for %i GPUs on each of %i nodes, becomes %j', (options, gpus, nodes, expected) => {
  expect(withGpus(options, profileWith({}), { gpus, nodes, copies: 1 })).toEqual(expected);
});
