import { closeSync, existsSync, fdatasync, fdatasyncSync, openSync, writeFileSync } from 'node:fs';
import { attempt, causeOf } from '../core/errors.ts';
import { type Lock, takeLock } from './lock.ts';

/** The writes of one step reach the disk together, and no step waits for them. */
const SYNC_AFTER_MS = 100;

/** Holds a conversation's lock, its subagents' logs and its checkpoints. */
export function folderOf(logPath: string): string {
  return logPath.replace(/\.jsonl$/, '');
}

export function nameFileOf(logPath: string): string {
  return `${folderOf(logPath)}.name`;
}

/** The one writer of a log. Without a lock it stands for a new log, and touches the disk at its first write. */
export class LogFile {
  #lock: Lock | undefined;
  #endsMidLine: boolean;
  #file: number | undefined;
  #isNew: boolean;
  #nextSync: NodeJS.Timeout | undefined;

  constructor(
    readonly path: string,
    existing?: { lock: Lock; endsMidLine: boolean },
  ) {
    this.#lock = existing?.lock;
    this.#endsMidLine = existing?.endsMidLine ?? false;
    this.#isNew = !existing;
  }

  write(lines: string): void {
    try {
      this.#lock ??= takeLock(folderOf(this.path));
      if (!this.#lock.held()) throw new Error('another process has taken it over or deleted it');
      if (this.#isNew && existsSync(this.path)) throw new Error('another process has begun one with this id');
      this.#file ??= openSync(this.path, 'a', 0o600);
      this.#isNew = false;
      const text = this.#endsMidLine ? `\n${lines}` : lines;
      this.#endsMidLine = true;
      writeFileSync(this.#file, text);
      this.#endsMidLine = false;
      this.#syncSoon(this.#file);
    } catch (error) {
      const remedy = this.#isNew
        ? 'Set MINI_AGENT_HOME to a folder that can be written, or pass --no-session-persistence.'
        : 'What was saved before is intact; fix that, then go on or resume it.';
      throw new Error(`Cannot save the conversation to ${this.path}: ${causeOf(error)}. ${remedy}`, { cause: error });
    }
  }

  close(): void {
    const file = this.#file;
    clearTimeout(this.#nextSync);
    if (file !== undefined) {
      attempt(() => fdatasyncSync(file));
      closeSync(file);
    }
    this.#lock?.release();
    this.#file = this.#lock = this.#nextSync = undefined;
  }

  /** Some file systems cannot sync, and the lines are written all the same. */
  #syncSoon(file: number): void {
    this.#nextSync ??= setTimeout(() => {
      this.#nextSync = undefined;
      fdatasync(file, () => {});
    }, SYNC_AFTER_MS).unref();
  }
}
