import { local } from './local';
import type { Scheduler } from './scheduler';
import { slurm } from './slurm';

const table = { local, slurm };

export type SchedulerName = keyof typeof table;
export const schedulers: Record<SchedulerName, Scheduler> = table;
export const schedulerNames = Object.keys(table) as SchedulerName[];
