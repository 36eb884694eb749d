import { readFileSync } from 'node:fs';
import type { Facts } from '../../app/handle.ts';
import { historyFile } from '../../config/places.ts';
import { attempt } from '../../core/errors.ts';
import { appendPrivate } from '../../host/private-files.ts';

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
    // The line break comes first, so that a line torn by a crash spoils no other. Unsaved text lasts for this run.
    if (this.#saves) attempt(() => appendPrivate(this.#path, `\n${JSON.stringify(text)}`));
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
