import { closeSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { linesIn } from '../core/text.ts';
import { TURN_FORMAT } from './journal.ts';
import { PackedFile } from './packed-file.ts';
import type { Root, Snapshot } from './scan.ts';
import type { PathState } from './version.ts';

// A head, then lines of entries: as one text, a large index would take more memory than its snapshot.

export interface Index {
  format: number;
  pack: string;
  roots: Root[];
  snapshot: Snapshot;
}

type Entry = [path: string, seen: PathState | string];

interface Head extends Pick<Index, 'format' | 'pack'> {
  /** Plain paths in format 1. */
  roots: (Root | string)[];
  count?: number;
  /** Formats 1 and 2 have all entries here. */
  paths?: Entry[];
}

const ENTRIES_PER_LINE = 200;

export function readIndex(path: string): Index {
  const lines = linesIn(readFileSync(path));
  const { format, pack, roots, paths = [], count = paths.length } = JSON.parse(String(lines.next().value)) as Head;
  const snapshot: Snapshot = new Map();
  const take = ([name, seen]: Entry): unknown =>
    snapshot.set(name, typeof seen === 'string' ? new PackedFile(seen) : seen);
  paths.forEach(take);
  for (const line of lines) (JSON.parse(line) as Entry[]).forEach(take);
  // A file that it lacks would seem new, and a rewind would remove it.
  if (snapshot.size !== count) throw new Error(`${path} is cut short.`);
  return { format, pack, snapshot, roots: roots.map((root) => (typeof root === 'string' ? { path: root } : root)) };
}

export function writeIndex(path: string, { pack, roots, snapshot }: Omit<Index, 'format'>): void {
  const file = openSync(path, 'wx', 0o600);
  try {
    const head: Head = { format: TURN_FORMAT, pack, roots, count: snapshot.size };
    const entries: Entry[] = [];
    const writeLine = (value: unknown): void => writeFileSync(file, `${JSON.stringify(value)}\n`);
    writeLine(head);
    for (const [name, seen] of snapshot)
      if (entries.push([name, seen instanceof PackedFile ? seen.text : seen]) === ENTRIES_PER_LINE)
        writeLine(entries.splice(0));
    writeLine(entries);
  } finally {
    closeSync(file);
  }
}
