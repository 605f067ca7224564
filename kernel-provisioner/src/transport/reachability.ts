import { once } from 'node:events';
import tls from 'node:tls';
import type { Endpoint } from '../model/endpoint';

const ANSWER_MS = 3000;

/** Whether the service with this certificate is running on another host. A frozen one does not answer. */
export async function isAnswering({ addresses, port, certificate }: Endpoint): Promise<boolean> {
  const signal = AbortSignal.timeout(ANSWER_MS);
  const handshakes = addresses
    .filter(host => host !== '127.0.0.1')
    .map(async host => {
      const socket = tls.connect({
        host,
        port,
        ca: certificate,
        checkServerIdentity: () => undefined
      });
      socket.on('error', () => undefined);
      await once(socket, 'secureConnect', { signal }).finally(() => socket.destroy());
    });
  return Promise.any(handshakes).then(
    () => true,
    () => false
  );
}
