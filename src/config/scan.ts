import { statSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../core/errors.ts';
import type { Skipped } from '../core/section.ts';
import { GONE, realPath, stampOf } from '../host/files.ts';
import { type Document, parseFrontmatter } from './frontmatter.ts';
import { listConfigFolder, readConfigFile } from './json-file.ts';

const MAX_FOLDER_DEPTH = 8;
/** Past this many files, edits are looked for once a second. New and removed files still show at once. */
const FILES_CHECKED_EVERY_TIME = 200;
const RECHECK_MS = 1000;

/** Whether a path may be read. It is asked about folders too. */
export type Admit = (path: string) => boolean;

/** One pass over folders of Markdown files, which can tell when another is needed. */
export class Scan {
  readonly skipped: Skipped[] = [];
  readonly #folders = new Map<string, string>();
  readonly #files = new Map<string, { stamp: string; document: Document | undefined }>();
  #earlier: Scan | undefined;
  #checkedAt = Date.now();

  /** Files that have not changed since `earlier` are not read again. */
  constructor(earlier?: Scan) {
    if (earlier) earlier.#earlier = undefined;
    this.#earlier = earlier;
  }

  isCurrent(): boolean {
    for (const [path, stamp] of this.#folders) if (stampOf(path) !== stamp) return false;
    if (this.#files.size > FILES_CHECKED_EVERY_TIME && Date.now() - this.#checkedAt < RECHECK_MS) return true;
    for (const [path, { stamp }] of this.#files) if (stampOf(path) !== stamp) return false;
    this.#checkedAt = Date.now();
    return true;
  }

  /** The names in a folder. */
  list(folder: string, admit: Admit): string[] {
    if (this.#watch(folder) === GONE || !this.#admits(folder, admit)) return [];
    return this.#attempt(folder, () => listConfigFolder(folder)) ?? [];
  }

  /** The Markdown files below a folder, each as the names on the way to it. */
  walk(folder: string, admit: Admit, visited = new Set<string>(), route: string[] = []): string[][] {
    const real = realPath(folder);
    if (visited.has(real)) return [];
    visited.add(real);
    if (route.length > MAX_FOLDER_DEPTH) {
      this.skip(folder, `it is more than ${MAX_FOLDER_DEPTH} folders deep`);
      return [];
    }
    return this.list(folder, admit).flatMap((name) => {
      if (/\.md$/i.test(name)) return [[...route, name]];
      const path = join(folder, name);
      return name !== 'node_modules' && this.isFolder(path) ? this.walk(path, admit, visited, [...route, name]) : [];
    });
  }

  /** `needsFix` is for what the user should hear about without asking. */
  skip(path: string, reason: string, needsFix?: boolean): void {
    this.skipped.push({ path, reason, ...(needsFix && { needsFix }) });
  }

  isFolder(path: string): boolean {
    return this.#attempt(path, () => statSync(path, { throwIfNoEntry: false })?.isDirectory()) ?? false;
  }

  /** Undefined for a file that is absent or skipped. */
  read(path: string, admit: Admit): Document | undefined {
    const stamp = stampOf(path);
    if (stamp === GONE) return undefined;
    const known = this.#earlier && this.#earlier.#files.get(path);
    const parse = (): Document => {
      const document = parseFrontmatter(readConfigFile(path) ?? '');
      if (document.problem) throw new Error(document.problem);
      return document;
    };
    const isKnown = known?.stamp === stamp && known.document;
    const document = this.#admits(path, admit) ? isKnown || this.#attempt(path, parse) : undefined;
    this.#files.set(path, { stamp, document });
    return document;
  }

  #watch(folder: string): string {
    const stamp = stampOf(folder);
    this.#folders.set(folder, stamp);
    return stamp;
  }

  #admits(path: string, admit: Admit): boolean {
    if (admit(path)) return true;
    this.skip(path, 'it links outside the project, which needs `mini-agent trust`');
    return false;
  }

  #attempt<Value>(path: string, read: () => Value): Value | undefined {
    try {
      return read();
    } catch (error) {
      this.skip(path, messageOf(error).replace(`Cannot read ${path}: `, ''), true);
      return undefined;
    }
  }
}

/** Gives the last result of `find` until a file or folder behind it changes. */
export function rescanning<Found>(find: (scan: Scan) => Found): () => { found: Found; skipped: Skipped[] } {
  let last: { scan: Scan; found: Found; skipped: Skipped[] } | undefined;
  return () => {
    if (last?.scan.isCurrent()) return last;
    const scan = new Scan(last?.scan);
    last = { scan, found: find(scan), skipped: scan.skipped };
    return last;
  };
}
