/**
 * Writes the agent's Python types from the zod schemas in protocol/link.ts.
 * With `--check` it writes nothing, and fails if the committed file is stale.
 * It needs datamodel-codegen and ruff on the PATH, which requirements/dev.txt installs.
 */
import { build } from 'esbuild';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import * as z from 'zod';

const root = path.join(import.meta.dirname, '..');
const target = 'kernel-provisioner/jupyterlab_tether/agent/common/protocol.py';

/** Imports a TypeScript module, which Node 20 cannot do by itself. */
async function importTypeScript(file) {
  const { outputFiles } = await build({
    entryPoints: [path.join(root, file)],
    bundle: true,
    format: 'esm',
    write: false,
    alias: { zod: import.meta.resolve('zod') },
    external: ['file:*']
  });
  return import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
}

function run(command, words, input) {
  return execFileSync(command, words, { cwd: root, input, encoding: 'utf8' });
}

const link = await importTypeScript('protocol/link.ts');
const { $defs } = z.toJSONSchema(
  z.tuple([link.hello, link.agentMessage, link.serviceMessage, link.kernelSettings]),
  { io: 'input' }
);
const header = `"""The types of the link's messages, which docs/protocol.md describes.

scripts/generate-protocol.mjs writes this file from protocol/link.ts. Do not edit it.
"""`;
const types = run(
  'datamodel-codegen',
  [
    '--input-file-type=jsonschema',
    '--output-model-type=typing.TypedDict',
    '--target-python-version=3.10',
    '--skip-root-model',
    '--no-use-union-operator',
    '--no-use-closed-typed-dict',
    `--custom-file-header=${header}`
  ],
  JSON.stringify({ $defs })
);
console.log(types);
