import { closeSync, existsSync, linkSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { attempt, messageOf } from '../../core/errors.ts';
import { characterStart, MB, sizeText } from '../../core/size.ts';
import { makePrivateFolder } from '../../host/private-files.ts';

const TAIL_BYTES = 20_000;
export const SHOWN_BYTES = 30_000;
const FILE_BYTES = 64 * MB;
/** Of more than this, only the head and the tail are looked at. */
const EXAMINED_BYTES = 32 * MB;

/** A command's output in flat memory: its head and tail, and a capped file once it outgrows them. */
export class Output {
  size = 0;
  /** All of the output, for as long as it fits a result. */
  #head = Buffer.alloc(0);
  /** Filled from its end, with room for a character that the cut would split. */
  readonly #tail = Buffer.alloc(TAIL_BYTES + 3);
  #fd: number | undefined;
  #failure: string | undefined;
  #closed = false;

  constructor(public path: string) {}

  add(chunk: Buffer): void {
    if (this.size + chunk.length > SHOWN_BYTES) this.startFile();
    if (this.size < SHOWN_BYTES) this.#head = Buffer.concat([this.#head, chunk]);
    if (this.size < FILE_BYTES) this.#save(chunk.subarray(0, FILE_BYTES - this.size));
    const newest = chunk.subarray(-this.#tail.length);
    this.#tail.copyWithin(0, newest.length).set(newest, this.#tail.length - newest.length);
    this.size += chunk.length;
  }

  startFile(): void {
    if (this.#fd !== undefined) return;
    this.#attempt(() => {
      makePrivateFolder(dirname(this.path));
      this.#fd = openSync(this.path, 'wx', 0o600);
    });
    this.#save(this.#head);
    if (this.#closed) this.close();
  }

  /** Gives the open file a second name, which it goes by from now on. Where it cannot, it keeps the first. */
  linkInto(folder: string): string {
    const path = join(folder, basename(this.path));
    attempt(() => {
      makePrivateFolder(folder);
      if (!existsSync(path)) linkSync(this.path, path);
      this.path = path;
    });
    return this.path;
  }

  close(): void {
    if (this.size > FILE_BYTES) this.#save(`\n[The file is full. The output ended with:]\n${this.tail(TAIL_BYTES)}`);
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#closed = true;
  }

  tail(limit: number): string {
    return this.#tail.toString('utf8', characterStart(this.#tail, this.#tail.length - Math.min(limit, this.size)));
  }

  head(): string {
    return this.#head.toString('utf8', 0, characterStart(this.#head, SHOWN_BYTES));
  }

  /** Undefined when there is too much, or it could not be saved. */
  whole(): string | undefined {
    if (this.size <= SHOWN_BYTES) return this.#head.toString();
    return this.size > EXAMINED_BYTES || this.#failure ? undefined : attempt(() => readFileSync(this.path, 'utf8'));
  }

  /** Makes sure of the file, and says where it is. `plain` replaces its content, once nothing more can come. */
  keep(plain?: string): string {
    this.startFile();
    if (plain !== undefined && this.#closed) this.#attempt(() => writeFileSync(this.path, plain));
    const saved = this.size > FILE_BYTES ? `The first ${sizeText(FILE_BYTES)} are` : 'All of it is';
    return this.#failure ? `It could not be saved: ${this.#failure}` : `${saved} in ${this.path}`;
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
