import { readFileSync } from 'node:fs';
import { textOf } from '../core/blocks.ts';
import type { Entry } from '../core/entry.ts';
import { parseLine } from './format.ts';

/** What tells one stored conversation from another. */
export interface Outline {
  /** As typed, in every branch. */
  prompts: string[];
  /** The last reply, if it follows the last prompt. */
  reply: string;
  /** Git's, when it was last looked at. */
  branch: string | undefined;
}

const GREETING = /^(hi|hello|hey|good \w+|thanks|thank you|ok|okay|yes|no|are you there|how are you)\b[\s,.!?]*/i;
/** A command, a line of code or of a stack trace, or a line of a log. */
const NOT_PROSE = /^([\s/!$>{}[\]`\d]|at |Traceback|Caused by|npm |[\w.]*(Error|Exception|error|panic)\b.{0,12}:)/;

/** The first line of a prompt that says what it is about. */
export function topicOf(prompt: string): string | undefined {
  return prompt.split('\n', 200).find((line) => {
    const rest = line.slice(0, 200).replace(GREETING, '').replace(GREETING, '');
    // Scripts without spaces have about a word to a letter.
    const words = rest.match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]|[\p{L}\p{M}]+/gu) ?? [];
    return words.length >= 3 && !NOT_PROSE.test(line);
  });
}

/** Parses only the few lines that it needs. Inside a JSON string a quote is escaped, so no text can pass for a key. */
export function outlineOf(path: string): Outline {
  const bytes = readFileSync(path);
  const entryAt = (at: number): Entry | undefined => {
    const end = bytes.indexOf('\n', at);
    const record =
      at >= 0 && parseLine(bytes.toString('utf8', bytes.lastIndexOf('\n', at) + 1, end < 0 ? undefined : end));
    return record && record.type !== 'header' ? record : undefined;
  };
  const prompts: string[] = [];
  let lastPromptAt = 0;
  for (let at = bytes.indexOf('"typed":"'); at >= 0; at = bytes.indexOf('"typed":"', at + 1)) {
    const entry = entryAt(at);
    if (entry?.type !== 'user' || !entry.typed) continue;
    prompts.push(entry.typed);
    lastPromptAt = at;
  }
  const replyAt = bytes.lastIndexOf('"type":"assistant"');
  const reply = replyAt > lastPromptAt ? entryAt(replyAt) : undefined;
  const look = entryAt(bytes.lastIndexOf('"git branch":"'));
  const told = look && 'seen' in look ? look.seen?.environment?.['git branch'] : undefined;
  return {
    prompts,
    reply: reply?.type === 'assistant' ? textOf(reply.content) : '',
    branch: told?.replace(/^.*?: (No commits yet on )?|\.{3}.*/g, ''),
  };
}
