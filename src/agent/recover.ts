import say from '../../prompts/loop.md';
import { type Block, isThinking } from '../core/blocks.ts';
import type { ModelInfo } from '../core/models.ts';
import type { RequestBody } from '../core/request.ts';
import { counted } from '../core/text.ts';
import type { FailureKind, ModelError } from '../model/failure.ts';
import { isMedia, isNamedIn } from '../prompt/history.ts';
import { buildRequest, maxTokensFor } from '../prompt/request.ts';
import type { Agent } from './agent.ts';
import { contextTokensOf } from './context-size.ts';
import type { Refused } from './models.ts';
import { nextFallback } from './send.ts';

const MIN_OUTPUT_TOKENS = 1024;

/** Changes what the endpoint objected to and tells the user. False when there is nothing to change. */
export function recover(agent: Agent, error: ModelError, body: RequestBody): boolean {
  const change = mend(agent, error, body);
  const cause = error.kind === 'no-model' ? `There is no model "${body.model}".` : error.message;
  if (change) agent.notify('warning', `${cause} ${change}`);
  return change !== undefined;
}

/** Some servers drop an image in silence, and others fail on it. */
export function setAsideUnseenMedia(agent: Agent): void {
  const { id, takesImages } = agent.tuning.model;
  if (takesImages !== false) return;
  const change = setAsideMedia(agent, buildRequest(agent.log.chain, agent.tuning).body, [[]], false);
  if (change) agent.notify('warning', `${id} takes only text. ${change}`);
}

/** What to leave out of later requests, for each field or role that an endpoint may refuse. */
const WITHOUT: Partial<Record<FailureKind, [Partial<ModelInfo> | Refused, string]>> = {
  'system-role': ['system role', 'with the portable prompt layout'],
  'thinking-field': [{ thinks: false }, 'without asking for thinking; "alwaysThinkingEnabled": false makes that last'],
  'effort-field': [{ takesEffort: false }, 'without an effort level'],
  'cache-field': ['caching', 'without cache marks; "promptCaching": false makes that last'],
  'diagnostics-field': ['diagnostics', 'without cache diagnostics'],
};

function mend(agent: Agent, error: ModelError, body: RequestBody): string | undefined {
  const { models } = agent.run.setup;
  if (body.context_management && /context.management|clear_tool_uses/.test(error.message)) {
    models.learnedAt(agent.target).refuses.add('clearing');
    return 'Going on without it; old results are pruned before they are sent.';
  }
  const [change, how] = WITHOUT[error.kind] ?? [];
  if (!change) return mendContent(agent, error, body);
  if (change === 'caching' && !agent.tuning.caching) return undefined;
  if (typeof change === 'string') models.learnedAt(agent.target).refuses.add(change);
  else models.amend(agent.tuning.model, change);
  return `Going on ${how}.`;
}

function mendContent(agent: Agent, { kind, message, details }: ModelError, body: RequestBody): string | undefined {
  switch (kind) {
    case 'media':
    case 'too-large':
      if (details.textOnly) agent.run.setup.models.amend(agent.tuning.model, { takesImages: false });
      return setAsideMedia(agent, body, details.at ?? [], kind === 'too-large' || /\bmany\b/i.test(message));
    case 'too-long':
      return /requested|max_\w*tokens/.test(message) ? askForLess(agent, body, details.limit) : undefined;
    case 'thinking-block':
      if (!body.messages.some(({ content }) => (content as Block[]).some(isThinking))) return undefined;
      agent.record({ type: 'set-aside', what: 'thinking' });
      return 'Going on without the earlier thinking, which stays in the log.';
    case 'max-tokens': {
      const maxOutput = details.limit ?? Math.floor(body.max_tokens / 2);
      if (maxOutput < MIN_OUTPUT_TOKENS) return undefined;
      agent.run.setup.models.amend(agent.tuning.model, { maxOutput });
      return `Going on with replies of up to ${maxOutput} tokens; the maxOutputTokens setting makes that last.`;
    }
    default:
      return kind === 'no-model' || details.busy ? fallBack(agent) : undefined;
  }
}

function fallBack(agent: Agent): string | undefined {
  const { id } = agent.tuning.model;
  const fallback = nextFallback(agent);
  if (!fallback) return undefined;
  agent.useForTurn(fallback);
  return `Using ${agent.tuning.model.id} in place of ${id} for the rest of this turn.`;
}

/** Some servers count the room for the reply as well, and then a short history needs no compaction. */
function askForLess(agent: Agent, body: RequestBody, contextWindow: number | undefined): string | undefined {
  if (!contextWindow) return undefined;
  const maxTokens = maxTokensFor({ ...agent.tuning.model, contextWindow });
  if (maxTokens >= body.max_tokens || contextTokensOf(agent.log.chain) + maxTokens > contextWindow) return undefined;
  agent.run.setup.models.amend(agent.tuning.model, { contextWindow });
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
  agent.record({ type: 'set-aside', what: 'media', at, note: say('media-set-aside') });
  return `Going on without ${counted(at.length, 'image or document', 'images or documents')}, still kept in the log.`;
}
