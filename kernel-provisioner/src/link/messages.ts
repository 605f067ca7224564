/** What the service and an agent say to each other. docs/protocol.md describes each. */
import * as z from 'zod';

export const PROTOCOL_VERSION = 1;

const nodeFacts = z.object({
  host: z.string(),
  /** The address for the engine's own traffic. */
  address: z.string(),
  job: z.string(),
  /** How many agents this job starts. */
  peers: z.int().positive(),
  cores: z.int().positive(),
  memory: z.int().positive(),
  /** The service has dialled it. */
  wasCalled: z.boolean().optional()
});

export const hello = z.object({
  protocol: z.int(),
  kernel: z.string(),
  secret: z.string(),
  submission: z.string(),
  index: z.int().nonnegative(),
  session: z.string().nullable(),
  facts: nodeFacts
});

const processExit = z.object({
  /** Negative for a signal. */
  code: z.int(),
  /** The end of its output. */
  tail: z.string()
});

const load = z.object({
  /** These two only grow. */
  done: z.int(),
  failed: z.int(),
  running: z.int(),
  /** All that are not done, and those of them that could run now. */
  left: z.int(),
  ready: z.int(),
  /** How many workers it takes to hold the data that cannot be dropped. */
  holders: z.int()
});

export const agentMessage = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('process'),
    name: z.string(),
    run: z.int(),
    report: z.record(z.string(), z.unknown()).nullable(),
    exit: processExit.nullable()
  }),
  z.object({
    type: z.literal('usage'),
    processes: z.record(z.string(), z.object({ cpu: z.number(), memory: z.number() })),
    /** Whether the engine, or a thread or child process of the kernel's, is at work. */
    working: z.boolean().optional()
  }),
  z.object({ type: z.literal('load'), load }),
  z.object({ type: z.literal('busy'), busy: z.boolean() }),
  z.object({ type: z.literal('remark'), text: z.string() }),
  z.object({ type: z.literal('memory-kill') }),
  z.object({ type: z.literal('leaving') })
]);

export type NodeFacts = z.infer<typeof nodeFacts>;
export type Load = z.infer<typeof load>;
export type Hello = z.infer<typeof hello>;
export type ProcessExit = z.infer<typeof processExit>;
export type AgentMessage = z.infer<typeof agentMessage>;

/** What a process says of itself. Its first report means that it is ready. */
export type Report = Record<string, unknown>;

/** A function in the agent's package, run in a process of its own. */
export interface Program {
  /** `module:function` */
  entry: string;
  /** Reaches the function through a private file, so it may hold secrets. */
  settings: object;
  /** For a worker, the engine's address. While that answers, its agent stays without the service. */
  lifeline?: string;
}

export type SignalName = 'SIGINT' | 'SIGTERM' | 'SIGKILL';

/** A kernel's holder is waited for while its process lives on the agent's own host, or else for a time. */
export type Hold = { pid: number } | { seconds: number };

/** What the engine is to bring about. The latest replaces all before it. */
export interface Orders {
  /** Workers to drain. The engine reports each that it is done with as `drained`. */
  retire: string[];
  /** For an engine that asks for its own workers. */
  wanted: number | null;
  /** Each new value cancels all unfinished tasks. */
  cancelAt: number | null;
  /** For the agent itself. Null if the kernel is detached, or goes by `detached_timeout` in any case. */
  hold: Hold | null;
}

export type ServiceMessage =
  | { type: 'orders'; orders: Orders }
  | ({ type: 'start'; name: string; run: number; log: string } & Program)
  | { type: 'prepare'; name: string; entry: string; imports: string[] }
  | { type: 'signal'; name: string; signal: SignalName }
  | { type: 'exit' };
