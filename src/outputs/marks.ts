import { isFinished } from '../../protocol/executions';
import type { Journals } from './journals';
import type { OwnRequests } from './own-requests';
import type { Placement } from './placement';

/** Marks the outputs that the user has saved, cleared or discarded, so that they do not come back. */
export class Marks {
  constructor(
    private readonly journals: Journals,
    private readonly own: OwnRequests,
    private readonly placement: Placement
  ) {}

  /** The user has cleared this cell. */
  cleared(cellId: string): void {
    const ownId = this.own.latestFor(cellId);
    const request = this.own.byId.get(ownId ?? '');
    const followedId = [...this.placement.followed].find(([, each]) => each.cellId === cellId)?.[0];
    const offeredId = this.placement.offered.find(each => each.cellId === cellId)?.id;
    const id = ownId ?? followedId ?? offeredId;
    this.placement.offeredIds.delete(id ?? '');
    const kernelId =
      request?.kernel.id ?? this.journals.executions.find(each => each.id === id)?.kernelId;
    if (!id || !kernelId) {
      return;
    }
    this.journals.markCleared(kernelId, id);
    const followed = this.placement.followed.get(id);
    followed?.reset();
    if (
      followed?.shown
        ? isFinished(followed.shown)
        : (request?.isOver ?? this.placement.ended.has(id))
    ) {
      this.placement.followed.delete(id);
      this.placement.considered.add(id);
    }
  }

  /** The user has closed or reloaded the document without saving, so what had finished in it is not wanted. */
  discard(): void {
    const { executions } = this.journals;
    const saved = new Set(executions.filter(({ isSettled }) => isSettled).map(({ id }) => id));
    for (const { id, kernelId } of executions) {
      const { shown } = this.placement.followed.get(id) ?? {};
      if (shown && isFinished(shown) && !saved.has(id)) {
        this.journals.settle(kernelId, id, null);
        this.placement.followed.delete(id);
      }
    }
    for (const [id, { hasEnded, kernel }] of this.own.byId) {
      if (hasEnded && !saved.has(id)) {
        this.journals.settle(kernel.id, id, null);
        this.placement.considered.add(id);
      }
    }
    this.journals.sendMarks().catch(() => undefined);
  }

  /** Call as a save begins. Gives what to call once it has succeeded. */
  settleShown(): () => Promise<void> {
    const over = new Set([...this.own.byId].flatMap(([id, { isOver }]) => (isOver ? id : [])));
    const shown = new Map([...this.placement.followed].map(([id, each]) => [id, each.shown]));
    const ended = new Set(this.placement.ended);
    return async () => {
      await this.journals.refresh();
      for (const execution of this.journals.executions) {
        const { id, kernelId, cellId } = execution;
        const request = this.own.byId.get(id);
        const isLeftOut =
          !shown.has(id) &&
          !request &&
          ended.has(id) &&
          this.placement.heldCellIds.has(cellId ?? '');
        const isOwn = !shown.has(id) && over.has(id) && request?.hasAllOf(execution);
        const saved = shown.get(id) ?? (isLeftOut || isOwn ? execution : undefined);
        if (
          saved &&
          isFinished(saved) &&
          !execution.isSettled &&
          !this.placement.offeredIds.has(id)
        ) {
          this.journals.settle(kernelId, id, saved.revision);
          execution.isSettled = saved.revision === execution.revision;
        }
      }
      await this.journals.refresh();
    };
  }
}
