import { cpSync, existsSync, readFileSync, statSync } from 'node:fs';
import { basename, isAbsolute, join } from 'node:path';
import { type Places, shortPath } from '../../config/places.ts';
import type { Entry } from '../../core/entry.ts';
import { attempt } from '../../core/errors.ts';
import { MB } from '../../core/size.ts';
import { counted, linesIn, oneLine } from '../../core/text.ts';
import { VERSION } from '../../core/version.ts';
import { entriesOf, readText, realPath } from '../../host/files.ts';
import { appendPrivate, makePrivateFolder, replacePrivate } from '../../host/private-files.ts';
import { FORMAT, type Header, readContents, toLine } from '../../session/format.ts';
import { takeLock } from '../../session/lock.ts';
import { isPrompt } from '../../session/log.ts';
import { folderOf, nameFileOf } from '../../session/log-file.ts';
import { UUID } from '../../session/open.ts';
import { outputFolder, projectFolder, type Stored, storedAnywhere } from '../../session/stored.ts';
import type { Step } from './plan.ts';
import { readTranscript } from './transcript.ts';

/** The last entry of an imported log. Once another follows it, the conversation has gone on here. */
const IMPORTED_KEY = 'imported';
const MAX_MEGABYTES = 1024;
/** A transcript with no reply is small, so only small ones are read before the user agrees. */
const SMALL_BYTES = 32 * 1024;

export function transcriptsIn(folder: string): string[] {
  return entriesOf(folder).flatMap(({ name }) =>
    name.endsWith('.jsonl') && UUID.test(name.slice(0, -6)) ? join(folder, name) : [],
  );
}

export function linesOf(path: string): Iterable<string> {
  if (statSync(path).size > MAX_MEGABYTES * MB) throw new Error(`it is over ${MAX_MEGABYTES} MB`);
  return linesIn(readFileSync(path));
}

/** The ids of all that were ever brought, one a line. */
const recordOf = ({ stateDir }: Places): string => join(stateDir, 'imported');

/** Those that are new, and those that have grown in Claude Code and not here. */
export function conversationSteps(places: Places, folders: string[], note: (text: string) => void): Step[] {
  const stored = new Map(storedAnywhere(places).map((one) => [one.id, one]));
  const files = folders.flatMap(transcriptsIn).flatMap((path) => {
    const stats = attempt(() => statSync(path));
    return stats?.isFile() ? { path, id: basename(path, '.jsonl'), size: stats.size, modifiedMs: stats.mtimeMs } : [];
  });
  const newest = new Map(files.sort((a, b) => a.modifiedMs - b.modifiedMs).map((file) => [file.id, file]));
  const brought = new Set(attempt(() => readText(recordOf(places)).split('\n')));
  const deleted = [...brought].filter((id) => !stored.has(id) && newest.delete(id));
  if (deleted.length > 0)
    note(
      `Left out, since you deleted it here: ${counted(deleted.length, 'conversation')}. To undo that, remove ${shortPath(places, recordOf(places))}.`,
    );
  return [...newest.values()].flatMap(({ path, id, size, modifiedMs }) => {
    const known = stored.get(id);
    if (known && known.modifiedMs >= Math.floor(modifiedMs) - 1) return [];
    if (size < SMALL_BYTES && attempt(() => readFileSync(path).includes('"assistant"')) === false) return [];
    if (known && hasGoneOn(known)) {
      note(`${id} has gone on here, so what Claude Code added to it stays there.`);
      return [];
    }
    return { kind: 'conversation', origin: path, run: () => importConversation(places, path, known) };
  });
}

function hasGoneOn({ path }: Stored): boolean {
  const last = attempt(() => readContents(path).entries.at(-1));
  return last?.type !== 'state' || last.key !== IMPORTED_KEY;
}

function importConversation(places: Places, source: string, known: Stored | undefined): string | undefined {
  const id = basename(source, '.jsonl');
  const { mtime } = statSync(source);
  const { cwd: given, name, entries, damagedLines } = readTranscript(linesOf(source), mtime.toISOString());
  const [first, last] = [entries[0], entries.at(-1)];
  if (!first || !last || !entries.some(({ type }) => type === 'assistant')) throw new Error('it holds no reply');
  if (!given || !isAbsolute(given)) throw new Error('it names no folder');
  const cwd = realPath(given);
  const title = titleOf(entries);
  const header: Header = { type: 'header', format: FORMAT, id, cwd, time: first.time, version: VERSION, title };
  const mark = { uuid: id, parent: last.uuid, time: last.time, type: 'state', key: IMPORTED_KEY, value: source };
  const text = withOwnOutput([header, ...entries, mark].map(toLine).join(''), source, outputFolder(places, id));
  const path = known?.path ?? join(projectFolder({ ...places, cwd }), `${id}.jsonl`);
  save(path, text, mtime, known);
  appendPrivate(recordOf(places), `${id}\n`);
  if (name?.trim() && !known?.name) replacePrivate(nameFileOf(path), `${oneLine(name)}\n`);
  return damagedLines > 0 ? `${damagedLines} of its lines could not be read, and the rest was brought` : undefined;
}

/** Claude Code also stores commands that the model never answers, such as `/model`. */
function titleOf(entries: Entry[]): string {
  const said = entries.filter((entry) => isPrompt(entry) || entry.type === 'assistant');
  const unanswered = new Set(said.filter((_, index) => said[index + 1]?.type !== 'assistant'));
  const first = said.filter(isPrompt).find((prompt) => !unanswered.has(prompt) || !/^[/!]/.test(prompt.typed ?? ''));
  return oneLine(first?.typed ?? '');
}

/** Long results point to files, which Claude Code deletes in time. Copies those, and points `text` at the copies. */
function withOwnOutput(text: string, source: string, ours: string): string {
  const theirs = join(folderOf(source), 'tool-results');
  if (!existsSync(theirs)) return text;
  makePrivateFolder(ours);
  cpSync(theirs, ours, { recursive: true });
  return text.replaceAll(JSON.stringify(theirs).slice(1, -1), () => JSON.stringify(ours).slice(1, -1));
}

function save(path: string, text: string, modified: Date, known: Stored | undefined): void {
  const lock = known && takeLock(folderOf(path));
  try {
    if (known ? hasGoneOn(known) : existsSync(path)) throw new Error('it has gone on here');
    replacePrivate(path, text, modified);
  } finally {
    lock?.release();
  }
}
