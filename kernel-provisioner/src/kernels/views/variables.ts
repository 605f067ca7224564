/** A kernel's saves and moves, as the panel and the CLI show them. */
import type { MoveView, VariablesView } from '../../../../protocol/variable-views';
import type { KernelView } from '../../../../protocol/views';
import { whyNoSaves, type StoredSave } from '../../model/saves';
import type { KernelRecord, Records } from '../state/record';
import { continuationsLeft } from '../state/variables';

/** Why this kernel can neither save nor move, if that is so. */
export function whyKernelHasNoSaves({ kernel, allocation }: Records): string | undefined {
  return kernel.isJournaled
    ? whyNoSaves(allocation.profile)
    : 'An earlier version of Tether started this kernel, which cannot save its variables.';
}

/** What one record says of the kernel's variables. */
export function viewVariables(records: Records): VariablesView {
  const { restored, awaitsRestore, lastRun, crash } = records.kernel;
  const [why, left] = [whyKernelHasNoSaves(records), continuationsLeft(records)];
  const { run, ...shown } = restored ?? {};
  // A process that has died is still the last run until Jupyter restarts it.
  const hasDied = crash?.subject === 'kernel' && crash.at >= (restored?.at ?? 0);
  return {
    ...(why && { whyNoSaves: why }),
    ...(run === lastRun && !hasDied && { restored: shown as VariablesView['restored'] }),
    ...(awaitsRestore && !records.allocation.ending && { awaitsRestore }),
    ...(records.allocation.profile.continuations && { continuationsLeft: left })
  };
}

/** A save is shown unless it has expired, or is of a kernel that had no variables. */
export function viewSave(save: StoredSave | undefined, now: number): VariablesView {
  if (!save || save.expiresAt <= now || !(save.count + save.missing.length)) {
    return {};
  }
  const { savedAt, expiresAt, size, count, executionCount, isMidCell, missing, path } = save;
  return { save: { savedAt, expiresAt, size, count, executionCount, isMidCell, missing, path } };
}

/** The move that is under way or has last failed. `next` is the view of the record that stands by. */
export function viewMove(
  { move, moveFailure }: KernelRecord,
  next?: KernelView
): MoveView | undefined {
  if (!move) {
    return moveFailure && { state: 'failed', ...moveFailure };
  }
  const isReady = next?.state === 'running';
  return {
    state: move.leftBehind ? 'asking' : isReady ? 'ready' : 'waiting',
    isAutomatic: move.isAutomatic,
    allocation: next?.allocation ?? move.successor,
    displayName: next?.displayName ?? '',
    job: next?.jobs[0]?.id ?? null,
    wait: next?.progress?.text ?? next?.wait?.text ?? null,
    leftBehind: move.leftBehind ?? []
  };
}
