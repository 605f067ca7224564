/** Run by scripts/test.sh, which names the suite and sets up the site and the cluster. */
import { defineConfig } from '@playwright/test';
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';

const { env } = process;
const suite = env.TETHER_SUITE ?? 'browser-local';
const root = path.join(__dirname, '..');
const FREE_PORT =
  'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1], end="")';

// The laptop is a host of its own, with a home that the cluster cannot see.
const isLaptop = suite.startsWith('browser-laptop');
const homes = isLaptop ? `${path.dirname(env.SLURM_CONF!)}/login-only` : '/tmp';
const address = isLaptop ? '10.79.0.6' : '127.0.0.1';
env.TEST_HOST = isLaptop ? 'laptop' : '';

const isShared = suite === 'browser-collaboration';
const [, installation = 'jupyter'] =
  /^browser-(collaboration|hub|oldest|notebook)$/.exec(suite) ?? [];
const jupyter = `${env.TETHER_SITE}/${installation}`;
const isHub = installation === 'hub';
if (isHub) {
  const hierarchy = fs.existsSync('/sys/fs/cgroup/pids') ? '/sys/fs/cgroup/pids' : '/sys/fs/cgroup';
  env.TETHER_CGROUPS = `${hierarchy}/tether-hub`;
}

// Each worker reads this file again, and must get the same values.
const home = (env.TETHER_HOME ??= fs.mkdtempSync(`${homes}/tether-browser-`));
const token = (env.JUPYTER_TOKEN ??= randomBytes(16).toString('hex'));
const port = (env.TETHER_PORT ??= execFileSync('python', ['-c', FREE_PORT]).toString());

/** The cluster suites run as under JupyterHub. */
const base = /^browser-(slurm|yarn)/.test(suite) ? '/user/tester' : '';
const url = (env.TETHER_URL = `http://${address}:${port}${base}`);

/** Jupyter keeps its default settings, but for what galata needs to see into the page. */
function labOptions(prefix: string): string {
  const findGalata = 'import jupyterlab.galata as galata; print(galata.__path__[0], end="")';
  const galata = execFileSync(`${prefix}/bin/python`, ['-c', findGalata]).toString();
  return `--no-browser --ip=${address} --port=${port} --ServerApp.base_url=${base}/ --expose-app-in-browser '--LabApp.extra_labextensions_path=${galata}'`;
}

function serverCommand(): string {
  const site = path.join(root, 'kernel-provisioner/tests/site');
  if (suite === 'browser-local') {
    return `npm start -- ${labOptions(path.join(root, '.venv'))}`;
  }
  if (isHub) {
    return `cd ${home} && exec ${jupyter}/bin/jupyterhub --config ${site}/jupyterhub_config.py`;
  }
  // A test may kill the server, which then comes back as it would under a hub.
  const program = installation === 'notebook' ? 'jupyter-notebook' : 'jupyter-lab';
  return (
    `trap exit TERM; while :; do bash ${site}/as-user.sh ${home} ` +
    `JUPYTER_TOKEN=$JUPYTER_TOKEN JUPYTER_CONFIG_PATH=${home}/.jupyter:${home}/site-config ` +
    `${jupyter}/bin/${program} ${labOptions(jupyter)}; ` +
    `[ $? = 137 ] || exit; done`
  );
}

export default defineConfig({
  testMatch: [
    `${suite}.spec.ts`,
    `${suite}-{survival,causes,workbench,starts,outputs,gpus,sharing,variables,panel,profiles}.spec.ts`,
    // Its name puts it last, since the others begin with an empty panel.
    ...(suite === 'browser-local' ? ['folding.spec.ts'] : []),
    ...(suite === 'browser-themes' ? ['browser-slurm-*.spec.ts'] : []),
    ...(isLaptop ? ['browser-laptop.spec.ts'] : []),
    ...(isShared ? ['browser-slurm-outputs.spec.ts'] : [])
  ],
  grep:
    suite === 'browser-themes'
      ? /-(causes|gpus|panel|profiles|sharing|variables)\.spec|@looks/
      : undefined,
  // A shared document is saved whenever it changes.
  grepInvert: isShared ? /writes no file|a save just after/ : undefined,
  outputDir: path.join(root, 'test-results', suite),
  reporter: 'list',
  workers: 1,
  forbidOnly: true,
  timeout: env.TETHER_WAIT ? 5 * Number(env.TETHER_WAIT) : 600_000,
  expect: { timeout: Number(env.TETHER_WAIT ?? 300_000) },
  globalTeardown: './teardown.ts',
  use: {
    baseURL: url,
    extraHTTPHeaders: isHub ? {} : { Authorization: `token ${token}` },
    viewport: { width: 1280, height: 860 },
    actionTimeout: 60_000,
    screenshot: 'only-on-failure',
    launchOptions: { executablePath: env.CHROMIUM }
  },
  webServer: {
    command: serverCommand(),
    cwd: root,
    env: { TETHER_DEMO: home },
    url: `${url}${isHub ? '/hub' : ''}/api`,
    timeout: 300_000,
    stderr: env.TETHER_SERVER_LOG ? 'pipe' : 'ignore',
    gracefulShutdown: { signal: 'SIGTERM', timeout: 30_000 }
  }
});
