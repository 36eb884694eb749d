import type { SessionUpdate } from '@agentclientprotocol/sdk';
import { type Block, callsOf, type JsonObject, type StreamEvent } from '../core/blocks.ts';
import type { Chain, Entry } from '../core/entry.ts';
import type { AgentEvent } from '../core/event.ts';
import { fenced } from '../core/text.ts';
import { codeBlock, finishedCall, kindOf, pendingCall, titleOf } from './calls.ts';

type Chunk = 'agent_message_chunk' | 'agent_thought_chunk' | 'user_message_chunk';

const chunk = (sessionUpdate: Chunk, text = ''): SessionUpdate[] =>
  text ? [{ sessionUpdate, content: { type: 'text', text } }] : [];

/** The protocol has no place for the program's own words but the model's message. */
export const remark = (text: string): SessionUpdate[] =>
  chunk('agent_message_chunk', `\n\n> ${text.replaceAll('\n', '\n> ')}\n\n`);

/** Turns a conversation's events, or its log, into what an editor shows. */
export class Updates {
  #streamed = false;

  constructor(readonly cwd: string) {}

  replay(chain: Chain): SessionUpdate[] {
    return chain.flatMap((entry) => {
      if (entry.type === 'assistant') return [...entry.content.flatMap(wordsOf), ...this.#calls(entry)];
      if (entry.type !== 'user') return [];
      const { kind, typed, view, parts } = entry;
      const block = parts[0]?.block;
      if (view && block?.type === 'tool_result')
        return [{ sessionUpdate: 'tool_call_update', ...finishedCall(view, block, this.cwd) }];
      return kind === 'summary' ? remark('The conversation was compacted here.') : chunk('user_message_chunk', typed);
    });
  }

  /** Of a subagent's work, only its calls show. */
  follow(event: AgentEvent): SessionUpdate[] {
    const sessionUpdate = 'tool_call_update';
    switch (event.type) {
      case 'entry':
        return [...(event.parentCallId ? [] : this.#unstreamed(event.entry)), ...this.#calls(event.entry)];
      case 'tool-start': {
        const { callId: toolCallId, name, title } = event;
        return [{ sessionUpdate, toolCallId, title: titleOf(name, title), kind: kindOf(name), status: 'in_progress' }];
      }
      case 'tool-progress':
        return [{ sessionUpdate, toolCallId: event.callId, content: [codeBlock(event.text)] }];
      case 'tool-end':
        return [{ sessionUpdate, ...finishedCall(event.view, event.result, this.cwd, event.data) }];
      case 'notice':
        return remark(event.text);
      default:
        return event.parentCallId ? [] : this.#words(event);
    }
  }

  #words(event: AgentEvent): SessionUpdate[] {
    switch (event.type) {
      case 'request': {
        // What was sent cannot be taken back.
        const restarts = this.#streamed ? remark('That reply broke off, and starts again.') : [];
        this.#streamed = false;
        return restarts;
      }
      case 'stream': {
        const updates = deltaOf(event.event);
        this.#streamed ||= updates.length > 0;
        return updates;
      }
      case 'turn-end':
        this.#streamed = false;
        return [];
      case 'retry':
        return remark(`${event.error} (retry ${event.attempt} of ${event.maxAttempts})`);
      case 'compact-end':
        return remark(`Compacted from about ${event.tokensBefore} to ${event.tokensAfter} tokens.`);
      case 'output': {
        const { text, format } = event;
        return chunk(
          'agent_message_chunk',
          `${format === 'markdown' ? text : fenced(text, format === 'diff' ? format : '')}\n`,
        );
      }
      default:
        return [];
    }
  }

  /** An endpoint may answer without a stream. */
  #unstreamed(entry: Entry): SessionUpdate[] {
    if (entry.type !== 'assistant') return [];
    const updates = this.#streamed ? [] : entry.content.flatMap(wordsOf);
    this.#streamed = false;
    return updates;
  }

  #calls(entry: Entry): SessionUpdate[] {
    return (entry.type === 'assistant' ? callsOf(entry.content) : []).map(({ id, name, input }) => ({
      sessionUpdate: 'tool_call',
      ...pendingCall(id, name, input as JsonObject, this.cwd),
    }));
  }
}

function wordsOf(block: Block): SessionUpdate[] {
  if (block.type === 'thinking') return chunk('agent_thought_chunk', block.thinking);
  return block.type === 'text' ? chunk('agent_message_chunk', block.text) : [];
}

function deltaOf(event: StreamEvent): SessionUpdate[] {
  if (event.type === 'content_block_start') return wordsOf(event.content_block as Block);
  if (event.type !== 'content_block_delta') return [];
  if (event.delta.type === 'thinking_delta') return chunk('agent_thought_chunk', event.delta.thinking);
  return event.delta.type === 'text_delta' ? chunk('agent_message_chunk', event.delta.text) : [];
}
