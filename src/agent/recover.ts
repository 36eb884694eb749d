import { type Block, isThinking } from '../core/blocks.ts';
import type { RequestBody } from '../core/request.ts';
import { counted } from '../core/text.ts';
import type { ModelError } from '../model/failure.ts';
import { isMedia, isNamedIn } from '../prompt/history.ts';
import { maxTokensFor } from '../prompt/request.ts';
import { type Agent, amendModel, record, tuningOf, warn } from './agent.ts';
import { contextTokensOf } from './context-size.ts';
import { say } from './results.ts';
import { nextFallback } from './send.ts';

const MIN_OUTPUT_TOKENS = 1024;

/** Changes what the endpoint objected to and tells the user. False when there is nothing to change. */
export function recover(agent: Agent, error: ModelError, body: RequestBody): boolean {
  const change = mend(agent, error, body);
  const cause = error.kind === 'no-model' ? `There is no model "${body.model}".` : error.message;
  if (change) warn(agent, `${cause} ${change}`);
  return change !== undefined;
}

function mend(agent: Agent, { kind, message, details }: ModelError, body: RequestBody): string | undefined {
  switch (kind) {
    case 'media':
    case 'too-large':
      return setAsideMedia(agent, body, details.at ?? [], kind === 'too-large' || /\bmany\b/i.test(message));
    case 'too-long':
      return /requested|max_\w*tokens/.test(message) ? askForLess(agent, body, details.limit) : undefined;
    case 'thinking-block':
      if (!body.messages.some(({ content }) => (content as Block[]).some(isThinking))) return undefined;
      record(agent, { type: 'set-aside', what: 'thinking' });
      return 'Going on without the earlier thinking, which stays in the log.';
    case 'system-role':
      agent.pipeline.layout = 'portable';
      return 'Going on with the portable prompt layout.';
    case 'max-tokens': {
      const maxOutput = details.limit ?? Math.floor(body.max_tokens / 2);
      if (maxOutput < MIN_OUTPUT_TOKENS) return undefined;
      amendModel(agent, { maxOutput });
      return `Going on with replies of up to ${maxOutput} tokens; the maxOutputTokens setting makes that last.`;
    }
    case 'thinking-field':
      amendModel(agent, { thinks: false });
      return 'Going on without asking for thinking; "alwaysThinkingEnabled": false makes that last.';
    case 'effort-field':
      amendModel(agent, { takesEffort: false });
      return 'Going on without an effort level.';
    case 'cache-field':
      if (!agent.tuning.caching) return undefined;
      agent.tuning = { ...agent.tuning, caching: false };
      return 'Going on without cache marks; "promptCaching": false makes that last.';
    case 'diagnostics-field':
      agent.tuning = { ...agent.tuning, diagnostics: false };
      return 'Going on without cache diagnostics.';
    default:
      return kind === 'no-model' || details.busy ? fallBack(agent) : undefined;
  }
}

function fallBack(agent: Agent): string | undefined {
  const { id } = tuningOf(agent).model;
  const fallback = nextFallback(agent);
  if (!fallback) return undefined;
  agent.turnModel = fallback;
  return `Using ${fallback.id} in place of ${id} for the rest of this turn.`;
}

/** Some servers count the room for the reply as well, and then a short history needs no compaction. */
function askForLess(agent: Agent, body: RequestBody, contextWindow: number | undefined): string | undefined {
  if (!contextWindow) return undefined;
  const maxTokens = maxTokensFor({ ...tuningOf(agent).model, contextWindow });
  if (maxTokens >= body.max_tokens || contextTokensOf(agent.log.chain) + maxTokens > contextWindow) return undefined;
  amendModel(agent, { contextWindow });
  return `Going on with a window of ${contextWindow} tokens; the contextWindow setting makes that last.`;
}

/**
 * Takes out the blocks that the error names. If it names none, the newest are at fault, unless there are simply
 * `tooMany`, when the older ones give way. What is left goes at the next rejection.
 */
function setAsideMedia(agent: Agent, body: RequestBody, named: number[][], tooMany: boolean): string | undefined {
  const places = body.messages.flatMap(({ content }, message) =>
    (content as Block[]).flatMap((block, position) => {
      if (block.type !== 'tool_result' || !Array.isArray(block.content))
        return isMedia(block) ? [[message, position]] : [];
      return block.content.flatMap((inner, depth) => (isMedia(inner) ? [[message, position, depth]] : []));
    }),
  );
  const lastReply = body.messages.findLastIndex(({ role }) => role === 'assistant');
  const at = [
    places.filter((place) => isNamedIn(named, place)),
    places.filter(([message = 0]) => (tooMany ? message < lastReply : message > lastReply)),
    places,
  ].find((choice) => choice.length > 0);
  if (!at) return undefined;
  record(agent, { type: 'set-aside', what: 'media', at, note: say('media-set-aside') });
  return `Going on without ${counted(at.length, 'image or document', 'images or documents')}, still kept in the log.`;
}
