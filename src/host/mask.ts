import { basename, join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import type { Confined } from '../core/sandbox.ts';
import { readIfOrdinary, stampOf } from './files.ts';
import { MASK, MAX_MASKED_BYTES, type Replacement, replacementsIn } from './secret-values.ts';

// Output is handled as one character a byte, so that all but the secrets passes unchanged.

interface Scope {
  /** The secret files that are there now. */
  files: string[];
  /** Those that may appear while the command runs. */
  later?(): string[];
  /** For a file that has gone, or that a diff names. */
  isMasked(this: void, path: string): boolean;
  /** Where a diff's names start. */
  root: string;
}

const MAX_FILES = 50;
/** A server may print what the user has saved since its start. */
const REREAD_MS = 250;
const DIFF_START = 'diff --';
/** After a hunk's line numbers, git repeats an earlier line of the file. */
const HUNK_MARKS = /^(@@+ .*? @@+ ?|[ +-])/;

const asBytes = (text: string): string => Buffer.from(text).toString('latin1');

function replacerFor(masks: ReadonlyMap<string, string>): (text: string) => string {
  if (masks.size === 0) return (text) => text;
  const secrets = [...masks.keys()].sort((one, other) => other.length - one.length);
  const pattern = new RegExp(secrets.map((secret) => secret.replace(/[^\w]/g, '\\$&')).join('|'), 'g');
  return (text) => text.replace(pattern, (found) => masks.get(found) ?? MASK);
}

/** Masks what a diff shows of a secret file, since a stash or a commit has values that no file has now. */
class DiffMask {
  /** The secret file whose diff is passing. */
  #file: string | undefined;
  #isInHunks = false;

  constructor(readonly scope: Scope) {}

  /** Whether a line that starts so must be seen whole. */
  awaits(start: string): boolean {
    return this.#file !== undefined || DIFF_START.startsWith(start.slice(0, DIFF_START.length));
  }

  apply(text: string): string {
    if (!this.#file && !text.includes(DIFF_START)) return text;
    const parts: { file?: string; lines: string[] }[] = [];
    for (const line of text.match(/[^\n]+\n?|\n/g) ?? []) {
      const file = this.#fileOf(stripVTControlCharacters(line));
      const last = parts.at(-1);
      if (last && last.file === file) last.lines.push(line);
      else parts.push({ file, lines: [line] });
    }
    return parts.map(({ file, lines }) => (file ? maskHunks(lines, file) : lines.join(''))).join('');
  }

  /** The secret file that the next line is from, if any. */
  #fileOf(line: string): string | undefined {
    const { root, isMasked } = this.scope;
    if (line.startsWith(DIFF_START)) {
      const names = line.trimEnd().split(' ').slice(2);
      this.#file = names.map((name) => join(root, name.replace(/^"?(\w\/)?|"$/g, ''))).find(isMasked);
      this.#isInHunks = false;
    } else if (line.startsWith('@@')) this.#isInHunks = true;
    else if (this.#isInHunks && !/^[ +\\\n-]/.test(line)) this.#file = undefined;
    return this.#isInHunks ? this.#file : undefined;
  }
}

function maskHunks(lines: string[], file: string): string {
  const content = lines.map((line) => stripVTControlCharacters(line).replace(HUNK_MARKS, '').trimEnd()).join('\n');
  return replacerFor(new Map(replacementsIn(content, file)))(lines.join(''));
}

/** The secrets that a run has seen. They stay masked when their file is stashed, moved or changed. */
export class Secrets {
  readonly #byFile = new Map<string, Map<string, string>>();

  /** For one command's output. */
  mask(scope: Scope): Confined['mask'] {
    const masks = new Map([...this.#byFile].flatMap(([path, file]) => (scope.isMasked(path) ? [...file] : [])));
    const [diffs, stamps] = [new DiffMask(scope), new Map<string, string>()];
    let replace = replacerFor(masks);
    let [held, readAt] = ['', 0];
    const read = (paths: string[]): void => {
      const count = masks.size;
      // A project may have many keys for its tests.
      const ranked = new Set([...paths.filter((path) => basename(path).includes('env')), ...paths]);
      for (const path of [...ranked].slice(0, MAX_FILES).filter((one) => stamps.get(one) !== stampOf(one))) {
        stamps.set(path, stampOf(path));
        for (const [secret, shown] of this.#learn(path)) masks.set(secret, shown);
      }
      readAt = Date.now();
      if (masks.size > count) replace = replacerFor(masks);
    };
    read(scope.files);
    return (chunk) => {
      if (Date.now() - readAt > REREAD_MS) read([...scope.files, ...(scope.later?.() ?? [])]);
      const text = held + (chunk?.toString('latin1') ?? '');
      // No secret spans lines, so only an unfinished line can hold the start of one.
      const rest = text.slice(text.lastIndexOf('\n') + 1);
      held = chunk && rest.length < MAX_MASKED_BYTES && (masks.size > 0 || diffs.awaits(rest)) ? rest : '';
      return Buffer.from(replace(diffs.apply(text.slice(0, text.length - held.length))), 'latin1');
    };
  }

  #learn(path: string): Replacement[] {
    const found = replacementsIn(readIfOrdinary(path, MAX_MASKED_BYTES) ?? '', path).map(
      ([secret, shown]): Replacement => [asBytes(secret), asBytes(shown)],
    );
    // A line such as `PORT=3000` is masked only for standing in that file.
    const lasting = found.filter(([, shown]) => shown === MASK || shown === `:${MASK}@`);
    this.#byFile.set(path, new Map([...(this.#byFile.get(path) ?? []), ...lasting]));
    return found;
  }
}
