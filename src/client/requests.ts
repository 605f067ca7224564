import { URLExt } from '@jupyterlab/coreutils';
import { ServerConnection } from '@jupyterlab/services';
import type { LogChunk, Overview } from './types';

/** Tether's REST routes. */
export class TetherClient {
  constructor(private readonly settings: ServerConnection.ISettings) {}

  overview(): Promise<Overview> {
    return this.request('overview');
  }

  /** Reads on from `offset`. With none, it gives the last lines. */
  log(kernelId: string, source: string, offset?: number): Promise<LogChunk> {
    const query = offset === undefined ? '' : `?offset=${offset}`;
    return this.request(`kernels/${kernelId}/logs/${source}${query}`);
  }

  async wholeLog(kernelId: string, source: string): Promise<string[]> {
    const parts: string[] = [];
    for (let offset = 0; ;) {
      const { text, next } = await this.log(kernelId, source, offset);
      if (next === offset) {
        return parts;
      }
      parts.push(text);
      offset = next;
    }
  }

  async stop(kernelId: string): Promise<void> {
    await this.request(`kernels/${kernelId}`, { method: 'DELETE' });
  }

  private async request<T>(path: string, init: RequestInit = {}): Promise<T> {
    const url = `${URLExt.join(this.settings.baseUrl, 'tether/api')}/${path}`;
    const response = await ServerConnection.makeRequest(url, init, this.settings);
    if (!response.ok) {
      throw await ServerConnection.ResponseError.create(response);
    }
    return (await response.json()) as T;
  }
}
