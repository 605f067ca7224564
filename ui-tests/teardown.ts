import fs from 'node:fs';

/** The server is stopped after this runs, and uses the home until then. */
export default function teardown(): void {
  process.on('exit', () => fs.rmSync(process.env.TETHER_HOME!, { recursive: true, force: true }));
}
