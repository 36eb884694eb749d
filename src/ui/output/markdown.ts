import { printable } from '../../core/text.ts';
import { cut, earlyRows, marked, widthOf, wrappedEarly } from '../terminal/cells.ts';
import { rule, style } from '../terminal/style.ts';
import { createHighlighter, painted, type Span } from './highlight.ts';
import { boldOnEachLine, inline, loneBoldMark, wrapInline } from './inline.ts';
import { renderTable } from './table.ts';

interface Fence {
  marker: string;
  indent: number;
  highlight(line: string): Span[];
}

export interface Looks {
  /** Before the first row. */
  mark?: string;
  paint?: (line: string) => string;
  /** For the scrollback: a paragraph is one line with no indent, so that the terminal rewraps it and it copies clean. */
  flows?: boolean;
}

const FENCE = /^(\s*)((?:[-*+]|\d+[.)]) +)?(`{3,}(?!.*`)|~{3,})\s*(\S*)/;
const LIST_ITEM = /^(\s*)([-*+]|\d{1,9}[.)]) +(\[[ xX]\] )?(.*)/;
const STARTS_BLOCK = /^\s*($|[|>#]|```|~~~|([-*+]|\d+[.)]) )/;
const MAX_HELD_LINES = 5;
const MAX_PENDING_LENGTH = 3000;
const MAX_PENDING_TABLE_ROWS = 12;

/**
 * Renders Markdown as it streams. A line is final once it ends, so each is looked at once; only a table waits
 * for its last row, and bold text for its end. Code is left as it is, so that it copies clean.
 */
export class MarkdownStream {
  readonly #looks: Required<Looks>;
  #open = '';
  #fence: Fence | undefined;
  #table: string[] = [];
  /** Lines since one that opened bold text and did not close it. */
  #held: string[] = [];
  #started = false;
  #blankIsDue = false;
  #inList = false;

  constructor(
    readonly columns: () => number,
    looks: Looks = {},
  ) {
    this.#looks = { mark: '', paint: (line) => line, flows: false, ...looks };
  }

  /** Returns the lines that are now final. */
  push(text: string): string[] {
    const lines = text.split('\n');
    lines[0] = this.#open + lines[0];
    this.#open = lines.pop() ?? '';
    return lines.flatMap((line) => this.#finish(printable(line.replace(/\r$/, '')))).map(this.#looks.paint);
  }

  end(): string[] {
    return [
      ...(this.#open ? this.push('\n') : []),
      ...[...this.#release(), ...this.#endTable()].map(this.#looks.paint),
    ];
  }

  /** The rows that are still being written. */
  pending(): string[] {
    const end = this.#open.slice(-MAX_PENDING_LENGTH);
    const open = printable(end === this.#open ? end : end.trimStart());
    if (this.#fence) return open ? cut(this.#looks.paint(open), this.columns()) : [];
    const table = [...this.#table.slice(0, 2), ...this.#table.slice(2).slice(-MAX_PENDING_TABLE_ROWS)];
    const isText = open.trim() && !/^\s*(\||```)/.test(open);
    const prose = [...this.#held, ...(isText ? [open] : [])];
    const rows = table.length > 0 ? renderTable(table, this.#width) : prose.flatMap((line) => this.#prose(line));
    const wraps = this.#looks.flows && table.length === 0;
    return this.#placed(rows)
      .flatMap((row) => (wraps ? earlyRows(row, this.columns()) : row))
      .flatMap((row) => cut(this.#looks.paint(row), this.columns()));
  }

  get #width(): number {
    return this.columns() - widthOf(this.#looks.mark);
  }

  get #proseWidth(): number {
    return this.#looks.flows ? Infinity : this.#width;
  }

  #finish(line: string): string[] {
    if (this.#fence) return [this.#code(line, this.#fence)];
    const isRow = line.trimStart().startsWith('|');
    const goesOn = this.#held.length > 0 && this.#held.length < MAX_HELD_LINES && !STARTS_BLOCK.test(line);
    if (goesOn) {
      this.#held.push(line);
      return loneBoldMark(line) === 'closes' ? this.#release(boldOnEachLine) : [];
    }
    const earlier = [...this.#release(), ...(isRow ? [] : this.#endTable())];
    if (isRow) this.#table.push(line);
    else if (loneBoldMark(line) === 'opens' && !FENCE.test(line)) this.#held.push(line);
    else earlier.push(...this.#block(line));
    return earlier;
  }

  #release(amend = (lines: string[]): string[] => lines): string[] {
    return amend(this.#held.splice(0)).flatMap((line) => this.#block(line));
  }

  #block(line: string): string[] {
    if (!line.trim()) {
      this.#blankIsDue = this.#started;
      return [];
    }
    const [, indent = '', item = '', marker, language = ''] = FENCE.exec(line) ?? [];
    if (marker) {
      this.#fence = { marker, indent: indent.length + item.length, highlight: createHighlighter(language) };
      return this.#commit([style.dim(`${item}── ${language}`.trimEnd())], this.#started);
    }
    if (!this.#inList && /^( {4}|\t)/.test(line)) return this.#commit([line], true);
    this.#inList = LIST_ITEM.test(line) || (this.#inList && /^\s/.test(line));
    const rows = this.#commit(this.#prose(line));
    return this.#looks.flows ? rows.map((row) => wrappedEarly(row, this.columns())) : rows;
  }

  #code(line: string, { marker, indent, highlight }: Fence): string {
    const depth = line.search(/\S|$/);
    const closes = depth < indent + 4 && line.startsWith(marker, depth) && /^(`+|~+)$/.test(line.trim());
    if (!closes) return painted(highlight(line.slice(Math.min(indent, depth))));
    this.#fence = undefined;
    return style.dim('──');
  }

  #endTable(): string[] {
    return this.#table.length > 0 ? this.#commit(renderTable(this.#table.splice(0), this.#width)) : [];
  }

  #prose(raw: string): string[] {
    const width = this.#proseWidth;
    const line = raw.replaceAll('\t', '    ').trimEnd();
    if (/^ *([-*_])( *\1){2,}$/.test(line)) return [style.dim(rule(Math.min(this.#width, 40)))];
    const [, level, heading = ''] = /^ {0,3}(#{1,6}) +(.*)/.exec(line) ?? [];
    if (level) {
      const paint = level.length === 1 ? style.bold.underline : style.bold;
      return wrapInline('', style.level > 0 ? inline(heading) : line, width).map((row) => paint(row));
    }
    const [, quoted] = /^ *> ?(.*)/.exec(line) ?? [];
    if (quoted !== undefined) return wrapInline('', inline(quoted), width - 2).map((row) => style.dim('│ ') + row);
    const [, indent, bullet = '', box = '', item = ''] = LIST_ITEM.exec(line) ?? [];
    if (indent === undefined) return wrapInline(' '.repeat(line.search(/\S/)), inline(line.trimStart()), width);
    return wrapInline(`${indent}${bullet.length === 1 ? '•' : bullet} ${box}`, inline(item), width);
  }

  #placed(rows: string[], atEdge = false): string[] {
    if (rows.length === 0) return rows;
    const placed =
      atEdge || (this.#looks.flows && this.#started)
        ? rows
        : marked(this.#started ? ' '.repeat(widthOf(this.#looks.mark)) : this.#looks.mark, rows);
    return this.#blankIsDue ? ['', ...placed] : placed;
  }

  #commit(rows: string[], atEdge = false): string[] {
    const placed = this.#placed(rows, atEdge);
    this.#started = true;
    this.#blankIsDue = false;
    return placed;
  }
}

export function renderMarkdown(text: string, columns: number, looks?: Looks): string[] {
  const stream = new MarkdownStream(() => columns, looks);
  return [...stream.push(text), ...stream.end()];
}
