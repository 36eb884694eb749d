import say from '../../prompts/loop.md';
import { type Block, callsOf, isThinking, type ToolCall, type Traced } from '../core/blocks.ts';
import { folded } from '../core/chain.ts';
import type { Baseline, Chain, Entry, Prune, SetAside } from '../core/entry.ts';

export interface Message {
  role: 'user' | 'assistant';
  parts: readonly Part[];
}

export interface Part extends Traced {
  /** Reports a changed source, which a new baseline already holds. */
  isChange?: boolean;
  /** For a result that the server is told to clear: what the inspector shows in its place. */
  clearedTo?: string;
}

interface Past {
  messages: Message[];
  baseline?: Baseline;
  /** Counts only once its baseline follows, so a kill between the two entries leaves the history as it was. */
  summary?: readonly Part[];
}

const REPAIR = { section: 'conversation', origin: 'prompts/loop.md' };

const pastOf = folded<Past>(() => ({ messages: [] }), addEntry);

/** The messages since the history began, without the baseline's own blocks. A damaged log gives valid ones too. */
export function historyOf(chain: Chain): readonly Message[] {
  return pastOf(chain).messages;
}

export function blocksOf(message: Message | undefined): Block[] {
  return message?.parts.map(({ block }) => block) ?? [];
}

/** The calls of the last reply that have no result. */
export function openCalls(messages: readonly Message[]): ToolCall[] {
  const replyIndex = messages.findLastIndex(({ role }) => role === 'assistant');
  const answers = blocksOf(messages[replyIndex + 1]);
  const answered = new Set(answers.map((block) => block.type === 'tool_result' && block.tool_use_id));
  return callsOf(blocksOf(messages[replyIndex])).filter(({ id }) => !answered.has(id));
}

export function isMedia({ type }: { type: string }): boolean {
  return type === 'image' || type === 'document';
}

/** Whether one of `paths` leads to the block at `place`, or to the block that holds it. */
export function isNamedIn(paths: number[][], place: number[]): boolean {
  return paths.some((path) => path.every((step, depth) => step === place[depth]));
}

function addEntry(past: Past, entry: Entry): Past {
  const { messages } = past;
  if (entry.type === 'baseline') {
    if (entry.reason === 'start') return { baseline: entry, messages: [] };
    const summary = entry.reason === 'compact' ? past.summary : undefined;
    return { baseline: entry, messages: summary ? add([], 'user', summary) : without(messages, isOutdated) };
  }
  if (entry.type === 'prune') return { ...past, messages: pruned(messages, entry) };
  if (entry.type === 'set-aside') {
    past.messages = entry.what === 'media' ? withoutMedia(past, entry) : without(messages, isThought);
  } else if (entry.type === 'assistant') {
    addReply(messages, entry.content, entry.model);
  } else if (entry.type === 'user' && entry.kind === 'summary') {
    past.summary = entry.parts;
  } else if (entry.type === 'user') {
    const isWanted = ({ block }: Part): boolean =>
      block.type !== 'tool_result' || openCalls(messages).some(({ id }) => id === block.tool_use_id);
    const parts = entry.parts.filter(isWanted).map(withAcceptedError);
    add(messages, 'user', entry.kind === 'change' ? parts.map((part) => ({ ...part, isChange: true })) : parts);
  }
  return past;
}

/** The API takes only text in an error result, so one with an image says in words that it failed. */
function withAcceptedError(part: Part): Part {
  const { block } = part;
  if (block.type !== 'tool_result' || !block.is_error || !Array.isArray(block.content)) return part;
  if (!block.content.some(isMedia)) return part;
  const content = [{ type: 'text' as const, text: say('failed') }, ...block.content];
  return { ...part, block: { type: 'tool_result', tool_use_id: block.tool_use_id, content } };
}

function addReply(messages: Message[], content: Block[], origin: string): void {
  // Thinking that led to nothing is left out from the start, since a message may not end with it.
  const blocks = content.slice(0, content.findLastIndex((block) => !isThinking(block)) + 1);
  if (blocks.length === 0) return;
  const lost = ({ id }: ToolCall): Part => ({
    ...REPAIR,
    block: { type: 'tool_result', tool_use_id: id, content: say('lost'), is_error: true },
  });
  if (messages.length === 0) add(messages, 'user', [{ ...REPAIR, block: { type: 'text', text: say('gap') } }]);
  add(messages, 'user', openCalls(messages).map(lost));
  add(
    messages,
    'assistant',
    blocks.map((block) => ({ section: 'conversation', origin, block })),
  );
}

/** Neighbours of one role join, as the API would join them. Tool results must lead their message. */
function add(messages: Message[], role: Message['role'], parts: readonly Part[]): Message[] {
  const added = parts.filter(({ block }) => block.type !== 'text' || /\S/.test(block.text));
  if (added.length === 0) return messages;
  const joined = messages.at(-1)?.role === role ? [...(messages.pop()?.parts ?? []), ...added] : added;
  messages.push({ role, parts: joined.length > 1 ? joined.sort(resultsFirst) : joined });
  return messages;
}

function resultsFirst(one: Part, other: Part): number {
  return Number(other.block.type === 'tool_result') - Number(one.block.type === 'tool_result');
}

function pruned(messages: Message[], { by, notes }: Prune): Message[] {
  const prune = (part: Part): Part => {
    const id = part.block.type === 'tool_result' ? part.block.tool_use_id : '';
    const note = Object.hasOwn(notes, id) ? notes[id] : undefined;
    if (!note) return part;
    return by === 'server' ? { ...part, clearedTo: note } : standIn(part, note);
  };
  return messages.map(({ role, parts }) => ({ role, parts: parts.map(prune) }));
}

/** A result with a note for its content. */
export function standIn({ section, origin, block }: Traced, content: string): Traced {
  return { section, origin: `pruned ${origin}`, block: { ...block, content } as Block };
}

function isThought({ block }: Part): boolean {
  return isThinking(block);
}

function isOutdated(part: Part): boolean {
  return part.isChange || isThought(part);
}

function without(messages: Message[], drop: (part: Part) => boolean): Message[] {
  const keep = (part: Part): boolean => !drop(part);
  return messages.reduce<Message[]>((kept, { role, parts }) => add(kept, role, parts.filter(keep)), []);
}

function withoutMedia({ messages, baseline }: Past, { at, note = say('media-set-aside') }: SetAside): Message[] {
  let firstChanged = messages.length;
  const swapped = messages.map(({ role, parts }, index) => {
    // `at` counts as the request does, which also holds the baseline's opening and system message.
    const message = index > 0 && baseline?.systemMessage.length ? index + 1 : index;
    const offset = index === 0 ? (baseline?.opening.length ?? 0) : 0;
    const swap = <Kind extends { type: string }>(block: Kind, ...place: number[]): Kind => {
      if (!isMedia(block) || (at && !isNamedIn(at, place))) return block;
      firstChanged = Math.min(firstChanged, index);
      return { type: 'text', text: note } as unknown as Kind;
    };
    const swapIn = (block: Block, position: number): Block =>
      block.type === 'tool_result' && Array.isArray(block.content)
        ? { ...block, content: block.content.map((inner, depth) => swap(inner, message, position, depth)) }
        : swap(block, message, position);
    return { role, parts: parts.map((part, position) => ({ ...part, block: swapIn(part.block, position + offset) })) };
  });
  // A signature covers all that came before it, and thinking must be sent back as one unbroken run.
  return swapped.slice(firstChanged).some(({ parts }) => parts.some(isThought)) ? without(swapped, isThought) : swapped;
}
