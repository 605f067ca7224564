import * as z from 'zod';
import type { Engine } from '../../model/engine';
import * as field from '../../model/profile-fields';

declare module '../../model/profile' {
  interface Profile {
    dask?: { config?: Record<string, unknown> };
  }
}

/** The `dask` section of a profile. */
export const profileSection: Engine['profileSection'] = {
  schema: field.section({
    config: z
      .record(z.string(), z.unknown(), field.MAP_EXPECTED)
      .describe('Dask configuration, nested or with dotted keys.')
  }),
  keepsNumbers: true
};
