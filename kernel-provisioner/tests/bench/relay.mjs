/**
 * The floor's half beside Jupyter, as a kernelspec: `relay.mjs ADDRESS PORT FILE KERNEL...`.
 * It starts a kernel on sockets that only relay.py dials, and copies bytes between Jupyter and TLS.
 */
import { Buffer } from 'node:buffer';
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import net from 'node:net';
import process from 'node:process';
import { pipeline } from 'node:stream';
import tls from 'node:tls';

const [host, port, file, program, ...words] = process.argv.slice(2);
const near = JSON.parse(fs.readFileSync(file, 'utf8'));
const far = { ...near, transport: 'ipc', ip: 'floor/far' };
const ca = fs.readFileSync('floor/certificate');

['shell_port', 'iopub_port', 'stdin_port', 'control_port', 'hb_port'].forEach((name, index) => {
  far[name] = index + 1;
  net
    .createServer({ noDelay: true }, socket => {
      const link = tls.connect({ host, port, ca, servername: 'floor' }).setNoDelay();
      link.write(Buffer.of(far[name]));
      pipeline(socket, link, socket, () => undefined);
    })
    .listen(near[name], near.ip);
});
fs.writeFileSync('floor/far.json', JSON.stringify(far));
spawn(program, [...words, 'floor/far.json'], { stdio: 'inherit' }).on('exit', () => process.exit());
