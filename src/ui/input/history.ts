import { appendFileSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Facts } from '../../app/handle.ts';
import { historyFile } from '../../config/places.ts';
import { attempt } from '../../host/files.ts';

const MAX_ENTRIES = 1000;

/** What was sent in this project, one JSON string a line. The file is read when it is first needed. */
export class History {
  readonly #path: string;
  readonly #saves: boolean;
  readonly #sent: string[] = [];
  #earlier: string[] | undefined;

  constructor(facts: Facts) {
    this.#path = historyFile(facts);
    this.#saves = facts.stores;
  }

  /** Newest first, each text once. */
  entries(): string[] {
    this.#earlier ??= this.#read();
    return [...new Set([...this.#earlier, ...this.#sent].reverse())].slice(0, MAX_ENTRIES);
  }

  add(text: string): void {
    this.#sent.push(text);
    if (!this.#saves) return;
    try {
      mkdirSync(dirname(this.#path), { recursive: true, mode: 0o700 });
      // The line break comes first, so that a line torn by a crash spoils no other.
      appendFileSync(this.#path, `\n${JSON.stringify(text)}`, { mode: 0o600 });
    } catch {
      // The text is still recalled until this run ends.
    }
  }

  /** The file is never trimmed, since that would lose what another run adds meanwhile. */
  #read(): string[] {
    const lines = attempt(() => readFileSync(this.#path, 'utf8').split('\n')) ?? [];
    return lines.slice(-MAX_ENTRIES).flatMap(parseLine);
  }
}

function parseLine(line: string): string[] {
  const text = attempt((): unknown => JSON.parse(line));
  return typeof text === 'string' ? [text] : [];
}
