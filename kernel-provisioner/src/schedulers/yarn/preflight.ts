import { FailureError } from '../../model/failure';
import type { Host } from '../../model/host';
import type { JobSize } from '../../model/scheduler';
import { formatMemory } from '../../util/units';
import { callBridge } from './bridge';
import { hadoopConfigOf, renewHadoopConfig } from './hadoop-config';
import { findApplications, hasEnded } from './query';

/** Removes the staging folders of ended applications. One with no application stays, since it may be another cluster's. */
async function removeOldStaging(host: Host): Promise<void> {
  const config = await hadoopConfigOf(host);
  // The names with a dot are journals, which wait for a service to fetch them.
  const tags = (await callBridge(host, 'list', { path: config.staging('') }))
    .map(({ name = '' }) => name)
    .filter(name => !name.includes('.'));
  const handles = tags.map(tag => ({ tag, ids: [] }));
  for (const [tag, application] of tags.length ? await findApplications(host, handles) : []) {
    if (tags.includes(tag) && hasEnded(application)) {
      await callBridge(host, 'delete', { path: config.staging(tag) });
    }
  }
}

/**
 * Throws if a container would be larger than YARN allows. Asking also proves the user's Kerberos
 * ticket before anything is packed.
 */
export async function preflight(host: Host, kernel: JobSize, worker?: JobSize): Promise<void> {
  await renewHadoopConfig(host);
  const [most] = await callBridge(host, 'limits');
  removeOldStaging(host).catch(() => undefined);
  const wanted = [
    { size: kernel, whose: "The kernel's", section: '' },
    { size: worker, whose: "A worker's", section: 'workers.' }
  ];
  for (const { size, whose, section } of wanted) {
    if (Number(size?.gpus) > Number(most.gpus)) {
      const has = Number(most.gpus) ? `allows at most ${most.gpus}` : 'has none';
      const message = `${whose} container would need GPUs: ${size?.gpus}, and YARN ${has}. Lower "${section}gpus" in the profile.`;
      throw new FailureError('gpu', message);
    }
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
