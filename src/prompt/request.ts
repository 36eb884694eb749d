import { chatNoteOf, isThinking, type ToolDefinition, type Traced } from '../core/blocks.ts';
import { baselineOf } from '../core/chain.ts';
import type { Baseline, Chain } from '../core/entry.ts';
import type { Effort, ModelInfo } from '../core/models.ts';
import { oncePer } from '../core/once-per.ts';
import type { Request, RequestBlock, RequestBody } from '../core/request.ts';
import { asPlainText, wellFormed } from '../core/text.ts';
import { clearingFor } from './clearing.ts';
import { historyOf, type Part, standIn } from './history.ts';

/** The fields of a request that may change without breaking its prefix. */
export interface Tuning {
  model: ModelInfo;
  effort: Effort | undefined;
  thinking: boolean;
  caching: boolean;
  /** Asks Anthropic's endpoint for the cause of a cache miss. */
  diagnostics: boolean;
  /** The endpoint, if it speaks Chat Completions. */
  chatOrigin?: string;
  /** The endpoint can clear old results itself. */
  clears: boolean;
}

interface Placed {
  role: 'user' | 'assistant' | 'system';
  parts: readonly Traced[];
}

const MAX_TOKENS = 64_000;

const sendable = oncePer((block: object) => wellFormed(block));

/** The next request: a pure function of the log. */
export function buildRequest(chain: Chain, tuning: Tuning): Request {
  const baseline = baselineOf(chain);
  if (!baseline) throw new Error('A request needs a baseline');
  // Thinking means something only to the kind of endpoint, or the very server, that it came from.
  const isSent = ({ block }: Traced): boolean => !isThinking(block) || chatNoteOf(block)?.origin === tuning.chatOrigin;
  const messages = placeMessages(baseline, chain).map(({ role, parts }) => ({ role, parts: parts.filter(isSent) }));
  const boundary = [...baseline.system, ...baseline.opening].findLast((part) => part.section !== 'environment');
  const breakpoints = new Set(tuning.caching ? placeBreakpoints(baseline, boundary, messages) : []);
  const toWire = (part: Traced<object>): object =>
    breakpoints.has(part) ? { ...sendable(part.block), cache_control: { type: 'ephemeral' } } : sendable(part.block);
  const lastReply = chain.findLast((entry) => entry.type === 'assistant');
  const clearing = tuning.clears && chain.some(({ type }) => type === 'prune') && clearingFor(historyOf(chain));
  const body = {
    ...tuningFields(tuning),
    ...(clearing && { context_management: clearing }),
    ...(baseline.tools.length > 0 && { tools: baseline.tools.map(toWire) }),
    ...(baseline.system.length > 0 && { system: baseline.system.map(toWire) }),
    messages: messages.map(({ role, parts }) => ({ role, content: parts.map(toWire) })),
    // An id from another endpoint, as after a resume, means nothing to this one.
    ...(tuning.diagnostics && {
      diagnostics: { previous_message_id: lastReply?.id?.startsWith('msg_') ? lastReply.id : null },
    }),
  } as RequestBody;
  const list = (path: string, role: RequestBlock['role'], parts: readonly Traced<RequestBlock['block']>[]) =>
    parts.map((part, index): RequestBlock => {
      const { clearedTo } = part as Part;
      const { section, origin, block } = clearing && clearedTo ? standIn(part as Part, clearedTo) : part;
      const marks = { breakpoint: breakpoints.has(part), boundary: part === boundary };
      return { path: `${path}[${index}]`, role, section, origin, block, ...marks };
    });
  return {
    body,
    blocks: () => [
      ...list('tools', 'tools', baseline.tools),
      ...list('system', 'system', baseline.system),
      ...messages.flatMap(({ role, parts }, index) => list(`messages[${index}].content`, role, parts)),
    ],
  };
}

/** A single question outside the conversation. */
export function buildSideRequest(text: string, serverTools: ToolDefinition[], tuning: Tuning): RequestBody {
  return {
    ...tuningFields(tuning),
    ...(serverTools.length > 0 && { tools: serverTools }),
    messages: [{ role: 'user', content: [{ type: 'text', text: asPlainText(text) }] }],
  };
}

/** Some servers count the reply's room against the window, so a small window leaves most to the prompt. */
export function maxTokensFor({ maxOutput, contextWindow, outputChosen, windowFrom }: ModelInfo): number {
  if (outputChosen && !windowFrom) return maxOutput;
  return Math.min(maxOutput, outputChosen ? Infinity : MAX_TOKENS, Math.ceil(contextWindow / 3));
}

function tuningFields({ model, effort, thinking }: Tuning): Omit<RequestBody, 'messages'> {
  return {
    model: model.id,
    max_tokens: maxTokensFor(model),
    stream: true,
    // Narration between tool calls arrives as thinking, whose text is empty unless it is asked for.
    ...(thinking && model.thinks && { thinking: { type: 'adaptive', display: 'summarized' } }),
    ...(effort && model.takesEffort && { output_config: { effort } }),
  };
}

function placeMessages({ opening, systemMessage }: Baseline, chain: Chain): Placed[] {
  const history = historyOf(chain);
  const first = history[0]?.role === 'user' ? history[0] : undefined;
  // The system message stays behind all unanswered user text, since no user message may follow it.
  const head: Placed[] = [
    { role: 'user', parts: [...opening, ...(first?.parts ?? [])] },
    { role: 'system', parts: systemMessage },
  ];
  return [...head.filter((message) => message.parts.length > 0), ...history.slice(first ? 1 : 0)];
}

/**
 * Four at most: what all projects share, the dynamic boundary, the previous request's end (which a wide
 * turn would put beyond the cache's look-back), and this request's end.
 */
function placeBreakpoints(
  baseline: Baseline,
  boundary: Traced | undefined,
  messages: Placed[],
): (Traced<object> | undefined)[] {
  const shared = baseline.system.findLast(({ section }) => section === 'core' || section === 'tools');
  const previousEnd = messages[messages.findLastIndex(({ role }) => role === 'assistant') - 1];
  const endOf = (message?: Placed): Traced | undefined => message?.parts.findLast(({ block }) => !isThinking(block));
  return [shared ?? baseline.tools.at(-1), boundary, endOf(previousEnd), endOf(messages.at(-1))];
}
