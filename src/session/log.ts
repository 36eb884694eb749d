import { randomUUID } from 'node:crypto';
import type { Chain, Entry, EntryContent, Log, UserContent } from '../core/entry.ts';
import { UsageError } from '../core/errors.ts';
import { oneLine, singleSpaced } from '../core/text.ts';
import { VERSION } from '../core/version.ts';
import { writePrivate } from '../host/private-files.ts';
import { branchTo, FORMAT, type Header, toLine } from './format.ts';
import { type LogFile, nameFileOf } from './log-file.ts';

const MAX_NAME_LENGTH = 200;

export function isPrompt(entry: Entry): entry is Entry & UserContent {
  return entry.type === 'user' && entry.kind === 'prompt';
}

export function checkedName(given: string): string {
  const name = singleSpaced(given);
  if (!name || name.length > MAX_NAME_LENGTH) throw new UsageError(`A name has 1 to ${MAX_NAME_LENGTH} characters.`);
  return name;
}

export function saveName(logPath: string, name: string): void {
  writePrivate(nameFileOf(logPath), `${name}\n`);
}

/** Settings and a baseline alone make no conversation. */
function isWorthStoring(entry: Entry): boolean {
  return entry.type === 'assistant' || (entry.type === 'user' && entry.typed !== undefined);
}

interface Start {
  id: string;
  /** Absent for a log that lives in memory. */
  file?: LogFile;
  entries?: Chain;
  name?: string;
  /** For a log that is not on disk yet: what its header will say. */
  fresh?: Pick<Header, 'cwd' | 'forkedFrom'>;
  /** Called with the path once such a log is on disk. */
  onStored?(path: string): void;
}

export class Conversation implements Log {
  readonly id: string;
  readonly path: string | undefined;
  chain: Entry[];
  name: string | undefined;
  /** The ids of the parents on the opened branch that the log has lost. */
  readonly missing: string[];
  /** Of every branch, in the order written. It only grows. */
  readonly entries: Entry[];
  readonly #file: LogFile | undefined;
  readonly #onStored: Start['onStored'];
  #fresh: Start['fresh'];

  constructor({ id, file, entries = [], name, fresh, onStored }: Start) {
    this.id = id;
    this.path = file?.path;
    this.name = name;
    this.#file = file;
    this.#fresh = fresh;
    this.#onStored = onStored;
    this.entries = [...entries];
    ({ chain: this.chain, missing: this.missing } = branchTo(entries));
  }

  append(content: EntryContent): Entry {
    const entry = this.#write(content, this.chain.at(-1)?.uuid ?? null);
    this.chain.push(entry);
    return entry;
  }

  /** Goes on from any earlier entry. What followed it stays in the log, on a branch of its own. */
  branch(parent: string | null, content: EntryContent): void {
    const chain = parent === null ? [] : branchTo(this.entries, parent).chain;
    this.chain = [...chain, this.#write(content, parent)];
  }

  /** The name is kept beside the log, where a list finds it at once and a rewind leaves it alone. */
  rename(name: string): void {
    if (this.path && !this.#fresh) saveName(this.path, name);
    this.name = name;
  }

  /** Puts a new log on disk, with the entries that have waited in memory. */
  store(entries: Chain = this.entries): void {
    if (!this.#file || !this.#fresh) return;
    const header: Header = {
      type: 'header',
      format: FORMAT,
      id: this.id,
      time: new Date().toISOString(),
      version: VERSION,
      ...this.#fresh,
      title: oneLine(entries.find(isPrompt)?.typed ?? ''),
    };
    this.#file.write([header, ...entries].map(toLine).join(''));
    this.#fresh = undefined;
    if (this.name) this.rename(this.name);
    this.#onStored?.(this.#file.path);
  }

  close(): void {
    this.#file?.close();
  }

  #write(content: EntryContent, parent: string | null): Entry {
    const entry: Entry = { uuid: randomUUID(), parent, time: new Date().toISOString(), ...content };
    if (!this.#fresh) this.#file?.write(toLine(entry));
    else if (isWorthStoring(entry)) this.store([...this.entries, entry]);
    this.entries.push(entry);
    return entry;
  }
}

export function asConversation(log: Log): Conversation {
  if (log instanceof Conversation) return log;
  throw new Error('This log cannot be named or rewound.');
}

/** A copy in memory, to try a step on without storing it. */
export function scratchCopy(log: Log): Log {
  return new Conversation({ id: log.id, entries: log.chain });
}
