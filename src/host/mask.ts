import { basename } from 'node:path';
import type { Mask } from '../core/tool.ts';
import { readIfOrdinary, stampOf, statOf } from './files.ts';
import { MASK, MAX_MASKED_BYTES, type Replacement, replacementsIn } from './secret-values.ts';

// Output is handled as one character a byte, so that all but the secrets passes unchanged.

interface Scope {
  /** Whether the model may see this secret file's values. */
  isOpen(path: string): boolean;
  /** The secret files that the call is expected to print. Their ordinary settings are masked too. */
  isPrinted?(this: void, path: string): boolean;
  /** The secret files that may appear while it runs. */
  later?(): string[];
}

/** A secret file, or a copy of the one at `origin`. */
interface Source {
  origin: string;
  stamp?: string;
  size?: number;
  text?: string;
}

const MAX_FILES = 50;
/** A server may print what the user has saved since its start. */
const REREAD_MS = 250;
/** What a line number or a diff puts before a file's line. */
const MARKS = /[\d\s:+-]{0,12}$/;

/** Where a tool has cut a line. */
const CUT = '…';
const MIN_PART_LENGTH = 6;

const asBytes = (text: string): string => Buffer.from(text).toString('latin1');
const asText = (bytes: string): string => Buffer.from(bytes, 'latin1').toString();

/** A project may have many keys for its tests, which must not crowd out its `.env`. */
export function envFirst<Item>(items: Item[], pathOf: (item: Item) => string): Item[] {
  return [...new Set([...items.filter((item) => basename(pathOf(item)).includes('env')), ...items])];
}

/** Finds and replaces a fixed set of secrets. */
class Matcher {
  readonly #secrets: string[];
  readonly #pattern: RegExp;

  /** `file` is given for an ordinary setting, which is masked only as a line of the file of that name. */
  constructor(readonly masks: ReadonlyMap<string, { shown: string; file?: string }>) {
    this.#secrets = [...masks.keys()].sort((one, other) => other.length - one.length);
    this.#pattern = new RegExp(this.#secrets.map((secret) => secret.replace(/\W/g, '\\$&')).join('|'), 'g');
  }

  replace(text: string): string {
    if (this.masks.size === 0) return text;
    return text.replace(this.#pattern, (found, at: number) => {
      const { shown = '', file } = this.masks.get(found) ?? {};
      if (!file) return shown;
      const before = text.slice(text.lastIndexOf('\n', at) + 1, at).replace(MARKS, '');
      // The setting may hold a secret, as an address holds a password.
      return !before || before.endsWith(file) ? shown : found[0] + this.replace(found.slice(1));
    });
  }

  /** For what a cut has left of a secret. */
  replaceAtCuts(text: string): string {
    const parts = text.split(CUT);
    const values =
      parts.length > 1 ? this.#secrets.filter((one) => this.masks.get(one)?.shown === MASK).map(asText) : [];
    const without = (part: string, index: number, value: string): string => {
      const start = value.slice(0, value.lastIndexOf(part.slice(-MIN_PART_LENGTH)) + MIN_PART_LENGTH);
      if (index < parts.length - 1 && start.length >= MIN_PART_LENGTH && part.endsWith(start))
        return part.slice(0, -start.length) + MASK;
      const end = value.slice(value.indexOf(part.slice(0, MIN_PART_LENGTH)));
      return index > 0 && end.length >= MIN_PART_LENGTH && part.startsWith(end) ? MASK + part.slice(end.length) : part;
    };
    return parts.map((part, index) => values.reduce((rest, value) => without(rest, index, value), part)).join(CUT);
  }

  /** Where the end of the text starts that more output could make a secret of. */
  undecidedFrom(text: string): number {
    // No secret spans lines.
    const line = text.lastIndexOf('\n') + 1;
    const begins = (end: string): boolean => this.#secrets.some((one) => one !== end && one.startsWith(end));
    let at = Math.max(line, text.length - (this.#secrets[0]?.length ?? 0));
    while (at < text.length && !begins(text.slice(at))) at++;
    // A whole secret may end with the start of another.
    for (const { 0: found, index } of at < text.length ? text.slice(line).matchAll(this.#pattern) : [])
      if (line + index < at) at = Math.max(at, line + index + found.length);
    return at;
  }
}

/** The secrets that a run has seen. They stay masked when their file is stashed, moved or changed. */
export class Secrets {
  /** The ids of git's objects that have been learnt. */
  readonly objects = new Set<string>();
  readonly #byFile = new Map<string, Map<string, Replacement>>();
  #sources = new Map<string, Source>();
  /** As they were before they changed or went, until the next look for where their texts are now. */
  readonly #lost: Source[] = [];
  #version = 0;

  /** Reads these secret files, and the known ones that have changed. `copies` gives an origin for each path. */
  add(paths: string[], copies: Record<string, string> = {}): void {
    const added = [...Object.keys(copies), ...paths].map((path) => [path, { origin: copies[path] ?? path }] as const);
    this.#sources = new Map<string, Source>([...added, ...this.#sources]);
    for (const [path, source] of envFirst([...this.#sources], ([, { origin }]) => origin).slice(0, MAX_FILES)) {
      const stamp = stampOf(path);
      if (stamp === source.stamp) continue;
      const text = readIfOrdinary(path, MAX_MASKED_BYTES);
      if (source.text && source.text !== text) this.#lost.push(source);
      if (text === undefined) this.#sources.delete(path);
      else this.#sources.set(path, { origin: source.origin, stamp, size: statOf(path)?.size, text });
      if (text) this.learn(source.origin, text);
    }
  }

  /** Takes a text that the secret file at `path` has, or once had. */
  learn(path: string, text: string): void {
    const found = replacementsIn(text, path).map((one) => [asBytes(one[0]), one] as const);
    this.#byFile.set(path, new Map([...(this.#byFile.get(path) ?? []), ...found]));
    this.#version++;
  }

  /** The files that now have a text which a secret file has lost, each with that file's path. */
  findMoved(candidates: () => string[]): Record<string, string> {
    this.add([]);
    const lost = this.#lost.splice(0);
    const copies = (lost.length > 0 ? candidates() : []).flatMap((path) => {
      const size = statOf(path)?.size;
      const source = lost.find((one) => one.size === size && one.text === readIfOrdinary(path));
      return source ? [[path, source.origin] as const] : [];
    });
    return Object.fromEntries(copies);
  }

  /** For one call. */
  mask(scope: Scope): Mask {
    let [matcher, version, held, readAt, isUsed] = [new Matcher(new Map()), 0, '', Date.now(), false];
    const current = (): Matcher => {
      if (version !== this.#version) [matcher, version] = [this.#matcherFor(scope), this.#version];
      return matcher;
    };
    const noteUse = (given: string, shown: string): string => {
      isUsed ||= shown !== given;
      return shown;
    };
    return {
      isUsed: () => isUsed,
      secretsIn: (text) => [...current().masks.keys()].map(asText).filter((secret) => text.includes(secret)),
      text: (text) => {
        if (current().masks.size === 0) return text;
        return noteUse(text, asText(matcher.replace(asBytes(matcher.replaceAtCuts(text)))));
      },
      stream: (chunk) => {
        if (Date.now() - readAt > REREAD_MS) {
          this.add(scope.later?.() ?? []);
          readAt = Date.now();
        }
        const text = held + (chunk?.toString('latin1') ?? '');
        const end = chunk ? current().undecidedFrom(text) : text.length;
        held = text.slice(end);
        const decided = text.slice(0, end);
        return Buffer.from(noteUse(decided, current().replace(decided)), 'latin1');
      },
    };
  }

  #matcherFor(scope: Scope): Matcher {
    const masks = new Map<string, { shown: string; file?: string }>();
    const open: string[] = [];
    for (const [path, replacements] of this.#byFile) {
      if (scope.isOpen(path)) open.push(...replacements.keys());
      const file = scope.isPrinted?.(path) && asBytes(basename(path));
      for (const [secret, [, shown, isSetting]] of replacements)
        if (!isSetting) masks.set(secret, { shown: asBytes(shown) });
        else if (file) masks.set(secret, { shown: asBytes(shown), file });
    }
    // An open file shows whole, also where another file has the same value.
    for (const secret of open) masks.delete(secret);
    return new Matcher(masks);
  }
}
