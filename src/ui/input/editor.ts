import { counted, printable } from '../../core/text.ts';
import { graphemes, widthOf } from '../terminal/cells.ts';
import type { Key } from '../terminal/keys.ts';
import { Chips } from './chips.ts';

export interface EditorView {
  rows: string[];
  caret: { x: number; y: number };
  /** There is more text than the rows show. */
  partial: boolean;
}

/** The part of the text that one screen row shows. */
interface Row {
  start: number;
  end: number;
}

const MAX_UNDO_STEPS = 200;
/** Far longer than any character, so that a step need not look at the whole text. */
const NEARBY = 64;
/** A longer paste becomes a chip. */
const PASTE_LIMITS = { lines: 10, length: 1000 };
/** So does longer text that is put back in the box. */
const MAX_UNFOLDED = { lines: 200, length: 50_000 };
const WORD = /[\p{L}\p{N}\p{M}_]/u;

function exceeds(text: string, { lines, length }: typeof PASTE_LIMITS): boolean {
  return text.length > length || text.trimEnd().split('\n').length > lines;
}

const BINDINGS: [names: string, act: (editor: Editor) => void][] = [
  ['left ctrl+b', (editor) => editor.moveTo(editor.before())],
  ['right ctrl+f', (editor) => editor.moveTo(editor.after())],
  ['alt+b alt+left ctrl+left', (editor) => editor.moveTo(editor.wordEdge(-1))],
  ['alt+f alt+right ctrl+right', (editor) => editor.moveTo(editor.wordEdge(1))],
  ['home ctrl+a', (editor) => editor.moveTo(editor.lineStart())],
  ['end ctrl+e', (editor) => editor.moveTo(editor.lineEnd())],
  ['ctrl+home alt+<', (editor) => editor.moveTo(0)],
  ['ctrl+end alt+>', (editor) => editor.moveTo(editor.text.length)],
  ['backspace shift+backspace ctrl+h', (editor) => editor.replace(editor.before(), editor.caret, '', 'erase')],
  ['delete ctrl+d', (editor) => editor.replace(editor.caret, editor.after(), '', 'erase')],
  ['ctrl+w', (editor) => editor.kill(editor.wordEdge(-1, /\S/))],
  ['alt+backspace ctrl+backspace', (editor) => editor.kill(editor.wordEdge(-1))],
  ['alt+d ctrl+delete', (editor) => editor.kill(editor.wordEdge(1))],
  ['ctrl+u', (editor) => editor.kill(Math.min(editor.lineStart(), editor.before()))],
  ['ctrl+k', (editor) => editor.kill(Math.max(editor.lineEnd(), editor.after()))],
  ['ctrl+y', (editor) => editor.insert(editor.killed)],
  ['ctrl+t', (editor) => editor.transpose()],
  ['ctrl+_ ctrl+- ctrl+shift+- ctrl+/', (editor) => editor.undo()],
  ['ctrl+j alt+enter shift+enter', (editor) => editor.insert('\n')],
];

/** Multi-line text with a caret and the readline keys. It moves and deletes by whole characters. */
export class Editor {
  text = '';
  caret = 0;
  killed = '';
  readonly chips = new Chips();
  readonly #undoSteps: { text: string; caret: number }[] = [];
  /** Changes of one kind in a row are undone together. */
  #run: string | undefined;
  #columns = 78;
  #goalColumn: number | undefined;

  /** The text, with each chip unfolded. */
  get value(): string {
    return this.chips.spell(this.text, 'text');
  }

  press({ name, text }: Key): void {
    if (name === 'paste') return this.#paste(text ?? '');
    if (text !== undefined) return this.insert(text, text === ' ' ? undefined : 'type');
    BINDINGS.find(([names]) => names.split(' ').includes(name))?.[1](this);
  }

  set(text: string): void {
    this.replace(0, this.text.length, exceeds(text, MAX_UNFOLDED) ? this.#folded(text) : text);
  }

  /** The same paste again unfolds its chip. */
  #paste(text: string): void {
    const chip = this.chips.find(this.text, text);
    if (chip) this.replace(this.text.indexOf(chip), this.text.indexOf(chip) + chip.length, text);
    else this.insert(exceeds(text, PASTE_LIMITS) ? this.#folded(text) : text);
  }

  #folded(text: string): string {
    const lines = text.trimEnd().split('\n').length;
    return this.chips.add(
      'Paste',
      this.chips.spell(text, 'text'),
      `: ${lines > 1 ? counted(lines, 'line') : counted(text.length, 'character')}`,
    );
  }

  insert(text: string, run?: string): void {
    this.replace(this.caret, this.caret, text, run);
  }

  replace(start: number, end: number, text: string, run?: string): void {
    if (start === end && !text) return;
    if (!run || run !== this.#run) this.#undoSteps.push({ text: this.text, caret: this.caret });
    if (this.#undoSteps.length > MAX_UNDO_STEPS) this.#undoSteps.shift();
    this.text = this.text.slice(0, start) + text + this.text.slice(end);
    this.moveTo(start + text.length);
    this.#run = run;
  }

  undo(): void {
    const step = this.#undoSteps.pop() ?? this;
    this.text = step.text;
    this.moveTo(step.caret);
  }

  kill(to: number): void {
    const [start, end] = [Math.min(to, this.caret), Math.max(to, this.caret)];
    if (start === end) return;
    const earlier = this.#run === 'kill' ? this.killed : '';
    const text = this.text.slice(start, end);
    this.killed = to < this.caret ? text + earlier : earlier + text;
    this.replace(start, end, '', 'kill');
  }

  transpose(): void {
    const middle = this.caret === this.lineEnd() ? this.before() : this.caret;
    const [start, end] = [this.before(middle), this.after(middle)];
    if (start < middle) this.replace(start, end, this.text.slice(middle, end) + this.text.slice(start, middle));
  }

  moveTo(caret: number): void {
    this.caret = caret;
    this.#run = undefined;
    this.#goalColumn = undefined;
  }

  /** False when there is no row in that direction. */
  moveRow(step: 1 | -1): boolean {
    const { rows, at } = this.#rowsAroundCaret(1);
    const [from, to] = [rows[at], rows[at + step]];
    if (!from || !to) return false;
    const goal = this.#goalColumn ?? this.#cellsOf(this.text.slice(from.start, this.caret));
    // The end of a wrapped row is the start of the next.
    const last = to.end === this.lineEnd(to.end) ? to.end : this.before(to.end);
    let caret = to.start;
    while (caret < last && this.#cellsOf(this.text.slice(to.start, this.after(caret))) <= goal)
      caret = this.after(caret);
    this.moveTo(caret);
    this.#goalColumn = goal;
    return true;
  }

  before(from = this.caret): number {
    return from - (graphemes(this.text.slice(Math.max(0, from - NEARBY), from)).at(-1)?.length ?? 0);
  }

  after(from = this.caret): number {
    return from + (graphemes(this.text.slice(from, from + NEARBY))[0]?.length ?? 0);
  }

  lineStart(from = this.caret): number {
    return from === 0 ? 0 : this.text.lastIndexOf('\n', from - 1) + 1;
  }

  lineEnd(from = this.caret): number {
    const end = this.text.indexOf('\n', from);
    return end < 0 ? this.text.length : end;
  }

  wordEdge(step: 1 | -1, word = WORD): number {
    let edge = this.caret;
    for (let inWord = false; ; ) {
      const next = step < 0 ? this.before(edge) : this.after(edge);
      const isWord = word.test(this.text.slice(Math.min(edge, next), Math.max(edge, next)));
      if (next === edge || (inWord && !isWord)) return edge;
      inWord = isWord;
      edge = next;
    }
  }

  position(): string {
    let [line, lines] = [1, 1];
    for (let at = this.text.indexOf('\n'); at >= 0; at = this.text.indexOf('\n', at + 1)) {
      if (at < this.caret) line++;
      lines++;
    }
    return `line ${line} of ${lines}`;
  }

  /** At most `height` rows around the caret. */
  view(columns: number, height: number): EditorView {
    // The last cell is kept for the caret.
    this.#columns = columns - 1;
    const { rows, at } = this.#rowsAroundCaret(height);
    const first = Math.max(0, Math.min(at - Math.floor(height / 2), rows.length - height));
    const shown = rows.slice(first, first + height);
    return {
      rows: shown.map(({ start, end }) => this.#displayed(this.text.slice(start, end))),
      caret: { x: this.#cellsOf(this.text.slice(rows[at]?.start, this.caret)), y: at - first },
      partial: shown[0]?.start !== 0 || shown.at(-1)?.end !== this.text.length,
    };
  }

  /** Lays out only the lines near the caret, so that a key costs the same in a large paste. */
  #rowsAroundCaret(lines: number): { rows: Row[]; at: number } {
    let start = this.lineStart();
    let end = this.lineEnd();
    for (let count = 0; count < lines; count++) {
      if (start > 0) start = this.lineStart(start - 1);
      if (end < this.text.length) end = this.lineEnd(end + 1);
    }
    const rows: Row[] = [];
    for (const line of this.text.slice(start, end).split('\n')) {
      for (const length of rowLengths(line, this.#columns, this.#cellsOf)) rows.push({ start, end: (start += length) });
      start++;
    }
    return { rows, at: rows.findLastIndex((row) => row.start <= this.caret) };
  }

  #displayed(text: string): string {
    return printable(this.chips.spell(text, 'label')).replaceAll('\t', '  ');
  }

  readonly #cellsOf = (text: string): number => (/^[ -~]*$/.test(text) ? text.length : widthOf(this.#displayed(text)));
}

/** Breaks after a space where the row has one. */
function rowLengths(line: string, columns: number, cellsOf: (text: string) => number): number[] {
  const lengths: number[] = [];
  let row = { length: 0, cells: 0 };
  let throughSpace: typeof row | undefined;
  for (const character of graphemes(line)) {
    const cells = cellsOf(character);
    if (row.cells + cells > columns) {
      const taken = throughSpace ?? row;
      lengths.push(taken.length);
      row = { length: row.length - taken.length, cells: row.cells - taken.cells };
      throughSpace = undefined;
    }
    row.length += character.length;
    row.cells += cells;
    if (character === ' ') throughSpace = { ...row };
  }
  return [...lengths, row.length];
}
