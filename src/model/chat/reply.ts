import type { ChatNote, JsonObject, StreamEvent } from '../../core/blocks.ts';

/** A chunk as real servers send it, which is looser than the SDK's type. */
export interface Chunk {
  id?: string;
  model?: string;
  choices?: { delta?: Delta | null; finish_reason?: string | null }[] | null;
  usage?: {
    prompt_tokens?: number;
    completion_tokens?: number;
    prompt_tokens_details?: { cached_tokens?: number } | null;
    prompt_cache_hit_tokens?: number;
  } | null;
}

interface Delta {
  /** Mistral's reasoning models send a list of parts. */
  content?: string | Part[] | null;
  refusal?: string | null;
  reasoning_content?: string | null;
  reasoning?: string | null;
  reasoning_details?: Detail[] | null;
  tool_calls?: CallDelta[] | null;
}

type Part = { text?: string; thinking?: Part[] };
type Detail = { type?: string; index?: number; text?: string };

interface CallDelta {
  index?: number;
  id?: string | null;
  function?: { name?: string | null; arguments?: string | JsonObject | null };
  extra_content?: JsonObject;
}

interface Call {
  index?: number;
  id?: string;
  name?: string;
  json: string;
  extra?: JsonObject;
}

const STOP_REASONS: Record<string, string> = {
  length: 'max_tokens',
  model_length: 'model_context_window_exceeded',
  content_filter: 'refusal',
};

/** Turns the chunks of one reply into Messages events. Calls wait for the end, since their pieces may interleave. */
export class ChunkReader {
  finishReason: string | undefined;
  #started = false;
  #blocks = 0;
  #openKind: string | undefined;
  #usage: Chunk['usage'];
  readonly #calls: Call[] = [];
  readonly #details: Detail[] = [];

  constructor(private readonly origin: string) {}

  get started(): boolean {
    return this.#started;
  }

  *add({ id = '', model = '', choices, usage }: Chunk): Generator<StreamEvent> {
    this.#usage = usage ?? this.#usage;
    const [choice] = choices ?? [];
    if (!choice) return;
    if (!this.#started) {
      const usage = { input_tokens: 0, output_tokens: 0 };
      yield event('message_start', { message: { id, type: 'message', role: 'assistant', model, content: [], usage } });
    }
    this.#started = true;
    this.finishReason = choice.finish_reason || this.finishReason;
    if (choice.delta) yield* this.#addDelta(choice.delta);
  }

  *#writeCalls(calls: Call[]): Generator<StreamEvent> {
    for (const [position, { id, name, json, extra }] of calls.entries()) {
      // The log replaces an id that the Messages API would reject, but its maker may depend on it.
      const keepsId = id && /[^\w-]/.test(id) && calls.findIndex((call) => call.id === id) === position;
      const details = position === 0 && this.#details.length > 0 ? this.#details : undefined;
      const chat: ChatNote = { origin: this.origin, id: keepsId ? id : undefined, extra, details };
      yield* this.#start({
        type: 'tool_use',
        id: id ?? '',
        name,
        input: {},
        ...((keepsId || extra || details) && { chat }),
      });
      if (json.trim()) yield this.#delta({ type: 'input_json_delta', partial_json: json });
    }
  }

  *end(): Generator<StreamEvent> {
    const calls = this.#calls.filter(({ name }) => name);
    yield* this.#writeCalls(calls);
    yield* this.#stop();
    const { prompt_tokens: prompt = 0, completion_tokens: output = 0, ...more } = this.#usage ?? {};
    const cached = more.prompt_tokens_details?.cached_tokens ?? more.prompt_cache_hit_tokens ?? 0;
    // Gemini says `stop` after a call.
    const reason = STOP_REASONS[this.finishReason ?? ''] ?? (calls.length > 0 ? 'tool_use' : 'end_turn');
    yield event('message_delta', {
      delta: { stop_reason: reason, stop_sequence: null },
      usage: { input_tokens: Math.max(prompt - cached, 0), cache_read_input_tokens: cached, output_tokens: output },
    });
    yield event('message_stop', {});
  }

  *#addDelta(delta: Delta): Generator<StreamEvent> {
    // Some send the same text under both names.
    const field = delta.reasoning_content ? 'reasoning_content' : 'reasoning';
    yield* this.#write('thinking', delta[field], field);
    for (const { text, thinking } of Array.isArray(delta.content) ? delta.content : [{ text: delta.content }]) {
      yield* this.#write('thinking', thinking?.map((part) => part.text).join(''));
      yield* this.#write('text', text);
    }
    yield* this.#write('text', delta.refusal);
    for (const detail of delta.reasoning_details ?? []) this.#addDetail(detail);
    for (const piece of delta.tool_calls ?? []) this.#addToCall(piece);
  }

  /** OpenRouter's form of a signature, which comes in pieces and goes back whole. */
  #addDetail(detail: Detail): void {
    const last = this.#details.at(-1);
    if (last?.type === 'reasoning.text' && detail.type === last.type && detail.index === last.index)
      Object.assign(last, detail, { text: (last.text ?? '') + (detail.text ?? '') });
    else this.#details.push(detail);
  }

  #callFor({ id, index, function: given }: CallDelta): Call | undefined {
    const calls = this.#calls;
    return (
      calls.findLast((call) => id && call.id === id && call.index === index) ??
      calls.findLast((call) => index === undefined || call.index === index) ??
      // A signature may come in a piece of its own, under an index that names no call.
      (given?.name || given?.arguments || id ? undefined : calls.at(-1))
    );
  }

  #addToCall(piece: CallDelta): void {
    const { name, arguments: input } = piece.function ?? {};
    let call = this.#callFor(piece);
    if (!call || startsAnother(piece, call)) this.#calls.push((call = { index: piece.index, json: '' }));
    call.id ||= piece.id ?? undefined;
    call.name ||= name ?? undefined;
    call.extra = piece.extra_content ?? call.extra;
    if (input) call.json += typeof input === 'string' ? input : JSON.stringify(input);
  }

  *#write(kind: 'text' | 'thinking', text?: string | null, field?: string): Generator<StreamEvent> {
    if (!text || typeof text !== 'string') return;
    const chat: ChatNote = { origin: this.origin, field };
    if (this.#openKind !== kind)
      yield* this.#start({ type: kind, [kind]: '', ...(kind === 'thinking' && { signature: '', chat }) });
    yield this.#delta({ type: `${kind}_delta`, [kind]: text });
  }

  *#start(block: JsonObject & { type: string }): Generator<StreamEvent> {
    yield* this.#stop();
    this.#openKind = block.type;
    yield event('content_block_start', { index: this.#blocks, content_block: block });
  }

  *#stop(): Generator<StreamEvent> {
    if (this.#openKind) yield event('content_block_stop', { index: this.#blocks++ });
    this.#openKind = undefined;
  }

  #delta(delta: JsonObject): StreamEvent {
    return event('content_block_delta', { index: this.#blocks, delta });
  }
}

/** Where every call has one index, or none, a name under a new id starts the next; so does one after whole arguments. */
function startsAnother({ id, function: given }: CallDelta, call: Call): boolean {
  if (!given?.name || !call.name) return false;
  if ((id && call.id && id !== call.id) || given.name !== call.name) return true;
  try {
    JSON.parse(call.json);
    return Boolean(given.arguments) || !id;
  } catch {
    return false;
  }
}

function event(type: StreamEvent['type'], fields: JsonObject): StreamEvent {
  return { type, ...fields } as StreamEvent;
}
