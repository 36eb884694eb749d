import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { unlessAborted } from '../core/abort.ts';
import { attempt } from '../core/errors.ts';
import type { TextChange } from '../core/tool.ts';
import { decodeText } from '../host/files.ts';
import type { Connection } from './connection.ts';

interface Diagnostic {
  message: string;
  severity?: number;
  range: { start: { line: number; character: number } };
}

export type Problem = Diagnostic & { path: string };

interface Document {
  text: string;
  version: number;
  /** When the errors of this text last came. */
  heardAt?: number;
  errors: Diagnostic[];
  /** Those that were there before the change, or have been passed on. */
  known: Diagnostic[];
}

const MAX_OPEN = 20;
const POLL_MS = 20;
/** A server may push a file's errors in several waves. */
const QUIET_MS = 150;
/** It may also push nothing when nothing has changed. */
const SILENCE_MS = 1000;
const FIRST_QUIET_MS = 1500;
const FIRST_ANSWER_MS = 15_000;

/** The files that one server has open, and their errors. */
export class Documents {
  readonly #open = new Map<string, Document>();
  readonly #connection: Connection;
  readonly #languageOf: (path: string) => string | undefined;
  readonly #onLate: () => void;
  /** Shorter for a server that has shown that it says nothing of a sound file. */
  #firstAnswerMs = FIRST_ANSWER_MS;

  constructor(connection: Connection, languageOf: (path: string) => string | undefined, onLate: () => void) {
    this.#connection = connection;
    this.#languageOf = languageOf;
    this.#onLate = onLate;
    connection.rpc.onNotification(
      'textDocument/publishDiagnostics',
      ({ uri, version, diagnostics }: { uri: string; version?: number; diagnostics: Diagnostic[] }) => {
        const document = this.#open.get(fileURLToPath(uri));
        if (!document || (version ?? document.version) !== document.version) return;
        hear(document, diagnostics);
        setTimeout(onLate, QUIET_MS).unref();
      },
    );
  }

  /** Learns the errors before the change, then after it. */
  async apply({ path, before, after }: TextChange, pending: ReadonlySet<string>): Promise<void> {
    const wasOpen = this.#open.has(path);
    // A file whose own change waits its turn must not be read ahead of it.
    const moved = await this.refresh(pending);
    if (await this.#send(path, before)) moved.push(path);
    if (moved.length > 0) await this.#settle(path, !wasOpen);
    for (const [other, document] of this.#open) {
      const isBaseline = moved.includes(other) || moved.some((one) => one !== path);
      document.known = isBaseline
        ? document.errors
        : without(document.errors, without(document.errors, document.known));
    }
    await this.#send(path, after);
    await this.#connection.rpc.sendNotification('textDocument/didSave', { textDocument: identify(path) });
    await this.#settle(path, false);
  }

  /** Opens a file to ask about. Some servers answer wrongly until they have loaded its project. */
  async show(path: string): Promise<void> {
    const wasOpen = this.#open.has(path);
    const moved = await this.refresh(new Set());
    if (!wasOpen) await this.#send(path, textAt(path) ?? '');
    if (wasOpen && moved.length === 0) return;
    await this.#settle(path, !wasOpen);
    for (const document of this.#open.values()) document.known = document.errors;
  }

  /** Sends what commands and people have changed, and names those files. */
  async refresh(except: ReadonlySet<string>): Promise<string[]> {
    const moved: string[] = [];
    for (const path of [...this.#open.keys()].filter((path) => !except.has(path))) {
      const text = textAt(path);
      if (text === undefined) await this.#close(path);
      if (text === undefined || (await this.#send(path, text))) moved.push(path);
    }
    return moved;
  }

  /** Gives each new error once. */
  takeNew(): Problem[] {
    return [...this.#open].flatMap(([path, document]) => {
      const fresh = document.heardAt ? without(document.errors, document.known) : [];
      document.known = [...document.known, ...fresh];
      return fresh.map((error) => ({ ...error, path })).sort((a, b) => a.range.start.line - b.range.start.line);
    });
  }

  /** False when the server already has that text. */
  async #send(path: string, text: string): Promise<boolean> {
    const { rpc } = this.#connection;
    const old = this.#open.get(path);
    if (old?.text === text) return false;
    const version = (old?.version ?? 0) + 1;
    this.#open.delete(path);
    this.#open.set(path, { errors: [], known: [], ...old, text, version, heardAt: undefined });
    const textDocument = { ...identify(path), version };
    if (old) await rpc.sendNotification('textDocument/didChange', { textDocument, contentChanges: [{ text }] });
    else
      await rpc.sendNotification('textDocument/didOpen', {
        textDocument: { ...textDocument, languageId: this.#languageOf(path), text },
      });
    for (const oldest of [...this.#open.keys()].slice(0, -MAX_OPEN)) await this.#close(oldest);
    return true;
  }

  async #close(path: string): Promise<void> {
    this.#open.delete(path);
    await this.#connection.rpc.sendNotification('textDocument/didClose', { textDocument: identify(path) });
  }

  /** Waits until the errors seem complete. For a file just opened, the waves may be as far apart as the first is late. */
  async #settle(path: string, justOpened: boolean): Promise<void> {
    const startedAt = Date.now();
    const deadline = startedAt + (justOpened ? this.#firstAnswerMs : SILENCE_MS);
    while (!this.#connection.pulls) {
      const heardAt = this.#open.get(path)?.heardAt;
      const quietMs = heardAt && justOpened ? Math.min(heardAt - startedAt + QUIET_MS, FIRST_QUIET_MS) : QUIET_MS;
      if (Date.now() >= Math.min(heardAt ? heardAt + quietMs : Infinity, deadline)) {
        if (justOpened && !heardAt) this.#firstAnswerMs = SILENCE_MS;
        return;
      }
      await sleep(POLL_MS);
    }
    const pulling = Promise.allSettled([...this.#open].map((entry) => this.#pull(...entry)));
    // One answer that never comes must not hold up all later work.
    await unlessAborted(pulling, AbortSignal.timeout(FIRST_ANSWER_MS)).catch(() => void pulling.then(this.#onLate));
  }

  async #pull(path: string, document: Document): Promise<void> {
    const { items } = await this.#connection.rpc.sendRequest<{ items?: Diagnostic[] }>('textDocument/diagnostic', {
      textDocument: identify(path),
    });
    if (items) hear(document, items);
  }
}

const identify = (path: string): { uri: string } => ({ uri: pathToFileURL(path).href });

function hear(document: Document, diagnostics: Diagnostic[]): void {
  document.errors = diagnostics.filter(({ severity = 1 }) => severity === 1);
  document.heardAt = Date.now();
}

/** An error moves with the lines around it, so it is known by its words. */
function without(errors: Diagnostic[], known: Diagnostic[]): Diagnostic[] {
  const left = new Map<string, number>();
  for (const { message } of known) left.set(message, (left.get(message) ?? 0) + 1);
  return errors.filter(({ message }) => {
    const count = left.get(message) ?? 0;
    left.set(message, count - 1);
    return count <= 0;
  });
}

/** With its own line ends, as an edit's texts have them. */
function textAt(path: string): string | undefined {
  return attempt(() => decodeText(readFileSync(path)));
}
