import { closeSync, mkdirSync, openSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { messageOf } from '../../core/errors.ts';
import { characterStart, MB, sizeText } from '../size.ts';

const HEAD_BYTES = 10_000;
const TAIL_BYTES = 20_000;
const FILE_BYTES = 64 * MB;

/** A command's output in flat memory: its head and tail, and a capped file once it outgrows them. */
export class Output {
  size = 0;
  readonly #head = Buffer.allocUnsafe(HEAD_BYTES + TAIL_BYTES);
  /** The newest chunks, which together hold at least the tail. */
  readonly #recent: Buffer[] = [];
  #recentBytes = 0;
  #fd: number | undefined;
  #failure: string | undefined;

  constructor(readonly path: string) {}

  add(chunk: Buffer): void {
    if (this.size + chunk.length > this.#head.length) this.startFile();
    if (this.size < this.#head.length) chunk.copy(this.#head, this.size);
    if (this.size < FILE_BYTES) this.#save(chunk.subarray(0, FILE_BYTES - this.size));
    this.size += chunk.length;
    this.#recent.push(chunk);
    this.#recentBytes += chunk.length;
    while (this.#recentBytes - (this.#recent[0]?.length ?? 0) > TAIL_BYTES) {
      this.#recentBytes -= this.#recent.shift()?.length ?? 0;
    }
  }

  startFile(): void {
    if (this.#fd !== undefined) return;
    this.#attempt(() => {
      mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
      this.#fd = openSync(this.path, 'wx', 0o600);
    });
    this.#save(this.#head.subarray(0, this.size));
  }

  close(): void {
    if (this.size > FILE_BYTES) this.#save(`\n[The file is full. The output ended with:]\n${this.tail(TAIL_BYTES)}`);
    if (this.#fd !== undefined) closeSync(this.#fd);
  }

  tail(limit: number): string {
    const bytes = Buffer.concat(this.#recent);
    return bytes.toString('utf8', characterStart(bytes, Math.max(bytes.length - limit, 0)));
  }

  text(): string {
    if (this.size <= this.#head.length) return this.#head.toString('utf8', 0, this.size);
    const head = this.#head.toString('utf8', 0, characterStart(this.#head, HEAD_BYTES));
    const saved = this.size > FILE_BYTES ? `The first ${sizeText(FILE_BYTES)} are` : 'All of it is';
    const rest = this.#failure ? `It could not be saved: ${this.#failure}` : `${saved} in ${this.path}`;
    return `${head}\n[… The middle of ${sizeText(this.size)} of output is left out. ${rest} …]\n${this.tail(TAIL_BYTES)}`;
  }

  #save(data: Buffer | string): void {
    const fd = this.#fd;
    if (fd !== undefined) this.#attempt(() => writeFileSync(fd, data));
  }

  /** A full disk must not take the command, or the agent, with it. */
  #attempt(action: () => void): void {
    try {
      if (!this.#failure) action();
    } catch (error) {
      this.#failure = messageOf(error);
    }
  }
}
