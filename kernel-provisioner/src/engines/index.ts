import { dask } from './dask';
import type { Engine } from './engine';
import { none } from './none';
import { spark } from './spark';

const table = { none, dask, spark };

export type EngineName = keyof typeof table;
export const engines: Record<EngineName, Engine> = table;
export const engineNames = Object.keys(table) as EngineName[];
