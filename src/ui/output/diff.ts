import { diffWordsWithSpace } from 'diff';
import { counted } from '../../core/text.ts';
import type { DiffHunk } from '../../core/tool.ts';
import { asRow, cut, fit, marked, padded, revealed, widthOf } from '../terminal/cells.ts';
import { style } from '../terminal/style.ts';
import { tintFor } from '../terminal/tint.ts';
import { createHighlighter, painted, type Span } from './highlight.ts';

export interface FileDiff {
  path: string;
  hunks: DiffHunk[];
}

interface Line {
  sign: string;
  number: number;
  text: string;
  /** For each code unit: `x` where it is part of a changed word. */
  changed?: string;
}

/** Beyond these, comparing words and colouring code take too long. */
const MAX_COMPARED_LENGTH = 5000;
const MAX_COLOURED_LINES = 1000;
/** Lines that share less than this are different lines, with no words worth marking. */
const MIN_SHARED = 0.4;
const PAINTS: Record<string, typeof style> = { '+': style.green, '-': style.red };

/**
 * Added lines are green with syntax colour, removed ones red and the rest dim, by a tint where there is one. Changed words are inverted.
 * A removed line has its old number, any other its new one. A long line goes on under its own text.
 */
export function renderHunks({ path, hunks }: FileDiff, indent: string, columns: number, maxLines = Infinity): string[] {
  const highest = hunks.reduce((most, hunk) => Math.max(most, hunk.oldStart, hunk.newStart + hunk.lines.length), 0);
  const digits = String(highest).length;
  let count = 0;
  return hunks.flatMap((hunk, index) => {
    const highlight = createHighlighter(path.split(/[./]/).at(-1) ?? '');
    const rows = (count < maxLines ? linesOf(hunk).slice(0, maxLines - count) : []).flatMap((line) => {
      const { sign, number, text } = line;
      if (sign === '\\') return indent + style.dim(sign + text);
      const paint = PAINTS[sign] ?? style.dim;
      // Context passes through the highlighter too, which thereby knows of an open comment.
      const code = count++ < MAX_COLOURED_LINES && sign !== '-' ? highlight(text) : undefined;
      const tint = tintFor(sign);
      const plain = tint ? undefined : paint;
      const spans = (sign === '+' && code ? code : [{ text }]).map((span: Span) => ({
        ...span,
        paint: span.paint ?? plain,
      }));
      const gutter = `${indent}${paint(`${String(number).padStart(digits)} ${sign}`)} `;
      const width = Math.max(1, columns - indent.length - digits - 3);
      return marked(gutter, cut(painted(withChanges(spans, line.changed, paint.inverse)), width).map(tint ?? String));
    });
    return index === 0 || rows.length === 0 ? rows : [indent + style.dim('⋮'.padStart(digits)), ...rows];
  });
}

function linesOf({ oldStart, newStart, lines }: DiffHunk): Line[] {
  const all = lines.map((line) => {
    const sign = line[0] ?? ' ';
    const number = sign === '-' ? oldStart : newStart;
    if (sign === ' ' || sign === '-') oldStart++;
    if (sign === ' ' || sign === '+') newStart++;
    return { sign, number, text: revealed(line.slice(1).replace(/\r$/, '')).replaceAll('\n', '␊') };
  });
  const signs = all.map(({ sign }) => sign).join('');
  for (const { index, 0: run } of signs.matchAll(/-[-\\]*\+*/g)) {
    const side = (wanted: string): Line[] => all.slice(index, index + run.length).filter(({ sign }) => sign === wanted);
    markChangedWords(side('-'), side('+'));
  }
  return all;
}

function markChangedWords(removed: Line[], added: Line[]): void {
  const [before = '', after = ''] = [removed, added].map((lines) => lines.map(({ text }) => text).join('\n'));
  if (!after || before.length + after.length > MAX_COMPARED_LENGTH) return;
  const parts = diffWordsWithSpace(before, after, { maxEditLength: 100 }) ?? [];
  const shared = parts.reduce((sum, part) => sum + (part.added || part.removed ? 0 : part.value.trim().length), 0);
  if (shared < MIN_SHARED * Math.min(before.trim().length, after.trim().length)) return;
  for (const [lines, other] of [
    [removed, 'added'],
    [added, 'removed'],
  ] as const) {
    const marks = parts.map((part) =>
      part[other] ? '' : part.value.replace(/[^\n]/g, part.added || part.removed ? 'x' : ' '),
    );
    const byLine = marks.join('').split('\n');
    for (const [index, line] of lines.entries()) line.changed = worthShowing(line.text, byLine[index] ?? '');
  }
}

/** A line that is new as a whole needs no marks, and an indent none unless nothing else has changed. */
function worthShowing(text: string, marks: string): string | undefined {
  const indent = text.search(/\S|$/);
  if (!marks.includes('x', indent)) return marks;
  const isNew = [...text.matchAll(/\S/g)].every(({ index }) => marks[index] === 'x');
  return isNew ? undefined : marks.slice(indent).padStart(marks.length);
}

function withChanges(spans: Span[], changed: string | undefined, emphasis: Span['paint']): Span[] {
  if (!changed) return spans;
  let at = 0;
  return spans.flatMap(({ text, paint }) => {
    const runs = [
      ...changed
        .slice(at, (at += text.length))
        .padEnd(text.length)
        .matchAll(/x+| +/g),
    ];
    return runs.map(({ index, 0: run }) => ({
      text: text.slice(index, index + run.length),
      paint: run[0] === 'x' ? emphasis : paint,
    }));
  });
}

export function countLines(hunks: DiffHunk[], sign: string): number {
  return hunks.reduce((sum, { lines }) => sum + lines.filter((line) => line.startsWith(sign)).length, 0);
}

export function describeHunks(hunks: DiffHunk[]): string {
  return `${counted(countLines(hunks, '+'), 'line')} added, ${countLines(hunks, '-')} removed`;
}

/** A unified diff: its totals and its files, and then each file like an edit. */
export function renderPatch(patch: string, columns: number): string[] {
  const files = parsePatch(patch);
  const width = Math.min(
    columns - 16,
    files.reduce((most, { path }) => Math.max(most, widthOf(asRow(path))), 0),
  );
  const counts = ({ hunks, notes }: PatchedFile): string =>
    [
      hunks.length > 0 && `${style.green(`+${countLines(hunks, '+')}`)} ${style.red(`-${countLines(hunks, '-')}`)}`,
      ...notes.map((note) => style.dim(asRow(note))),
    ]
      .filter(Boolean)
      .join(' ');
  const list = [
    style.bold(`${counted(files.length, 'file')} changed: ${describeHunks(files.flatMap(({ hunks }) => hunks))}`),
    ...files.map((file) => `  ${padded(fit(asRow(file.path), width), width)}  ${counts(file)}`),
  ];
  const diffs = files.flatMap((file) =>
    file.hunks.length > 0 ? ['', style.bold(asRow(file.path)), ...renderHunks(file, '  ', columns)] : [],
  );
  return [...list, ...diffs];
}

type PatchedFile = FileDiff & { notes: string[] };

/** Unlike the library's parser, it takes a patch that was cut short. */
function parsePatch(patch: string): PatchedFile[] {
  const files: PatchedFile[] = [];
  const lines = patch.split('\n');
  let due = 0;
  let inHeader = false;
  for (const line of lines) {
    const [, oldStart, oldCount = 1, newStart, newCount = 1] =
      /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(line) ?? [];
    if ((due > 0 ? /^[-+ \\…]/ : /^[\\…]/).test(line)) {
      // A remark that the patch goes on is shown like git's own remarks.
      files.at(-1)?.hunks.at(-1)?.lines.push(line.replace(/^…/, '\\ …'));
      due -= { ' ': 2, '\\': 0 }[line[0] ?? ''] ?? 1;
    } else if (oldStart) {
      files.at(-1)?.hunks.push({ oldStart: Number(oldStart), newStart: Number(newStart), lines: [] });
      [due, inHeader] = [Number(oldCount) + Number(newCount), false];
    } else if (line) inHeader = readHeader(files, line, inHeader);
  }
  return files;
}

/** Returns whether more lines about the same file may follow. */
function readHeader(files: PatchedFile[], line: string, inHeader: boolean): boolean {
  const [, named] =
    /^(?:diff --git .* "?b\/|(?:---|\+\+\+) "?(?:[ab]\/)?(?!\/dev\/null))(.*?)"?(?:\t.*)?$/.exec(line) ?? [];
  if (line.startsWith('diff ') || !inHeader) files.push({ path: '', hunks: [], notes: [] });
  const file = files.at(-1) as PatchedFile;
  const note = /^(new file|deleted file|rename from .*|new mode .*|Binary)/.exec(line)?.[0];
  const isUnknown = !named && !note && !/^(index|old mode|similarity|rename to|={3}|-{3}|\+{3})/.test(line);
  if (named) file.path = line.includes('"') ? named.replace(/\\([\\"])/g, '$1') : named;
  else if (note) file.notes.push(note === 'Binary' ? 'binary' : note);
  else if (isUnknown) file.notes.push(line);
  return !isUnknown && note !== 'Binary';
}
