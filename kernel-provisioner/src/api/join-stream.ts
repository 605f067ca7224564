import type { Duplex } from 'node:stream';

/**
 * Passes bytes both ways between a caller's socket and a stream to a node. Once the node has closed
 * its end, the caller still gets all that it sent, and what the caller writes is dropped. `pipeline`
 * would destroy the socket then, with whatever the caller had not read.
 */
export function joinStream(socket: Duplex, stream: Duplex): void {
  const ignore = () => undefined;
  socket.on('error', ignore).on('close', () => stream.destroy());
  stream.on('error', ignore).on('close', () => {
    socket.unpipe(stream);
    return stream.readableEnded ? socket.resume() : socket.destroy();
  });
  socket.pipe(stream).pipe(socket);
  // One that is gone already sends no event.
  if (socket.destroyed || stream.destroyed) {
    socket.destroy();
    stream.destroy();
  }
}
