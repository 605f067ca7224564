import * as z from 'zod';
import type { Engine } from '../../model/engine';
import * as field from '../../model/profile-fields';

declare module '../../model/profile' {
  interface Profile {
    spark?: { conf?: Record<string, string> };
  }
}

/** The `spark` section of a profile. */
export const profileSection: Engine['profileSection'] = {
  schema: field.section({
    conf: z.record(z.string(), field.text, field.MAP_EXPECTED).describe('Spark properties.')
  })
};
