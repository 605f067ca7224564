import type { Engine } from '../../model/engine';
import { tileIcon } from '../../model/tile-icon';

/** A plain Python kernel, with no workers. */
export const none: Engine = {
  label: 'Python',
  icon: tileIcon('#3572a5', '<path d="m18 22 11 10-11 10M34 43h12"/>'),
  module: 'ipykernel',
  headMemory: () => 256
};
