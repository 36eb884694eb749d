import say from '../../../prompts/tools/file-notes.md';
import { knownFilesOf, stateOf } from '../../core/chain.ts';
import type { Entry, Log } from '../../core/entry.ts';
import { oncePer } from '../../core/once-per.ts';
import type { ToolContext, ToolOutput } from '../../core/tool.ts';
import { displayPath, realPath, sameContent, stampOf } from '../../host/files.ts';

// What the model knows of a file. The log's results say which files it has read, and a state entry marks each
// that it has seen only in part.

export interface Reading extends ToolOutput {
  /** The lines, or a notebook's cells, that were shown to their ends. A large file's total may be unknown. */
  shown: { first: number; last: number; total: number | undefined };
}

export type Knowledge = 'current' | 'stale' | 'unread';

/** The model has seen this version of the file from its start to the line `last`. */
interface Part {
  stamp: string;
  last: number;
  /** It was shown, and the result has left the request since. */
  pruned?: true;
}

const partKey = (path: string): string => `read in part: ${realPath(path)}`;

/** By reply, the files that only its own calls have shown. The model wrote its other calls without them. */
const newlyShown = oncePer((_reply: Entry) => new Set<string>());

function shownToLastReply({ chain }: Log): Set<string> {
  const reply = chain.findLast(({ type }) => type === 'assistant');
  return reply ? newlyShown(reply) : new Set();
}

/** Gives the result of a Read that began when the file had `stamp`. */
export function noteReading(path: string, stamp: string, { shown, ...output }: Reading, log: Log): ToolOutput {
  const key = partKey(path);
  const part = stateOf<Part | null>(log.chain, key);
  if (part || knowledgeOf(path, true, log) !== 'current') shownToLastReply(log).add(realPath(path));
  const before = part?.stamp === stamp ? part.last : 0;
  const last = shown.first <= before + 1 ? Math.max(before, shown.last) : before;
  const isWhole = last === shown.total || (!part && knownFilesOf(log.chain).get(path) === stamp);
  if (part || !isWhole) log.append({ type: 'state', key, value: isWhole ? null : { stamp, last } });
  return { ...output, files: { [path]: stamp } };
}

/** The model wrote all of the file, so it knows all of it. */
export function noteWriting(path: string, log: Log): void {
  if (stateOf(log.chain, partKey(path))) log.append({ type: 'state', key: partKey(path), value: null });
}

/** The model changed a file that holds lines which it has not seen, so Write must not replace it yet. */
export function noteUnseen(path: string, log: Log): void {
  if (stateOf<Part | null>(log.chain, partKey(path))?.last === 0) return;
  log.append({ type: 'state', key: partKey(path), value: { stamp: '', last: 0 } });
}

export function notePruned(path: string, log: Log): void {
  log.append({ type: 'state', key: partKey(path), value: { stamp: '', last: 0, pruned: true } });
}

/** Whether the model has read any of the file as it is now. `strict` is for a change that keeps nothing. */
export function knowledgeOf(path: string, strict: boolean, log: Log): Knowledge {
  const known = knownFilesOf(log.chain);
  const stamp = stampOf(path);
  // An edit keeps whatever else the file holds, so it may trust that a `chmod` changed no content.
  const fits = (other = ''): boolean => other === stamp || (!strict && sameContent(other, stamp));
  // A stamp holds the inode, so a file that was read by another of its names counts.
  if (fits(known.get(path)) || [...known.values()].some(fits)) return 'current';
  return known.has(path) ? 'stale' : 'unread';
}

/** Throws unless the model has read the file as it is now: some of it, or all if it is to be replaced. */
export function requireKnown(path: string, replacesAll: boolean, { log, workspace }: ToolContext): void {
  const name = displayPath(workspace.cwd, path);
  const knowledge = knowledgeOf(path, replacesAll, log);
  if (knowledge !== 'current') throw new Error(say(knowledge, { path: name }));
  if (!replacesAll) return;
  const part = stateOf<Part | null>(log.chain, partKey(path));
  if (!part && shownToLastReply(log).has(realPath(path))) throw new Error(say('read-alongside', { path: name }));
  if (!part) return;
  if (part.pruned) throw new Error(say('read-pruned', { path: name }));
  throw new Error(say('read-in-part', { path: name, next: part.stamp === stampOf(path) ? part.last + 1 : 1 }));
}
