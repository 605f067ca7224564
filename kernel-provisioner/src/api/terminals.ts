/** Joins a caller's connection to a terminal on a node. The two speak in frames that the service does not read. */
import type http from 'node:http';
import { TerminalFrame, terminalFrame } from '../model/terminal-frames';
import { messageOf } from '../util/errors';
import { joinStream } from './join-stream';
import type { NodeStreams } from './node-streams';

const TERMINAL = /^\/kernels\/([^/]+)\/terminal(?:\?(.*))?$/s;

/** Whether a request to upgrade its connection is for a terminal. */
export const isForTerminal = ({ url = '' }: http.IncomingMessage): boolean => TERMINAL.test(url);

/** Answers with 101 and then passes bytes both ways, or answers as a JSON route does with an error. */
export function joinTerminal({ url, socket }: http.IncomingMessage, streams: NodeStreams): void {
  const [, id, query] = TERMINAL.exec(url!)!;
  socket.on('error', () => undefined);
  streams.terminal(id, new URLSearchParams(query).get('host') ?? undefined).then(
    ({ stream, enter }) => {
      socket.write(
        'HTTP/1.1 101 Switching Protocols\r\nconnection: Upgrade\r\nupgrade: terminal\r\n\r\n'
      );
      stream.write(terminalFrame(TerminalFrame.place, { enter }));
      joinStream(socket, stream);
    },
    (error: unknown) =>
      socket.end(`HTTP/1.1 400 Bad Request\r\n\r\n${JSON.stringify({ message: messageOf(error) })}`)
  );
}
