import type { NotebookPanel } from '@jupyterlab/notebook';
import { ServerConnection } from '@jupyterlab/services';
import type { Execution } from '../../protocol/executions';
import type { MarkRequest } from '../../protocol/requests';
import { isTethers } from '../common/kernelspecs';
import type { TetherClient } from '../rest/client';

/** An execution, with its code and the kernel that has had it. */
export interface KnownExecution extends Execution {
  code: string;
  kernelId: string;
}

interface Journal {
  revision: number | undefined;
  isJournaled: boolean;
  endedAt: number | null;
  executions: Map<string, KnownExecution>;
  marks: MarkRequest;
}

const noMarks = (): MarkRequest => ({ settled: {}, cleared: [] });

/** Whether the server has said that something is not there, or can never be read. */
export function isRefusal(error: unknown): boolean {
  return (
    error instanceof ServerConnection.ResponseError && [400, 404].includes(error.response.status)
  );
}

/** The executions of one notebook's kernels, the present one and those before it. */
export class Journals {
  readonly byKernel = new Map<string, Journal>();
  /** Whether a kernel of Tether's is known to have had this notebook, whatever its file says. */
  hasHadKernel = false;
  private hasLookedBack = false;

  constructor(
    private readonly panel: NotebookPanel,
    private readonly client: TetherClient
  ) {}

  /** Oldest first. */
  get executions(): KnownExecution[] {
    return [...this.byKernel.values()].flatMap(({ executions }) => [...executions.values()]);
  }

  /** Whether the user has cleared something that Tether has not been told of. */
  get hasUnsentMarks(): boolean {
    return [...this.byKernel.values()].some(({ marks }) => marks.cleared.length);
  }

  /** Notes that the notebook has saved an execution at this revision. Null stands for all revisions. */
  settle(kernelId: string, id: string, revision: number | null): void {
    this.journalOf(kernelId).marks.settled[id] = revision;
  }

  markCleared(kernelId: string, id: string): void {
    this.journalOf(kernelId).marks.cleared.push(id);
  }

  /** Sends the marks, and fetches what has changed. */
  async refresh(): Promise<void> {
    const { context, sessionContext, model } = this.panel;
    const saved = model?.getMetadata('kernelspec') as { name?: string } | undefined;
    this.hasHadKernel ||= isTethers(saved?.name) || isTethers(sessionContext.session?.kernel?.name);
    if (this.hasHadKernel && !this.hasLookedBack) {
      const { kernels } = await this.client.kernelsOf(context.path);
      const present = [...this.byKernel].filter(([id]) => !kernels.includes(id));
      const earlier = kernels.map(id => [id, this.journalOf(id)] as const);
      this.byKernel.clear();
      [...earlier, ...present].forEach(([id, journal]) => this.byKernel.set(id, journal));
      this.hasLookedBack = true;
    }
    const kernel = sessionContext.session?.kernel;
    if (kernel && isTethers(kernel.name)) {
      this.journalOf(kernel.id);
    }
    for (const [id, journal] of this.byKernel) {
      await this.update(id, journal).catch((error: unknown) => {
        if (!isRefusal(error)) {
          throw error;
        }
        [journal.isJournaled, journal.marks] = [false, noMarks()];
      });
    }
  }

  /** Sends only the marks, which needs no open notebook. */
  async sendMarks(): Promise<void> {
    for (const [id, journal] of this.byKernel) {
      await this.sendMarksOf(id, journal);
    }
  }

  private journalOf(kernelId: string): Journal {
    const journal = this.byKernel.get(kernelId) ?? {
      revision: undefined,
      isJournaled: true,
      endedAt: null,
      executions: new Map<string, KnownExecution>(),
      marks: noMarks()
    };
    this.byKernel.set(kernelId, journal);
    return journal;
  }

  private async sendMarksOf(kernelId: string, { marks }: Journal): Promise<void> {
    if (marks.cleared.length || Object.keys(marks.settled).length) {
      const sent = structuredClone(marks);
      await this.client.mark(kernelId, sent);
      marks.cleared.splice(0, sent.cleared.length);
      Object.keys(sent.settled).forEach(id => delete marks.settled[id]);
    }
  }

  private async update(kernelId: string, journal: Journal): Promise<void> {
    await this.sendMarksOf(kernelId, journal);
    if (journal.endedAt !== null || !journal.isJournaled) {
      return;
    }
    const { executions, ...list } = await this.client.executions(kernelId, journal.revision);
    Object.assign(journal, list);
    for (const execution of executions) {
      const code = execution.code ?? journal.executions.get(execution.id)?.code ?? '';
      journal.executions.set(execution.id, { ...execution, code, kernelId });
    }
  }
}
