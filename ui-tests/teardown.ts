import fs from 'node:fs';

/** Kernels outlive the server, so they are shut down first. */
export async function shutDownKernels(): Promise<void> {
  const url = `${process.env.TETHER_URL}/api/kernels`;
  const headers = { Authorization: `token ${process.env.JUPYTER_TOKEN}` };
  const kernels = (await (await fetch(url, { headers })).json()) as { id: string }[];
  await Promise.all(kernels.map(({ id }) => fetch(`${url}/${id}`, { method: 'DELETE', headers })));
}

/** The server is stopped after this runs, and uses the home until then. */
export default async function teardown(): Promise<void> {
  process.on('exit', () => fs.rmSync(process.env.TETHER_HOME!, { recursive: true, force: true }));
  // A hub's users have servers of their own, which its tests end.
  if (!process.env.TETHER_CGROUPS) {
    await shutDownKernels();
  }
}
