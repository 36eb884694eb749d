import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import loop from '../../prompts/loop.md';
import say from '../../prompts/prune.md';
import { type Block, callsOf, isThinking, type ToolCall, type ToolResult, textOf } from '../core/blocks.ts';
import { beginsHistory, folded } from '../core/chain.ts';
import type { Chain, UserContent } from '../core/entry.ts';
import { attempt } from '../core/errors.ts';
import { exactJson } from '../core/integers.ts';
import { counted, reminderPart } from '../core/text.ts';
import { writePrivate } from '../host/private-files.ts';
import { historyOf } from '../prompt/history.ts';
import { estimateTokens } from '../prompt/tokens.ts';
import { notePruned } from '../tools/files/known.ts';
import type { Agent } from './agent.ts';
import { isNearlyFull, sizeOf } from './context-size.ts';

/** The results of this many replies stay, as far as they fit in that share of the window. */
const RECENT = { steps: 10, share: 0.25 };
/** With less to gain, a task usually ends before the prune has paid for the cache that it costs. */
const MIN_GAIN = { tokens: 40_000, share: 0.2 };
/** A smaller result costs little more than its note would. */
const MIN_RESULT_TOKENS = 150;
const NOTE_TOKENS = 40;
const CACHE = { read: 0.05, write: 1.25 };
/** They hold the user's answers, instructions, or a digest of much work. */
const KEPT_TOOLS = ['AskUserQuestion', 'ExitPlanMode', 'Skill', 'ToolSearch', 'Agent'];
/** Their thinking is not signed together with the past, and some of them insist on getting it back. */
const UNBOUND_THINKERS = /deepseek|gemini|gemma|gpt|kimi|glm|qwen|minimax|grok|stral|\bo\d/i;

interface Result {
  call: ToolCall;
  block: ToolResult;
  /** Absent until it is needed, which spares a resume the work. */
  tokens?: number;
  /** The number of the reply that asked for it. */
  step: number;
  isKept: boolean;
  /** The file that it shows. */
  path?: string;
  /** The server clears it, but the request still holds it. */
  isCleared?: boolean;
}

const resultsOf = folded(
  () => ({ step: 0, calls: [] as ToolCall[], results: [] as Result[] }),
  (past, entry) => {
    if (beginsHistory(entry)) past.results = [];
    if (entry.type === 'assistant') return { ...past, step: past.step + 1, calls: callsOf(entry.content) };
    if (entry.type === 'prune') {
      for (const result of past.results) result.isCleared ||= Object.hasOwn(entry.notes, result.call.id);
      if (entry.by === 'client') past.results = past.results.filter(({ call }) => !Object.hasOwn(entry.notes, call.id));
    }
    if (entry.type === 'user') past.results.push(...resultsIn(entry, past.calls, past.step));
    return past;
  },
);

function resultsIn({ parts, view, files = {} }: UserContent, calls: ToolCall[], step: number): Result[] {
  return parts.flatMap(({ block, section }) => {
    const call = block.type === 'tool_result' && calls.find(({ id }) => id === block.tool_use_id);
    if (!call) return [];
    const name = view?.name ?? call.name;
    const path = name === 'Read' ? Object.keys(files)[0] : undefined;
    return { call, block, step, isKept: section === 'skill' || KEPT_TOOLS.includes(name), path };
  });
}

const tokensOf = (result: Result): number => (result.tokens ??= estimateTokens(result.block));
const isBulky = (result: Result): boolean => tokensOf(result) >= MIN_RESULT_TOKENS;
const gainOf = (result: Result): number => Math.max(tokensOf(result) - NOTE_TOKENS, 0);
const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);
const showsLines = ({ path, block }: Result): boolean => path !== undefined && textOf(block.content).includes('→');
const quotesUser = ({ block }: Result): boolean =>
  Boolean(block.is_error) && textOf(block.content).startsWith(loop('refused-because', { message: '' }));

/**
 * Replaces old results by a line each. That costs the cache, so it waits until carrying them has cost as much as
 * writing the rest anew will, or until the window is nearly full.
 */
export function pruneIfDue(agent: Agent): void {
  const { chain } = agent.log;
  const { model, clears } = agent.tuning;
  const { tokens, fixed } = sizeOf(chain);
  const least = Math.min(MIN_GAIN.tokens, model.contextWindow * MIN_GAIN.share);
  if (!agent.run.setup.limits.autoPrune || tokens - fixed < least) return;
  const old = oldResults(chain, model.contextWindow, clears);
  const gain = sum(old.map(gainOf));
  const lastRecent = resultsOf(chain).step - RECENT.steps;
  const spent = CACHE.read * sum(old.map((result) => gainOf(result) * Math.max(lastRecent - result.step, 0)));
  const price = (CACHE.write - CACHE.read) * (tokens - fixed - gain);
  if (gain < least || (spent < price && !isNearlyFull(chain, model))) return;
  // What could not be saved could not be had back.
  const notes = attempt(() => Object.fromEntries(old.map((result) => [result.call.id, noteFor(result, agent)])));
  if (!notes) return;

  forgetFiles(old, agent);
  if (!clears && hasBoundThinking(chain)) agent.record({ type: 'set-aside', what: 'thinking' });
  agent.record({ type: 'prune', by: clears ? 'server' : 'client', notes, tokens: gain });
  if (clears) explainClearing(old, agent);
  agent.notify('info', `Pruned ${counted(old.length, 'old result')}, about ${gain} tokens. The log keeps them.`);
}

function oldResults(chain: Chain, contextWindow: number, byServer: boolean): Result[] {
  const { step, results } = resultsOf(chain);
  let room = contextWindow * RECENT.share;
  const isOld = (result: Result): boolean =>
    ((room -= tokensOf(result)) < 0 && result.step < step) || result.step <= step - RECENT.steps;
  const old = results.slice(0, results.findLastIndex(isOld) + 1);
  // A recent Read may have been answered by pointing to an old one.
  const pointers = results.slice(old.length).filter((result) => result.path && !showsLines(result));
  const isNeeded = (result: Result): boolean =>
    result.isKept || quotesUser(result) || pointers.some(({ path }) => path === result.path);
  if (!byServer) return old.filter((result) => isBulky(result) && !isNeeded(result));
  if (pointers.some((pointer) => pointer.step === step)) return [];
  // The server clears all results up to a point, and spares only whole tools.
  const spared = new Set(old.flatMap(({ call, isKept }) => (isKept ? call.name : [])));
  return old.filter(({ call, isCleared }) => !isCleared && !spared.has(call.name));
}

/** A file can be read again. Another call may not give the same twice, or be safe to repeat, so its text is saved. */
function noteFor(result: Result, { workspace: { outputDir }, tuning }: Agent): string {
  const { call, block } = result;
  const path = join(outputDir, `pruned-${randomUUID().slice(0, 8)}.txt`);
  const isRead = result.path !== undefined || call.name === 'Read';
  if (!isRead && isBulky(result)) {
    writePrivate(path, `${call.name} ${exactJson(call.input)}\n${textOf(block.content)}\n`);
  }
  if (tuning.clears) return say('cleared');
  return isRead ? say('read-again') : say('saved', { path });
}

/** Write must not replace a file from a memory that is gone. */
function forgetFiles(old: Result[], { log }: Agent): void {
  const pruned = new Set(old);
  const showings = resultsOf(log.chain).results.filter(showsLines);
  const latest = new Map(showings.map((result) => [result.path ?? '', result]));
  for (const [path, result] of latest) if (pruned.has(result)) notePruned(path, log);
}

/** A change to the past would have it rejected. A gateway's own name for a model may stand for Claude. */
function hasBoundThinking(chain: Chain): boolean {
  const isSigned = (block: Block, model: string): boolean =>
    // Over the chat protocol, the signature is kept beside the block's own empty one.
    block.type !== 'thinking' || Boolean(block.signature) || ('chat' in block && model.includes('claude'));
  return historyOf(chain).some(({ parts }) =>
    parts.some(({ block, origin }) => isThinking(block) && isSigned(block, origin) && !UNBOUND_THINKERS.test(origin)),
  );
}

/** The server's placeholder does not say how to get a result back. */
function explainClearing(old: Result[], agent: Agent): void {
  const texts = [
    say('clearing', { folder: agent.workspace.outputDir }),
    ...old.filter(quotesUser).map(({ block }) => say('said', { text: textOf(block.content) })),
  ];
  const parts = texts.map((text) => reminderPart({ section: 'conversation', origin: 'prompts/prune.md', text }));
  agent.record({ type: 'user', kind: 'reminder', parts });
}
