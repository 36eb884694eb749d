import { attempt } from '../../core/errors.ts';
import { readBytes, statOf } from '../../host/files.ts';
import { cut, outputLines } from '../terminal/cells.ts';

/** The `index`th row of the line that starts at byte `start`. */
interface Place {
  start: number;
  index: number;
}

type Row = Place & { text: string };

/** A longer line is read as several. */
const MAX_LINE_BYTES = 16_384;
const LINE_FEED = 10;

/** Scrolls through a file that grows. It reads only the rows that show, so the file's size costs nothing. */
export class LogView {
  /** Undefined while it stays at the end. */
  #top: Place | undefined;

  constructor(
    readonly path: string,
    /** The newest output, which a file that is full lacks. Empty once the file is complete. */
    readonly tail: () => string,
  ) {}

  /** How far down the first row lies, from 0 to 1. Undefined at the end. */
  get share(): number | undefined {
    return this.#top && this.#top.start / this.#size;
  }

  rows(columns: number, height: number): string[] {
    const tail = this.#top ? '' : this.tail();
    if (!tail) return this.#from(this.#topRow(columns, height), columns, height).map(({ text }) => text);
    const lines = outputLines(tail).slice(-height);
    return lines.flatMap((line) => cut(line, columns)).slice(-height);
  }

  /** An infinite number of rows leads to either end. */
  scroll(by: number, columns: number, height: number): void {
    const top = this.#topRow(columns, height);
    if (by === Infinity) this.#top = undefined;
    else if (by === -Infinity) this.#top = { start: 0, index: 0 };
    else this.#top = by < 0 ? this.#above(top, columns, -by) : this.#from(top, columns, by + 1)[by];
    if (this.#top && this.#from(this.#top, columns, height + 1).length <= height) this.#top = undefined;
  }

  get #size(): number {
    return statOf(this.path)?.size ?? 0;
  }

  #topRow(columns: number, height: number): Place {
    return this.#top ?? this.#above({ start: this.#size, index: 0 }, columns, height);
  }

  #from({ start, index }: Place, columns: number, count: number): Row[] {
    const rows: Row[] = [];
    for (const size = this.#size; start < size && rows.length < index + count; ) {
      const line = this.#lineAt(start, columns);
      rows.push(...line.rows);
      start = line.end;
    }
    return rows.slice(index, index + count);
  }

  #above({ start, index }: Place, columns: number, count: number): Place {
    for (index -= count; index < 0 && start > 0; index += this.#lineAt(start, columns).rows.length) {
      const from = Math.max(0, start - MAX_LINE_BYTES);
      start = from + this.#read(from, start - 1 - from).lastIndexOf(LINE_FEED) + 1;
    }
    return { start, index: Math.max(0, index) };
  }

  #lineAt(start: number, columns: number): { rows: Row[]; end: number } {
    const bytes = this.#read(start, MAX_LINE_BYTES);
    const length = bytes.indexOf(LINE_FEED) + 1 || MAX_LINE_BYTES;
    const [line = ''] = outputLines(bytes.toString('utf8', 0, length));
    return { rows: cut(line, columns).map((text, index) => ({ start, index, text })), end: start + length };
  }

  #read(start: number, length: number): Buffer {
    return attempt(() => readBytes(this.path, start, length)) ?? Buffer.alloc(0);
  }
}
