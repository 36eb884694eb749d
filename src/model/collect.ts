import { type Block, emptyUsage, isObject, type JsonObject, type Reply, type StreamEvent } from '../core/blocks.ts';
import { markIntegers } from '../core/integers.ts';
import { clip, wellFormed } from '../core/text.ts';
import { UNREADABLE_INPUT } from './failure.ts';

type Delta = Extract<StreamEvent, { type: 'content_block_delta' }>['delta'];

interface OpenBlock {
  block: JsonObject;
  inputJson: string;
}

/** Builds a reply from raw events. The SDK's own helper would turn cut-off tool input into a plausible object. */
export class ReplyCollector {
  started = false;
  complete = false;
  readonly #blocks = new Map<number, OpenBlock>();
  readonly #reply: Reply;

  constructor(model: string) {
    this.#reply = { id: '', model, content: [], stopReason: 'end_turn', usage: emptyUsage() };
  }

  add(event: StreamEvent): void {
    const reply = this.#reply;
    this.started = true;
    if (event.type === 'message_start') {
      reply.id = event.message.id;
      // A local server or a gateway may answer with another model, which has another price.
      reply.model = event.message.model || reply.model;
      reply.cacheMiss = event.message.diagnostics?.cache_miss_reason?.type;
      this.#addUsage(event.message.usage);
    } else if (event.type === 'content_block_start') {
      this.#blocks.set(event.index, { block: { ...event.content_block }, inputJson: '' });
    } else if (event.type === 'content_block_delta') {
      const open = this.#blocks.get(event.index);
      if (open) applyDelta(open, event.delta);
    } else if (event.type === 'message_delta') {
      reply.stopReason = event.delta.stop_reason ?? reply.stopReason;
      // Some gateways end the stream here, with no `message_stop`.
      this.complete ||= Boolean(event.delta.stop_reason);
      if (event.delta.stop_details) reply.stopDetails = { ...event.delta.stop_details };
      this.#addUsage(event.usage);
    } else if (event.type === 'message_stop') {
      this.complete = true;
    }
  }

  reply(): Reply {
    const content = [...this.#blocks.values()].flatMap(close);
    // Thinking that was cut has no signature, so it could never be sent back.
    const last = content.at(-1);
    if (last?.type === 'thinking' && !last.signature) content.pop();
    return { ...this.#reply, content };
  }

  textSoFar(): Reply {
    const content = [...this.#blocks.values()].filter(({ block }) => block.type === 'text').flatMap(close);
    return { ...this.#reply, content, stopReason: 'interrupted' };
  }

  /** Counts are cumulative, and some endpoints leave them out or null. */
  #addUsage(usage: object | undefined): void {
    Object.assign(
      this.#reply.usage,
      Object.fromEntries(Object.entries(usage ?? {}).filter(([, value]) => value !== null)),
    );
  }
}

function close({ block, inputJson }: OpenBlock): Block[] {
  if (block.type === 'text') {
    block.text = ((block.text as string | undefined) ?? '').toWellFormed();
    if (!String(block.text).trim()) return [];
  }

  if (inputJson) block.input = parseInput(inputJson);
  else if (block.type === 'tool_use') block.input = parseInput(JSON.stringify(block.input ?? {}));
  return [block as unknown as Block];
}

function parseInput(json: string): unknown {
  try {
    const input: unknown = wellFormed(JSON.parse(markIntegers(json)));
    if (isObject(input)) return input;
  } catch {
    // Reported to the model as the call's result.
  }
  return { [UNREADABLE_INPUT]: clip(json, 500) };
}

function applyDelta(open: OpenBlock, delta: Delta): void {
  const append = (field: string, text: string): void => {
    open.block[field] = ((open.block[field] as string | undefined) ?? '') + text;
  };
  if (delta.type === 'text_delta') append('text', delta.text);
  if (delta.type === 'thinking_delta') append('thinking', delta.thinking);
  if (delta.type === 'signature_delta') open.block.signature = delta.signature;
  if (delta.type === 'input_json_delta') open.inputJson += delta.partial_json;
  if (delta.type === 'citations_delta')
    open.block.citations = [...((open.block.citations as unknown[] | null) ?? []), delta.citation];
}
