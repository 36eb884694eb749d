import { randomUUID } from 'node:crypto';
import type { JsonObject } from '../core/blocks.ts';
import { messageOf } from '../core/errors.ts';
import { writeJsonLine } from './streams.ts';

export interface ControlResponse {
  subtype: 'success' | 'error';
  request_id: string;
  response?: JsonObject;
  error?: string;
}

const HOST_GONE = 'the host has closed stdin';

/** Requests and responses in both directions, beside the stream-json messages. */
export class Channel {
  readonly #waiting = new Map<string, (response: Partial<ControlResponse>) => void>();
  #closed = false;

  request(request: JsonObject, signal?: AbortSignal): Promise<JsonObject> {
    if (this.#closed) return Promise.reject(new Error(HOST_GONE));
    const id = randomUUID();
    return new Promise((resolve, reject) => {
      const cancel = (): void => {
        writeJsonLine({ type: 'control_cancel_request', request_id: id });
        this.receive({ request_id: id, error: 'cancelled' });
      };
      signal?.addEventListener('abort', cancel);
      this.#waiting.set(id, ({ subtype, response = {}, error }) => {
        signal?.removeEventListener('abort', cancel);
        this.#waiting.delete(id);
        if (subtype === 'success') resolve(response);
        else reject(new Error(error));
      });
      writeJsonLine({ type: 'control_request', request_id: id, request });
    });
  }

  receive(response: Partial<ControlResponse>): void {
    this.#waiting.get(response.request_id ?? '')?.(response);
  }

  async respond(id: string, answer: () => Promise<JsonObject | void>): Promise<void> {
    const response = await answer().then(
      (value) => ({ subtype: 'success', response: value ?? {} }),
      (error: unknown) => ({ subtype: 'error', error: messageOf(error) }),
    );
    writeJsonLine({ type: 'control_response', response: { request_id: id, ...response } });
  }

  /** No answer can come any more. */
  close(): void {
    this.#closed = true;
    for (const id of this.#waiting.keys()) this.receive({ request_id: id, error: HOST_GONE });
  }
}
