import { type Block, isThinking, type Traced } from '../core/blocks.ts';
import { folded } from '../core/chain.ts';
import type { Entry } from '../core/entry.ts';

export interface Message {
  role: 'user' | 'assistant';
  parts: readonly Part[];
  /** The blocks of `parts`, as the wire holds them. A message is replaced, never changed, so this can be cached. */
  wire: { role: 'user' | 'assistant'; content: Block[] };
}

interface Part extends Traced {
  /** Reports a changed source, which a new baseline already holds. */
  isChange?: boolean;
}

export function toMessage(role: Message['role'], parts: readonly Part[]): Message {
  return { role, parts, wire: { role, content: parts.map((part) => part.block) } };
}

/** The messages since the history began, without the baseline's own blocks. */
export const historyOf: (chain: readonly Entry[]) => readonly Message[] = folded<Message[]>(() => [], addEntry);

function addEntry(history: Message[], entry: Entry): Message[] {
  switch (entry.type) {
    case 'baseline':
      return entry.reason === 'change' ? keepOnly(history, (part) => !part.isChange && !isThinking(part.block)) : [];
    case 'user':
      return add(
        history,
        'user',
        entry.kind === 'change' ? entry.parts.map((part) => ({ ...part, isChange: true })) : entry.parts,
      );
    case 'assistant':
      return add(
        history,
        'assistant',
        entry.content.map((block) => ({ section: 'conversation', origin: entry.model, block })),
      );
    case 'set-aside':
      return keepOnly(history, (part) => !isThinking(part.block));
    default:
      return history;
  }
}

/** Neighbours of one role join, as the API would join them. Tool results must lead their message. */
function add(history: Message[], role: Message['role'], added: readonly Part[]): Message[] {
  if (added.length === 0) return history;
  const earlier = history.at(-1)?.role === role ? (history.pop()?.parts ?? []) : [];
  const rank = (part: Part): number => (part.block.type === 'tool_result' ? 0 : 1);
  history.push(
    toMessage(
      role,
      [...earlier, ...added].sort((a, b) => rank(a) - rank(b)),
    ),
  );
  return history;
}

function keepOnly(history: Message[], keep: (part: Part) => boolean): Message[] {
  return history.reduce<Message[]>((kept, { role, parts }) => add(kept, role, parts.filter(keep)), []);
}
