import { appendFileSync, readFileSync, utimes } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '../core/errors.ts';
import { statOf } from '../host/files.ts';
import { writePrivate } from '../host/private-files.ts';
import type { Period } from './authorship.ts';
import type { Update } from './compare.ts';
import type { GitMark } from './history.ts';
import { requireKnownFormat, TURN_FORMAT } from './journal.ts';
import type { NameChange } from './name-changes.ts';
import type { Mention } from './reach.ts';
import type { PathState } from './version.ts';

export interface Call extends Period {
  mentions: Mention[];
}

interface Note {
  format?: number;
  time?: number;
  /** Since the note before. Absent where the index has just been written. */
  scanned?: Update[];
  named?: [string, PathState][];
  calls?: Call[];
  git?: GitMark;
  names?: [string, NameChange][];
  /** As in `Interval`, from here on. */
  doubt?: string;
  /** Format 1's `named`. */
  written?: [string, PathState];
}

/** What the notes of a killed turn come to. */
export interface Remains {
  /** Of a turn in format 1, which took one look for all its calls. */
  wholeTurnFrom?: number;
  lastLook?: number;
  lastAlive: number;
  /** Since the last look. */
  nameChanges: Map<string, NameChange>;
  /** Since the index was written. */
  scanned: Update[];
  named: [string, PathState][];
  calls: Call[];
  git?: GitMark;
  doubt?: string;
}

const HEARTBEAT_MS = 50;
/** Format 1 had a slower beat. */
const FORMAT_1_SILENCE_MS = 400;

/** An open turn's notes, a line each. With the index and the pack, they let another process take its last look. */
export class Notes {
  readonly path: string;
  #heartbeat: NodeJS.Timeout | undefined;

  constructor(readonly folder: string) {
    this.path = join(folder, 'notes');
  }

  start(): void {
    writePrivate(this.path, JSON.stringify({ format: TURN_FORMAT }));
  }

  add(note: Note): void {
    appendFileSync(this.path, `\n${JSON.stringify(note)}`);
  }

  /** After a kill, the file's time tells a call's changes from later ones. */
  startHeartbeat(sight: () => Note['names']): void {
    this.#heartbeat ??= setInterval(() => {
      const names = sight();
      if (names?.length) attempt(() => this.add({ names }));
      else utimes(this.path, new Date(), new Date(), () => {});
    }, HEARTBEAT_MS).unref();
  }

  stopHeartbeat(): void {
    clearInterval(this.#heartbeat);
    this.#heartbeat = undefined;
  }

  read(): Remains | undefined {
    const lastBeat = statOf(this.path)?.mtimeMs;
    if (lastBeat === undefined) return undefined;
    const lines = readFileSync(this.path, 'utf8').split('\n');
    const notes = lines.map((line) => attempt(() => JSON.parse(line) as Note) ?? {});
    const { format, time: start = 0 } = notes[0] ?? {};
    requireKnownFormat(this.folder, TURN_FORMAT, format);
    const lastIndex = notes.findLastIndex(({ named, scanned }) => named && !scanned);
    const lastLook = notes.findLastIndex(({ time }) => time);
    return {
      wholeTurnFrom: format === 1 ? start : undefined,
      lastLook: notes[lastLook]?.time,
      nameChanges: new Map(notes.slice(lastLook + 1).flatMap(({ names }) => names ?? [])),
      lastAlive: lastBeat + (format === 1 ? FORMAT_1_SILENCE_MS : HEARTBEAT_MS),
      scanned: notes.slice(lastIndex + 1).flatMap(({ scanned }) => scanned ?? []),
      named: notes.flatMap(({ named, written }) => named ?? (written ? [written] : [])),
      calls: notes.findLast(({ calls }) => calls)?.calls ?? [],
      git: notes.findLast(({ git }) => git)?.git,
      doubt: notes.at(-1)?.doubt,
    };
  }
}
