/** Translates what an earlier release left: its records, and the messages for its jobs' agents. */
import { PROTOCOL_VERSION, type ServiceMessage } from '../../../protocol/link';
import { messageForV1 } from './link-v1';

/** Whether the service can talk to an agent of this protocol version. */
export function isKnownProtocol(version: number): boolean {
  return version >= 1 && version <= PROTOCOL_VERSION;
}

/** A message in the form that an agent of this protocol version reads. */
export function messageFor(version: number, message: ServiceMessage): object {
  return version === 1 ? messageForV1(message) : message;
}

export { splitRecordV1 } from './record-v1';
