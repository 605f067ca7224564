/** Asks a kernel through the same sockets and library as Jupyter, so that the whole way is tried. */
import { explainOutput } from '../../diagnosis/output';
import { thisHost } from '../../hosts/this-host';
import { FailureError } from '../../model/failure';
import type { Environment } from '../../model/host';
import { engines } from '../../plugins';

/** Long enough for a first executor to come from the queue. */
const ANSWER_MS = 5 * 60_000;

/** The Python that a kernel or a worker runs, as the Python function `look()` describes it. */
export interface Installation {
  host: string;
  executable: string;
  /** Python's, and those of the packages that it has. */
  versions: Record<string, string>;
}

const PACKAGES = Object.values(engines).flatMap(({ packages, module }) => packages ?? [module]);

const LOOK = `
def look():
    import importlib.metadata, platform, socket, sys
    versions = {"Python": platform.python_version()}
    for name in ${JSON.stringify(PACKAGES)}:
        try:
            module = sys.modules.get(name)
            versions[name] = getattr(module, "__version__", None) or importlib.metadata.version(name)
        except importlib.metadata.PackageNotFoundError:
            pass
    return {"host": socket.gethostname(), "executable": sys.executable, "versions": versions}
`;

/** Runs code in the checkup's kernel, and returns the results. */
export class Probe {
  constructor(
    private readonly python: string,
    private readonly environment: Environment,
    private readonly connection: { prefix: string; key: string },
    private readonly signal: AbortSignal
  ) {}

  /** The value of a Python expression in the kernel, which may use `look`. */
  evaluate<T>(expression: string): Promise<T> {
    return this.ask(`${LOOK}\nprint("tether-value", __import__("json").dumps(${expression}))`);
  }

  /** The kernel's language, with its version. */
  language(): Promise<string> {
    return this.ask(null);
  }

  private async ask<T>(code: string | null): Promise<T> {
    const {
      stdout,
      stderr,
      code: status
    } = await thisHost(this.environment).run([this.python, '-m', 'jupyterlab_tether.probe'], {
      input: JSON.stringify({ ...this.connection, code }),
      timeoutMs: ANSWER_MS,
      signal: this.signal
    });
    const value = /^tether-value (.*)$/m.exec(stdout)?.[1];
    if (value !== undefined) {
      return JSON.parse(value) as T;
    }
    const silence = `The kernel gave no answer in ${ANSWER_MS / 60_000} minutes. See whether its worker has started.`;
    const { cause, message, evidence } = (status === null
      ? undefined
      : explainOutput(stderr, 'It failed.')) ?? { cause: 'unknown' as const, message: silence };
    throw new FailureError(cause, message, evidence);
  }
}

/** Lists an installation's versions on one line. */
export function formatVersions({ versions }: Installation): string {
  return Object.entries(versions)
    .map(entry => entry.join(' '))
    .join(', ');
}

/**
 * Lists the versions that differ between kernel and worker but must not. Pickled functions need
 * the same minor version of Python, and the same engine.
 */
export function differences(kernel: Installation, worker: Installation): string[] {
  const minor = (version: string) => version.split('.').slice(0, 2).join('.');
  return Object.entries(kernel.versions).flatMap(([name, own]) => {
    const other = worker.versions[name] ?? own;
    const differs =
      name === 'Python' ? minor(own) !== minor(other) : name !== 'ipykernel' && own !== other;
    return differs ? `${name} ${own} in the kernel, ${other} on the worker` : [];
  });
}
