import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { attempt, UsageError } from '../core/errors.ts';
import { namesIn, statOf } from '../host/files.ts';
import { replacePrivate } from '../host/private-files.ts';
import { Unsynced } from '../host/unsynced.ts';
import { Contents } from './contents.ts';
import type { GitChange } from './history.ts';
import type { ReferenceChanges } from './references.ts';
import type { StagedChanges } from './staged.ts';
import { type Omission, type Version } from './version.ts';

const CHECKPOINT_FORMAT = 2;
/** Of the files that an open turn leaves for finishing a checkpoint. */
export const TURN_FORMAT = 3;
const SAMPLE_SIZE = 8;

export function requireKnownFormat(path: string, known: number, format = known): void {
  if (format <= known) return;
  throw new UsageError(`${path} is in checkpoint format ${format}, which needs a newer mini-agent.`);
}

export interface Change {
  path: string;
  before: Version;
  after: Version;
  /** Why undoing it might also undo what somebody else did. */
  conflict?: string;
  /** Unlike a tool, a command can copy, move or pack other files into it. */
  byCommand?: boolean;
  /** Moved or packed from a place that is not covered. */
  movedIn?: boolean;
  /** In a build folder that was saved. */
  isBuilt?: boolean;
}

/** Of something that has no copy. */
export interface Move {
  from: string;
  to: string;
  identity: string;
}

/** Some paths of a list that may be long. */
export interface Sample {
  paths: string[];
  count: number;
}

export function addTo(sample: Sample, path: string): void {
  if (sample.count++ < SAMPLE_SIZE) sample.paths.push(path);
}

/** What one call or one rewind did to the files. In format 1, a whole turn. */
export interface Checkpoint {
  time: number;
  changes: Change[];
  moves?: Move[];
  /** Removed or overwritten without a copy. */
  lost?: string[];
  /** The folders that became repositories. */
  repositories?: string[];
  git?: GitChange;
  references?: ReferenceChanges;
  /** The same two by root, for the other repositories in the working folders. */
  others?: Record<string, Pick<Checkpoint, 'git' | 'references'>>;
  /** By root. */
  staged?: Record<string, StagedChanges>;
  /** By root, for a repository that the look before did not know. */
  commits?: Record<string, number>;
  /** Why git's changes may be the user's: they were found only after a kill, or no command asked git for any. */
  gitDoubt?: 'killed' | 'unasked';
  isRewind?: boolean;
  /** Seen to change, with no way back. */
  missed?: Sample;
  /** Made after the turn was killed. */
  later?: Sample;
  /** Where a command's changes would not have been seen. */
  omitted?: Partial<Record<Omission, Sample>>;
  /** What the turn has saved beyond its first snapshot. */
  added?: string[];
  /** Why a snapshot failed. */
  failures?: string[];
}

/**
 * A conversation's checkpoints, and the contents that they name. Files have one history whatever branch the
 * conversation is on, so these are ordered by time and kept beside the log.
 */
export class Journal {
  readonly folder: string;
  readonly contents: Contents;
  /** To be synced before anything that they restore is changed. */
  readonly unsynced = new Unsynced();

  constructor(conversationFolder: string) {
    this.folder = join(conversationFolder, 'checkpoints');
    this.contents = new Contents(join(this.folder, 'contents'), this.unsynced);
  }

  has(time: number): boolean {
    return statOf(this.#pathFor(time)) !== undefined;
  }

  /** Unless it says nothing. */
  add({ time, ...checkpoint }: Checkpoint): void {
    if (!Object.values(checkpoint).some((part) => Object.keys(part ?? {}).length > 0)) return;
    this.save({ ...checkpoint, time: this.freeTime(time) });
  }

  /** The time names the file, so no two checkpoints share one. */
  freeTime(wanted: number): number {
    return this.has(wanted) ? this.freeTime(wanted + 1) : wanted;
  }

  save(checkpoint: Checkpoint): void {
    replacePrivate(this.#pathFor(checkpoint.time), JSON.stringify({ format: CHECKPOINT_FORMAT, ...checkpoint }));
    this.unsynced.add(this.#pathFor(checkpoint.time), 'made');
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
    requireKnownFormat(path, CHECKPOINT_FORMAT, stored?.format);
    return stored?.changes ? stored : { time, changes: [], failures: [`${path} is damaged`] };
  }

  #pathFor(time: number): string {
    return join(this.folder, `${time}.json`);
  }
}
