/** A container's log: from its NodeManager while that has it, and then from the aggregated logs. */
import type { Host } from '../../model/host';
import type { Container, LogPart, LogPlace } from '../../model/scheduler';
import { messageOf, NotFoundError, UserError } from '../../util/errors';
import { callBridge, type Row } from './bridge';
import { hadoopConfigOf } from './hadoop-config';

const FIRST_BYTES = 64 * 1024;
const MOST_BYTES = 8 * 2 ** 20;
const CONTENTS = 'LogContents:\n';

/** The last bytes of a file, and its whole length. */
interface Tail {
  bytes: Buffer;
  length: number;
}

const masters = new Map<string, Container>();

const bodyOf = ({ body = '' }: Row) => Buffer.from(body, 'base64url');

/** YARN puts a header before a file's bytes, and a trailer after them. */
function parseTail(answer: Buffer, size: number): Tail | undefined {
  const start = answer.indexOf(CONTENTS) + CONTENTS.length;
  const written = /^LogLength:(\d+)$/m.exec(answer.toString('utf8', 0, start))?.[1];
  const length = Number(written);
  return written === undefined
    ? undefined
    : { bytes: answer.subarray(start, start + Math.min(size, length)), length };
}

/** Only the web service names the master's node once the application has ended. A standby redirects. */
async function masterOf(host: Host, job: string): Promise<Container | undefined> {
  const failures: unknown[] = [];
  const { managers } = await hadoopConfigOf(host);
  for (const manager of masters.has(job) ? [] : managers) {
    try {
      const [answer] = await callBridge(host, 'get', {
        url: `${manager}/ws/v1/cluster/apps/${job}`
      });
      if (answer.status !== '200') {
        throw new Error(`${manager} answered with status ${answer.status}.`);
      }
      const { app } = JSON.parse(bodyOf(answer).toString()) as {
        app: { amContainerLogs?: string };
      };
      const [, node, id] =
        /^(\w+:\/\/[^/]+)\/node\/containerlogs\/([^/]+)/.exec(app.amContainerLogs ?? '') ?? [];
      return node ? masters.set(job, { id, node }).get(job) : undefined;
    } catch (error) {
      failures.push(error);
    }
  }
  if (failures.length) {
    throw new UserError(
      `The ResourceManager does not say where the log is. ${messageOf(failures[0])}`
    );
  }
  return masters.get(job);
}

async function readTail(
  host: Host,
  job: string,
  { id, node }: Container,
  file: string,
  size: number
): Promise<Tail> {
  const sources = [
    () =>
      callBridge(host, 'get', {
        url: `${node}/ws/v1/node/containers/${id}/logs/${file}?size=-${size}`
      }),
    () => callBridge(host, 'aggregated', { application: job, container: id, file, size: -size })
  ];
  for (const source of sources) {
    const [answer] = await source().catch((): Row[] => [{}]);
    const tail = answer.status === '200' && parseTail(bodyOf(answer), size);
    if (tail) {
      return tail;
    }
  }
  throw new NotFoundError(
    `Neither ${node} nor the aggregated logs have the ${file} of ${id} at present.`
  );
}

/**
 * Fetches a container's log from `offset` on. YARN gives only a file's first or last bytes, so
 * this asks for enough of the last.
 */
export async function fetchLog(
  host: Host,
  place: LogPlace,
  file: string,
  offset: number
): Promise<LogPart> {
  const container = place.container ?? (await masterOf(host, place.job));
  if (!container) {
    return { bytes: Buffer.alloc(0), next: offset };
  }
  let tail = await readTail(host, place.job, container, file, FIRST_BYTES);
  if (tail.length - offset > FIRST_BYTES) {
    tail = await readTail(
      host,
      place.job,
      container,
      file,
      Math.min(MOST_BYTES, tail.length - offset + FIRST_BYTES)
    );
  }
  const skipped = tail.length - tail.bytes.length - offset;
  const gap = `[${skipped} bytes are left out. For all: yarn logs -containerId ${container.id}]\n`;
  return {
    bytes:
      skipped > 0 ? Buffer.concat([Buffer.from(gap), tail.bytes]) : tail.bytes.subarray(-skipped),
    next: Math.max(offset, tail.length)
  };
}
