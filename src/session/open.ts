import { randomUUID } from 'node:crypto';
import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { stateOf } from '../core/chain.ts';
import type { Log } from '../core/entry.ts';
import { UsageError } from '../core/errors.ts';
import type { Options } from '../core/options.ts';
import { counted } from '../core/text.ts';
import { type Contents, readContents, readHeader, refuseNewer } from './format.ts';
import { awaitLock } from './lock.ts';
import { asConversation, Conversation, checkedName } from './log.ts';
import { folderOf, LogFile } from './log-file.ts';
import { findStored, latestHere, projectFolder, type Stored, storedAnywhere, type Where } from './stored.ts';

interface Opened {
  log: Conversation;
  source: 'startup' | 'resume' | 'fork';
  notices: string[];
}

type Setting = Where & {
  options: Pick<Options, 'sessionPersistence' | 'name' | 'resume' | 'continue' | 'sessionId' | 'forkSession'>;
};

export const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;
const FORK_ADVICE = 'Close it there, or resume a copy with --fork-session.';
const GAPS_KEY = 'gaps';
const ORIGINALS_KEY = 'originals';

/** The conversation that the options ask for. */
export async function openConversation(config: Setting): Promise<Opened> {
  const { options } = config;
  const name = options.name === undefined ? undefined : checkedName(options.name);
  const wanted = options.resume === undefined ? undefined : findStored(config, options.resume);
  const stored = wanted ?? (options.continue ? latestHere(config) : undefined);
  const id = options.sessionId?.toLowerCase();
  if (id !== undefined && (options.forkSession || id !== stored?.id)) checkNewId(config, id, stored);

  let opened: Opened;
  if (!stored) opened = { log: newConversation(config, id), source: 'startup', notices: [] };
  else opened = options.forkSession ? fork(config, stored, id) : await resume(config, stored);
  if (name) opened.log.rename(name);
  return opened;
}

function checkNewId(config: Setting, id: string, resumed: Stored | undefined): void {
  if (!UUID.test(id)) throw new UsageError(`--session-id takes a UUID, such as ${randomUUID()}, not "${id}".`);
  if (resumed && !config.options.forkSession)
    throw new UsageError('--session-id names a new conversation. With --continue or --resume, add --fork-session.');
  if (storedAnywhere(config, id).length > 0)
    throw new UsageError(`The conversation ${id} exists already. Go on with it by --resume ${id}, or give another id.`);
}

function newFile(setting: Setting, id: string): LogFile | undefined {
  if (setting.options.sessionPersistence === false) return undefined;
  return new LogFile(join(projectFolder(setting), `${id}.jsonl`));
}

export function newConversation(setting: Setting, id: string = randomUUID()): Conversation {
  return new Conversation({ id, file: newFile(setting, id), fresh: { cwd: setting.cwd } });
}

export async function resume(setting: Setting, { id, path, name }: Stored, ifInUse = FORK_ADVICE): Promise<Opened> {
  refuseNewer(readHeader(path), path);
  const lock = setting.options.sessionPersistence === false ? undefined : await awaitLock(folderOf(path), ifInUse);
  try {
    const contents = readContents(path);
    const file = lock && new LogFile(path, { lock, endsMidLine: contents.endsMidLine });
    const log = new Conversation({ id, file, name, entries: contents.entries });
    return { log, source: 'resume', notices: reviewStored(setting, log, contents) };
  } catch (error) {
    lock?.release();
    throw error;
  }
}

export function fork(setting: Setting, original: Pick<Stored, 'id' | 'path'>, id: string = randomUUID()): Opened {
  const contents = readContents(original.path);
  const log = new Conversation({
    id,
    file: newFile(setting, id),
    // With the other branches, which undoing a rewind goes back to.
    entries: contents.entries,
    fresh: { cwd: setting.cwd, forkedFrom: original.id },
    onStored(path) {
      // Rewind's records, with those of a turn that is still open or was killed.
      for (const name of ['turn', 'checkpoints']) {
        const [from, to] = [join(folderOf(original.path), name), join(folderOf(path), name)];
        if (existsSync(from)) cpSync(from, to, { recursive: true, preserveTimestamps: true });
      }
    },
  });
  log.append({ type: 'state', key: ORIGINALS_KEY, value: [...originalsOf(log), original.id] });
  return { log, source: 'fork', notices: reviewStored(setting, log, contents) };
}

/** The ids of the conversations that this is a copy of. A rewind leaves them. */
export function originalsOf(log: Log): string[] {
  return stateOf<string[]>(asConversation(log).entries, ORIGINALS_KEY)?.filter((id) => UUID.test(id)) ?? [];
}

/** Says what is unusual about a stored conversation, and makes one with a gap fit to send. */
function reviewStored({ cwd }: Where, log: Conversation, { header, torn }: Contents): string[] {
  const notices: string[] = [];
  if (header?.cwd && header.cwd !== cwd)
    notices.push(`This conversation began in ${header.cwd}. It goes on here, and its tools now work in ${cwd}.`);
  if (torn) notices.push('The last record of this conversation was cut off as it was written, and is left out.');
  const known = stateOf<string[]>(log.chain, GAPS_KEY) ?? [];
  const gaps = log.missing.filter((uuid) => !known.includes(uuid));
  if (gaps.length > 0) {
    notices.push(
      `This conversation's log has ${counted(gaps.length, 'gap')} where records were removed or damaged. It goes on with all that is left.`,
    );
    // Thinking is signed together with everything before it, so the API would reject it after a gap.
    log.append({ type: 'set-aside', what: 'thinking' });
    log.append({ type: 'state', key: GAPS_KEY, value: log.missing });
  }
  return notices;
}

/** A subagent's own log, stored in its parent's folder. */
export function openSubagentLog(parent: Log, id: string): Log {
  const path = parent.path && join(folderOf(parent.path), 'agents', `${encodeURIComponent(id)}.jsonl`);
  return new Conversation({ id: parent.id, file: path ? new LogFile(path) : undefined, fresh: {} });
}
