import { randomUUID } from 'node:crypto';
import { asObject, type Block, emptyUsage, isObject, type JsonObject, textOf } from '../../core/blocks.ts';
import type { Entry, EntryContent, UserContent } from '../../core/entry.ts';
import { attempt } from '../../core/errors.ts';
import { asPlainText, singleSpaced, wellFormed } from '../../core/text.ts';

/** One line of a transcript of Claude Code's. Any field may be missing or wrong. */
interface Line {
  type?: string;
  uuid?: string;
  parentUuid?: string | null;
  logicalParentUuid?: string;
  timestamp?: string;
  cwd?: string;
  isSidechain?: boolean;
  isMeta?: boolean;
  isCompactSummary?: boolean;
  isApiErrorMessage?: boolean;
  customTitle?: string;
  message?: { id?: string; model?: string; content?: unknown; stop_reason?: string };
  attachment?: { type?: string; prompt?: unknown };
  compactMetadata?: { preservedMessages?: { uuids?: string[] } };
}

export interface Transcript {
  cwd?: string;
  name?: string;
  entries: Entry[];
  damagedLines: number;
}

const TRACE = { section: 'conversation', origin: 'Claude Code' };
/** Ends the history before a summary. It matches no real prompt, so the next request takes a new baseline. */
const AFTER_SUMMARY: EntryContent = {
  type: 'baseline',
  reason: 'compact',
  layout: 'portable',
  choices: { 'system prompt': 'imported' },
  tools: [],
  system: [],
  opening: [],
  systemMessage: [],
  seen: {},
};
/** Most bytes of a transcript are copies of its requests. */
const REQUEST_COPY = /^\{"type":"api-request.*\}$/s;
/** Claude Code's own notes, and the output of its built-in commands. */
const NOT_SAID = /^\s*<(system-reminder|local-command-\w+)>.*<\/\1>\s*$/s;
const NOT_TYPED = /^(\[Request interrupted|<(bash-std|task-notification|ide_))/;

/** The main conversation's lines, and what the others say of it. */
export function readLines(texts: Iterable<string>): Omit<Transcript, 'entries'> & { lines: Line[] } {
  const transcript: Omit<Transcript, 'entries'> = { damagedLines: 0 };
  const lines: Line[] = [];
  for (const text of texts) {
    if (!text.trim() || REQUEST_COPY.test(text)) continue;
    const line = attempt((): unknown => JSON.parse(text.trim()));
    if (!isObject(line)) transcript.damagedLines++;
    else if (typeof line.customTitle === 'string') transcript.name = line.customTitle;
    else if (line.uuid && !line.isSidechain) lines.push(line);
  }
  return { ...transcript, lines, cwd: lines.find(({ cwd }) => typeof cwd === 'string')?.cwd };
}

/** `time` stands in where a line has none. */
export function readTranscript(texts: Iterable<string>, time: string): Transcript {
  const { lines, ...facts } = readLines(texts);
  const transcript: Transcript = { ...facts, entries: [] };
  const replies = repliesIn(lines);
  for (const line of currentBranch(lines)) {
    if (typeof line.timestamp === 'string' && Date.parse(line.timestamp)) time = line.timestamp;
    for (const content of line.type === 'assistant' ? replies(line) : userEntries(line)) {
      const parent = transcript.entries.at(-1)?.uuid ?? null;
      transcript.entries.push({ uuid: randomUUID(), parent, time, ...wellFormed(content) });
    }
  }
  return transcript;
}

/** From the first line to the newest message, through compactions, and without what a rewind has left. */
function currentBranch(lines: Line[]): Line[] {
  const places = new Map(lines.map(({ uuid }, index) => [uuid, index] as const).reverse());
  let branch: Line[] = [];
  for (let at = lines.findLastIndex(({ message }) => message); at >= 0; ) {
    const line = lines[at] as Line;
    branch.push(line);
    const parent = line.parentUuid ?? line.logicalParentUuid;
    // Where the parent is lost, the line before stands in.
    at = parent ? Math.min(places.get(parent) ?? at, at - 1) : -1;
  }
  branch.reverse();
  // The lines that a compaction has kept belong after its summary.
  for (const boundary of branch.filter(({ compactMetadata }) => compactMetadata)) {
    const kept = new Set([boundary.compactMetadata?.preservedMessages?.uuids].flat());
    const summary = branch.slice(branch.indexOf(boundary)).find(({ isCompactSummary }) => isCompactSummary);
    const moved = summary ? branch.filter((line) => kept.has(line.uuid) && line !== summary) : [];
    branch = branch.flatMap((line) => (line === summary ? [line, ...moved] : moved.includes(line) ? [] : line));
  }
  return branch;
}

function blocksIn(content: unknown): JsonObject[] {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : [content].flat().filter(isObject);
}

/** Text and media. Thinking is signed for another prompt, and the other kinds need tools that are not declared here. */
function portable({ type, text, source }: JsonObject): Block[] {
  if (type === 'text' && typeof text === 'string' && text.trim()) return [{ type, text: asPlainText(text) }];
  return (type === 'image' || type === 'document') && isObject(source) ? [{ type, source } as unknown as Block] : [];
}

/** A reply is a line for each block, and its results lie on side branches. Gives it whole, once, with them. */
function repliesIn(lines: Line[]): (first: Line) => EntryContent[] {
  const places = new Map(lines.map((line, index) => [line, index]));
  const results = new Map(
    lines.flatMap(({ message }) => blocksIn(message?.content)).map((block) => [block.tool_use_id, block]),
  );
  const taken = new Set<unknown>();
  const isNewCall = ({ type, id, name }: JsonObject): boolean =>
    type === 'tool_use' &&
    typeof id === 'string' &&
    typeof name === 'string' &&
    !taken.has(id) &&
    Boolean(taken.add(id));

  function linesOf(first: Line): Line[] {
    const own: Line[] = [];
    for (let at = places.get(first) ?? 0, line = lines[at]; line; line = lines[++at]) {
      if (line.type === 'assistant' && line.message?.id === first.message?.id) own.push(line);
      else if (blocksIn(line.message?.content).some(({ type }) => type !== 'tool_result') && !line.isMeta) break;
    }
    return own.filter((line) => !taken.has(line) && taken.add(line));
  }

  return (first) => {
    const { id = randomUUID(), model = 'unknown' } = first.message ?? {};
    if (taken.has(first) || first.isApiErrorMessage || model === '<synthetic>') return [];
    const blocks = linesOf(first).flatMap(({ message }) => blocksIn(message?.content));
    const calls = blocks.filter(isNewCall);
    const content = blocks.flatMap((block): Block[] =>
      calls.includes(block)
        ? [
            {
              type: 'tool_use',
              id: block.id as string,
              name: block.name as string,
              input: asObject(block.input),
            },
          ]
        : portable(block),
    );
    if (content.length === 0) return [];
    const stopReason = calls.length > 0 ? 'tool_use' : 'end_turn';
    return [
      { type: 'assistant', id, model, content, stopReason, usage: emptyUsage() },
      ...calls.flatMap((call) => (results.has(call.id) ? resultEntry(call, results.get(call.id) as JsonObject) : [])),
    ];
  };
}

function resultEntry({ id, name, input }: JsonObject, result: JsonObject): UserContent {
  const isError = result.is_error === true;
  // The API takes only text in an error.
  const content = blocksIn(result.content)
    .flatMap(portable)
    .filter(({ type }) => type === 'text' || !isError);
  const block = {
    type: 'tool_result',
    tool_use_id: id,
    content,
    ...(isError && content.length > 0 && { is_error: true }),
  } as Block;
  const title = Object.values(asObject(input)).find((value) => typeof value === 'string') ?? '';
  return {
    type: 'user',
    kind: 'result',
    parts: [{ ...TRACE, block }],
    view: { name: name as string, title: singleSpaced(title).slice(0, 200) },
  };
}

function userEntries({ type, message, attachment, isMeta, isCompactSummary }: Line): EntryContent[] {
  const isSteer = attachment?.type === 'queued_command';
  if (type !== 'user' && !isSteer) return [];
  const blocks = blocksIn(isSteer ? attachment.prompt : message?.content)
    .filter(({ text }) => typeof text !== 'string' || !NOT_SAID.test(text))
    .flatMap(portable)
    .map((block) => (block.type === 'text' ? { ...block, text: asTyped(block.text) } : block));
  if (blocks.length === 0) return [];
  const parts = blocks.map((block) => ({ ...TRACE, block }));
  if (isCompactSummary) return [{ type: 'user', kind: 'summary', parts }, AFTER_SUMMARY];
  const typed = textOf(blocks.filter((block) => block.type === 'text' && !NOT_TYPED.test(block.text)));
  if (isMeta || !typed) return [{ type: 'user', kind: 'reminder', parts }];
  return [{ type: 'user', kind: isSteer ? 'steer' : 'prompt', parts, typed }];
}

/** A slash command or a `!` line is stored as tags. */
function asTyped(text: string): string {
  const tag = (name: string): string | undefined => new RegExp(`<${name}>(.*?)</${name}>`, 's').exec(text)?.[1];
  if (text.startsWith('<bash-input>')) return `!${tag('bash-input')}`;
  return text.startsWith('<command-')
    ? `${tag('command-name') ?? ''} ${tag('command-args') ?? ''}`.trim() || text
    : text;
}
