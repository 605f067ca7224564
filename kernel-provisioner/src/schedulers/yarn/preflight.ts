import { FailureError } from '../../model/failure';
import type { Host } from '../../model/host';
import type { JobSize } from '../../model/scheduler';
import { formatMemory } from '../../util/units';
import { ask } from './bridge';
import { findApplications, hasEnded } from './query';
import { renewSite, siteOf } from './site';

/** Staging folders that could not be removed in time. One with no application may be another cluster's. */
async function sweep(host: Host): Promise<void> {
  const site = await siteOf(host);
  const tags = (await ask(host, 'list', { path: site.staging('') })).map(({ name = '' }) => name);
  const handles = tags.map(tag => ({ tag, ids: [] }));
  for (const [tag, application] of tags.length ? await findApplications(host, handles) : []) {
    if (tags.includes(tag) && hasEnded(application)) {
      await ask(host, 'delete', { path: site.staging(tag) });
    }
  }
}

/** Asks the ResourceManager before anything is packed, which also proves the user's ticket. */
export async function preflight(host: Host, kernel: JobSize, worker?: JobSize): Promise<void> {
  await renewSite(host);
  const [most] = await ask(host, 'limits');
  sweep(host).catch(() => undefined);
  const wanted = [
    { size: kernel, whose: "The kernel's", section: '' },
    { size: worker, whose: "A worker's", section: 'workers.' }
  ];
  for (const { size, whose, section } of wanted) {
    for (const key of ['memory', 'cores'] as const) {
      const show = (amount: unknown) =>
        key === 'cores' ? `${Number(amount)} cores` : formatMemory(Number(amount));
      if (Number(size?.[key]) > Number(most[key])) {
        throw new FailureError(
          'request-too-large',
          `${whose} container would need ${show(size?.[key])}, and YARN allows at most ${show(most[key])}. Lower "${section}${key}" in the profile.`
        );
      }
    }
  }
}
