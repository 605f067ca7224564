/** ssh's questions: on their way to the service, and on their way to a terminal. */
import { createInterface } from 'node:readline/promises';
import { Writable } from 'node:stream';
import { setTimeout as delay } from 'node:timers/promises';
import type { LoginView, Question } from '../../../protocol/views';
import { callService } from '../api/client';
import { printJson } from './print';
import { call, thisCaller } from './service';

const LOOK_MS = 200;

/**
 * Passes one of ssh's questions to the service, and prints the answer. ssh runs this as its
 * SSH_ASKPASS.
 */
export async function passQuestion(socket: string, host: string, prompt = ''): Promise<void> {
  const asked = { host, prompt, mode: process.env.SSH_ASKPASS_PROMPT ?? '' };
  const { answer } = await callService<{ answer: string | null }>(socket, 'POST', '/ask', asked);
  if (answer === null) {
    process.exitCode = 1;
  } else {
    console.log(answer);
  }
}

/** Null if the user gives up. */
async function read({ kind }: Question, signal: AbortSignal): Promise<string | null> {
  const output = new Writable({
    write: (chunk: Buffer, _, done) =>
      void (kind === 'secret' ? done() : process.stderr.write(chunk, done))
  });
  const terminal = createInterface({ input: process.stdin, output, terminal: true, signal });
  const answer = await new Promise<string | null>(resolve =>
    terminal.once('line', resolve).once('close', () => resolve(null))
  );
  terminal.close();
  return answer;
}

async function promptFor(host: string, question: Question, signal: AbortSignal): Promise<void> {
  const { id, kind, context, prompt } = question;
  const text = `${context}\n${prompt}`.trimStart().replace(/(?!\n)\p{Cc}/gu, '');
  if (kind === 'notice') {
    return console.error(text);
  }
  if (!process.stdin.isTTY) {
    return console.error(
      `${host} asks a question. Answer it in JupyterLab, or run this in a terminal.`
    );
  }
  // The terminal's echo is off before the prompt shows.
  const reading = read(question, signal);
  process.stderr.write(text);
  const answer = await reading;
  console.error();
  if (!signal.aborted) {
    // JupyterLab may have answered first.
    await call('POST', '/answer', { host, id, answer }).catch(() => undefined);
  }
}

/** Makes a command ask ssh's questions in the terminal while it runs. */
export function withSshPrompts<Args extends unknown[]>(
  action: (...args: Args) => Promise<void>
): (...args: Args) => Promise<void> {
  return async (...args) => {
    const over = new AbortController();
    const { signal } = over;
    const seen = new Set<string>();
    const watch = async () => {
      for (;;) {
        await delay(LOOK_MS, undefined, { signal });
        for (const { host, question } of await call<LoginView[]>('GET', '/logins')) {
          if (question && !seen.has(question.id) && !signal.aborted) {
            seen.add(question.id);
            await promptFor(host, question, signal);
          }
        }
      }
    };
    watch().catch(() => undefined);
    await action(...args).finally(() => over.abort());
  };
}

/** `login`: logs in to a host again, after a login has been given up. */
export async function login(host: string, { json }: { json?: boolean }): Promise<void> {
  const done = await call('POST', '/login', { ...thisCaller(), host });
  if (json) {
    printJson(done);
  } else {
    console.log(`Tether is logged in to ${host}.`);
  }
}
