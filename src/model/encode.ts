import type { RequestBody } from '../core/request.ts';

type Message = RequestBody['messages'][number];

/**
 * Turns one conversation's requests into JSON. Each extends the last, so only its new end is written, and a step
 * costs the same however long the conversation is. The bytes returned are valid until the next call.
 */
export class BodyEncoder {
  #bytes = Buffer.alloc(0);
  #head = '';
  #headEnd = 0;
  readonly #written: { message: Message; end: number }[] = [];

  encode({ messages, diagnostics, ...fields }: RequestBody): Buffer {
    const written = this.#written;
    const head = `${toJson(fields).slice(0, -1)},"messages":[`;
    if (head !== this.#head) {
      this.#head = head;
      this.#headEnd = this.#write(head, 0);
      written.length = 0;
    }
    const firstChanged = written.findIndex(({ message }, index) => !isSame(message, messages[index]));
    if (firstChanged >= 0) written.length = firstChanged;
    let end = written.at(-1)?.end ?? this.#headEnd;
    for (const message of messages.slice(written.length)) {
      end = this.#write((written.length > 0 ? ',' : '') + toJson(message), end);
      written.push({ message, end });
    }
    end = this.#write(diagnostics ? `],"diagnostics":${toJson(diagnostics)}}` : ']}', end);
    return this.#bytes.subarray(0, end);
  }

  #write(text: string, start: number): number {
    const end = start + Buffer.byteLength(text);
    if (end > this.#bytes.length) {
      const larger = Buffer.allocUnsafe(end * 2);
      this.#bytes.copy(larger, 0, 0, start);
      this.#bytes = larger;
    }
    this.#bytes.write(text, start);
    return end;
  }
}

/** Blocks are never changed in place, so their identity is enough. */
function isSame(old: Message, now: Message | undefined): boolean {
  if (old === now) return true;
  if (old.role !== now?.role || old.content.length !== now.content.length) return false;
  return Array.isArray(old.content) && old.content.every((block, index) => block === now.content[index]);
}

/** The API rejects a lone surrogate, which is the only kind that `JSON.stringify` escapes. */
function toJson(value: unknown): string {
  const json = JSON.stringify(value);
  if (!json.includes('\\ud')) return json;
  return json.replace(/\\(?:\\|ud[89a-f]..)/g, (escaped) => (escaped.length > 2 ? '\ufffd' : escaped));
}
