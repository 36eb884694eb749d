import { statSync } from 'node:fs';
import say from '../../../prompts/compact.md';
import { type Block, callsOf, type Trace, type Traced, textOf } from '../../core/blocks.ts';
import { tasksOf } from '../../core/chain.ts';
import type { Chain, Entry, UserContent } from '../../core/entry.ts';
import { attempt } from '../../core/errors.ts';
import { reminderPart, textPart } from '../../core/text.ts';
import { estimateTokens } from '../../prompt/tokens.ts';
import { isPrompt } from '../../session/log.ts';
import type { Agent } from '../agent.ts';
import { fairShare, fit, SUMMARY_TRACE, shorten } from './shorten.ts';
import { WORDING_TRACE } from './summarize.ts';

/** What each kind may take of the room that the baseline leaves: a share, and a number of tokens at most. */
const ALLOWANCES = {
  summary: [0.2, 20_000],
  words: [0.1, 20_000],
  skills: [0.15, 25_000],
  request: [0.25, 100_000],
} as const;

export function allowance(kind: keyof typeof ALLOWANCES, room: number): number {
  return Math.min(room * ALLOWANCES[kind][0], ALLOWANCES[kind][1]);
}

interface Latest {
  /** The request that is not finished, and the reminders that no reply has followed. */
  entries: UserContent[];
  /** No reply has followed its prompt, so none of it may be cut. */
  unanswered: boolean;
}

function isSpoken(entry: Entry): entry is Entry & UserContent {
  return entry.type === 'user' && (entry.kind === 'prompt' || entry.kind === 'steer');
}

export function latestOf(chain: Chain): Latest {
  const prompt = chain.findLastIndex(isPrompt);
  const replyIndex = chain.findLastIndex((entry) => entry.type === 'assistant' && entry.content.length > 0);
  const reply = chain[replyIndex];
  const answered = reply?.type === 'assistant' && reply.stopReason === 'end_turn' && !callsOf(reply.content).length;
  const openFrom = answered ? Math.max(prompt, replyIndex) : prompt;
  const entries = chain.flatMap((entry, index) => {
    if (entry.type !== 'user') return [];
    return (entry.kind === 'reminder' ? index > replyIndex : index >= openFrom && isSpoken(entry)) ? [entry] : [];
  });
  return { entries, unanswered: prompt > replyIndex };
}

/** All that the new history starts with. It is taken from the log, so it does not fade over many compactions. */
export function carriedParts(agent: Agent, summary: string, room: number): Traced[] {
  const { chain, path } = agent.log;
  const latest = latestOf(chain);
  const earlier = chain.filter((entry) => entry.type === 'user').filter((entry) => !latest.entries.includes(entry));
  const tasks = tasksOf(chain).map(
    ({ id, status, subject, description }) => `${id}. [${status}] ${subject}${description ? `: ${description}` : ''}`,
  );
  const jobs = agent.background.running().map(({ id, kind, title }) => `${id} (${kind}): ${title}`);
  const isOpen = latest.entries.some(({ kind }) => kind !== 'reminder');
  const words = earlierWords(earlier.filter(isSpoken), room, isOpen);
  const tell = (text: string, trace: Trace = WORDING_TRACE): Traced => reminderPart({ ...trace, text });
  const request = latest.entries.flatMap(({ parts }) => parts);
  return [
    tell(say('summary', { summary: shorten(summary, allowance('summary', room)) }), SUMMARY_TRACE),
    ...(path ? [tell(say('log', { path }))] : []),
    ...(words ? [tell(say('earlier-words', { words }))] : []),
    ...skillsInUse(agent, earlier, allowance('skills', room)).map(({ body, ...trace }) =>
      tell(say('skill', { body }), trace),
    ),
    ...(tasks.length > 0 ? [tell(say('tasks', { tasks: tasks.join('\n') }))] : []),
    ...(jobs.length > 0 ? [tell(say('jobs', { jobs: jobs.join('\n') }))] : []),
    ...(isOpen ? [tell(say('open-request'))] : []),
    ...(latest.unanswered ? request : fitParts(request, allowance('request', room))),
  ];
}

function earlierWords(entries: UserContent[], room: number, isOpen: boolean): string {
  const texts = entries.map(({ parts, typed = textOf(parts.map(({ block }) => block)) }) =>
    /^[/!]/.test(typed) ? say('finished', { typed }) : typed,
  );
  // With no request in progress, the last finished one takes its place.
  const last = isOpen ? [] : texts.splice(-1).map((text) => shorten(text, allowance('request', room)));
  return [...fit(texts, allowance('words', room)), ...last].map((text) => `<said>${text}</said>`).join('\n');
}

/**
 * The latest text of each skill, whether the user or the model loaded it. While its file is unchanged that is the
 * logged text, whose arguments and shell lines are filled in; a compaction must not run those again.
 */
function skillsInUse(agent: Agent, entries: (Entry & UserContent)[], tokens: number): (Trace & { body: string })[] {
  const bodies = new Map<string, string>();
  for (const { kind, parts, time } of entries) {
    for (const { section, origin, block } of kind === 'summary' ? [] : parts) {
      if (section !== 'skill' || (block.type === 'tool_result' && block.is_error)) continue;
      const body = agent.run.setup.catalog.skills().find((skill) => skill.origin === origin)?.body;
      const hasChanged = body !== undefined && Number(attempt(() => statSync(origin).ctimeMs)) > Date.parse(time);
      const logged = textIn(block).replace(/^<system-reminder>\n|\n<\/system-reminder>$/g, '');
      bodies.delete(origin);
      bodies.set(origin, hasChanged ? say('changed-skill', { path: origin, body }) : logged);
    }
  }
  const kept = fit([...bodies.values()], tokens);
  const origins = [...bodies.keys()].slice(bodies.size - kept.length);
  return origins.map((origin, index) => ({ section: 'skill', origin, body: kept[index] ?? '' }));
}

/** Large attachments give way first, so the typed words stay whole. */
function fitParts(parts: Traced[], tokens: number): Traced[] {
  const sizeOf = ({ block }: Traced): number => estimateTokens(block);
  const share = fairShare(parts.map(sizeOf), tokens);
  return parts.map((part) =>
    sizeOf(part) <= share ? part : textPart(part, shorten(textIn(part.block) || `(${part.block.type})`, share)),
  );
}

function textIn(block: Block): string {
  return textOf(block.type === 'tool_result' ? block.content : [block]);
}
