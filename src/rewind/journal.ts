import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { UsageError } from '../core/errors.ts';
import { attempt, namesIn } from '../host/files.ts';
import { shortHash } from '../host/hash.ts';
import { type Omission, statOf, type Version } from './version.ts';

/** Of checkpoints, and of the files that an open turn leaves for finishing one. */
export const CHECKPOINT_FORMAT = 1;

export function requireKnownFormat(path: string, format = CHECKPOINT_FORMAT): void {
  if (format === CHECKPOINT_FORMAT) return;
  throw new UsageError(`${path} is in checkpoint format ${format}, which needs a newer mini-agent.`);
}

export interface Change {
  path: string;
  before: Version;
  after: Version;
  /** Why undoing it might also undo what somebody else did. */
  conflict?: string;
}

/** Some paths of a list that may be long. */
export interface Sample {
  paths: string[];
  count: number;
}

/** What one turn, or one rewind, did to the files. */
export interface Checkpoint {
  time: number;
  changes: Change[];
  /** Seen to change, with no way back. */
  missed?: Sample;
  /** Where a command's changes would not have been seen. */
  omitted?: Partial<Record<Omission, Sample>>;
  /** Why a snapshot failed. */
  failures?: string[];
}

/**
 * A conversation's checkpoints, and the contents that they name. Files have one history whatever branch the
 * conversation is on, so these are ordered by time and kept beside the log.
 */
export class Journal {
  readonly folder: string;

  constructor(conversationFolder: string) {
    this.folder = join(conversationFolder, 'checkpoints');
  }

  readonly keep = (hash: string, bytes: Buffer): void => {
    const path = join(this.folder, 'contents', hash);
    if (statOf(path)?.size === bytes.length) return;
    mkdirSync(join(this.folder, 'contents'), { recursive: true, mode: 0o700 });
    writeFileSync(path, bytes, { mode: 0o600 });
  };

  content(hash: string): Buffer {
    const path = join(this.folder, 'contents', hash);
    const bytes = statOf(path) && readFileSync(path);
    if (!bytes || shortHash(bytes) !== hash) throw new Error('its saved copy is missing or damaged');
    return bytes;
  }

  has(time: number): boolean {
    return statOf(this.#pathFor(time)) !== undefined;
  }

  save(checkpoint: Checkpoint): void {
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    writeFileSync(join(this.folder, 'draft'), JSON.stringify({ format: CHECKPOINT_FORMAT, ...checkpoint }), {
      mode: 0o600,
    });
    renameSync(join(this.folder, 'draft'), this.#pathFor(checkpoint.time));
  }

  /** Oldest first. */
  since(start: number): Checkpoint[] {
    const times = namesIn(this.folder).map((name) => Number.parseInt(name, 10));
    return times
      .filter((time) => time >= start)
      .sort((a, b) => a - b)
      .map((time) => this.#read(time));
  }

  #read(time: number): Checkpoint {
    const path = this.#pathFor(time);
    const stored = attempt(() => JSON.parse(readFileSync(path, 'utf8')) as Checkpoint & { format: number });
    requireKnownFormat(path, stored?.format);
    return stored?.changes ? stored : { time, changes: [], failures: [`${path} is damaged`] };
  }

  #pathFor(time: number): string {
    return join(this.folder, `${time}.json`);
  }
}
