import type { FailureError } from '../../model/failure';
import type { Host } from '../../model/host';
import type { JobHandle, JobRequest, SubmitOutcome } from '../../model/scheduler';
import { ask, BRIDGE_JAR, encodeForm, type Fields } from './bridge';
import { readOptions } from './options';
import { containerId, findApplications } from './query';
import { containerScript } from './script';
import { siteOf } from './site';
import { cachedPath, environmentUpload, uploadOnce } from './upload';

/** MiB that the ApplicationMaster takes of the kernel's container. */
export const MASTER_MEMORY = 256;

const LOGS = '1><LOG_DIR>/stdout 2><LOG_DIR>/stderr';
const MASTER = [
  '{{JAVA_HOME}}/bin/java -Xmx96m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData',
  // YARN limits virtual memory too, of which these would take 1 GiB.
  '-XX:CompressedClassSpaceSize=64m -XX:ReservedCodeCacheSize=32m',
  '-Dhadoop.root.logger=WARN,console tether.Master'
].join(' ');

/** Whatever goes wrong in `work`, no application comes of it, so nothing may stay behind. */
export async function staged<T>(
  host: Host,
  tag: string,
  work: (staging: string) => Promise<T>
): Promise<T> {
  const staging = (await siteOf(host)).staging(tag);
  try {
    return await work(staging);
  } catch (error) {
    await ask(host, 'delete', { path: staging }).catch(() => undefined);
    throw error;
  }
}

/** A client can fail after YARN has taken the application. Throws `failure` only if there is none. */
export async function settle(
  host: Host,
  handle: JobHandle,
  failure: FailureError
): Promise<SubmitOutcome> {
  const found = await findApplications(host, [handle]).catch(() => undefined);
  const application = found?.get(handle.tag);
  if (application) {
    // If it has failed already, the first query explains that, as it would a later failure.
    return { type: 'submitted', jobIds: [application.id!], warning: '' };
  }
  if (found && failure.cause !== 'scheduler-unreachable') {
    throw failure;
  }
  return { type: 'unsure', message: failure.message };
}

async function orderOf(host: Host, { name, size, profile, shipment }: JobRequest): Promise<Fields> {
  return {
    name,
    copies: size.copies,
    cores: size.cores,
    memory: size.memory,
    gpus: profile.gpus,
    environment: shipment ? await cachedPath(host, environmentUpload(shipment)) : undefined,
    ...readOptions(profile)
  };
}

function submitApplication(host: Host, request: JobRequest): Promise<SubmitOutcome> {
  const { name, profile, size, shipment, preparation } = request;
  return staged(host, name, async staging => {
    if (shipment) {
      await uploadOnce(host, environmentUpload(shipment), preparation);
    }
    preparation.progress('Submitting');
    const text = containerScript(request, staging, Number(size.memory) - MASTER_MEMORY);
    await ask(host, 'write', { path: `${staging}/${name}.sh`, text });
    await ask(host, 'upload', { path: `${staging}/tether.jar`, file: BRIDGE_JAR });
    const fields = {
      ...(await orderOf(host, request)),
      staging,
      title: profile.display_name,
      queue: profile.queue,
      // YARN hands this to a shell unescaped, so the path travels in URL encoding.
      command: `${MASTER} ${encodeForm({ staging })} bash tether.sh ${LOGS}`
    };
    preparation.signal.throwIfAborted();
    return ask(host, 'submit', fields).then(
      ([{ id = '' }]): SubmitOutcome => ({ type: 'submitted', jobIds: [id], warning: '' }),
      (error: FailureError) => settle(host, request, error)
    );
  });
}

/** Workers are containers of the kernel's application, which its master asks for. */
async function orderContainers(host: Host, request: JobRequest): Promise<SubmitOutcome> {
  const { name, tag, size } = request;
  const staging = (await siteOf(host)).staging(tag);
  const text = encodeForm({ ...(await orderOf(host, request)), command: `bash tether.sh ${LOGS}` });
  await ask(host, 'write', {
    path: `${staging}/${name}.sh`,
    text: containerScript(request, staging, Number(size.memory))
  });
  await ask(host, 'write', { path: `${staging}/${name}.order`, text });
  const jobIds = Array.from({ length: size.copies }, (_, index) => containerId(name, index));
  return { type: 'submitted', jobIds, warning: '' };
}

export function submit(host: Host, request: JobRequest): Promise<SubmitOutcome> {
  return request.name === request.tag
    ? submitApplication(host, request)
    : orderContainers(host, request);
}
