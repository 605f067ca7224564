/** Jupyter's messages, as the ZMQ frames from the delimiter on. */
import { createHmac, randomUUID, timingSafeEqual } from 'node:crypto';
import { OWN_USERNAME } from '../../../protocol/executions';
import { parseJson } from '../util/files';
import { DELIMITER } from './zmtp';

/** As much of a message's header as Tether reads. */
export interface Header {
  msg_id?: string;
  msg_type?: string;
  session?: string;
  subshell_id?: string | null;
}

/** Where each part is among a message's frames. */
export const PART = { header: 2, parent: 3, metadata: 4, content: 5 };

/** One part of a message. It is empty where the message is malformed. */
export function partOf<T = Header>(frames: Buffer[], part: number): Partial<T> {
  return parseJson(frames[part]?.toString() ?? '') ?? {};
}

/** The frames without their routing prefix, or undefined if they are no Jupyter message. */
export function withoutPrefix(frames: Buffer[]): Buffer[] | undefined {
  const at = frames.findIndex(frame => frame.equals(DELIMITER));
  return at < 0 ? undefined : frames.slice(at);
}

const signatureOf = (key: string, parts: Buffer[]) =>
  Buffer.from(key && createHmac('sha256', key).update(Buffer.concat(parts)).digest('hex'));

/** A signed message of the service's own. */
export function compose(
  key: string,
  header: Header,
  parent: object,
  content: object,
  metadata = {}
): Buffer[] {
  const own = { session: 'tether', username: OWN_USERNAME, version: '5.3' };
  const whole = { msg_id: randomUUID(), date: new Date().toISOString(), ...own, ...header };
  const parts = [whole, parent, metadata, content].map(part => Buffer.from(JSON.stringify(part)));
  return [DELIMITER, signatureOf(key, parts), ...parts];
}

/** Whether a message was signed with this key. */
export function isSigned(key: string, frames: Buffer[]): boolean {
  const signature = signatureOf(key, frames.slice(PART.header, PART.content + 1));
  return signature.length === frames[1]?.length && timingSafeEqual(signature, frames[1]);
}
