const TAIL_CHARACTERS = 8192;

/**
 * Gives a function that takes a worker's log as it comes, and tells of each line by which the
 * engine says that it restarts the worker. The marker's groups are the `signal` or the `status`
 * that it died of.
 */
export function watchForRestarts(
  marker: RegExp,
  tell: (death: { code: number; tail: string }) => void
): (chunk: Buffer) => void {
  const wholeLine = new RegExp(`${marker.source}.*\\n`);
  let tail = '';
  return chunk => {
    let searched = tail.lastIndexOf('\n') + 1;
    tail += chunk.toString();
    for (let match; (match = wholeLine.exec(tail.slice(searched))); searched = 0) {
      const end = searched + match.index + match[0].length;
      const { signal, status } = match.groups ?? {};
      const code = signal ? -Number(signal) : Number(status);
      tell({ code, tail: tail.slice(Math.max(0, end - TAIL_CHARACTERS), end) });
      tail = tail.slice(end);
    }
    tail = tail.slice(-TAIL_CHARACTERS);
  };
}
