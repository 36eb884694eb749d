import { structuredPatch } from 'diff';
import { clip, counted } from '../../core/text.ts';
import type { DiffHunk } from '../../core/tool.ts';
import { applySplices, countChanges, MAX_LINE_EDITS, MAX_SEPARATE_SPLICES, type Splice, withLf } from './line-ends.ts';

const CONTEXT_LINES = 3;
const CONTEXT_CHARACTERS = 2000;
const MAX_LINES = 5000;
const MAX_LINE_LENGTH = 10_000;

interface Region {
  from: number;
  to: number;
  splices: Splice[];
}

/** Compares only the surroundings of each splice, so the work follows the change and not the file. */
export function hunksOf(text: string, splices: Splice[]): DiffHunk[] {
  let linesBefore = 0;
  let countedTo = 0;
  let growth = 0;
  const hunks = regionsOf(text, splices.slice(0, MAX_SEPARATE_SPLICES)).flatMap((region) => {
    const before = text.slice(region.from, region.to);
    const after = applySplices(text, region.splices, region.from, region.to);
    linesBefore += countNewlines(text.slice(countedTo, region.from));
    countedTo = region.from;
    const found = compare(before, after).map(({ oldStart, newStart, lines }) => ({
      oldStart: oldStart + linesBefore,
      newStart: newStart + linesBefore + growth,
      lines: lines
        .filter((line) => !line.startsWith('\\'))
        .map((line) => clip(line.replace(/\r$/, ''), MAX_LINE_LENGTH)),
    }));
    growth += countNewlines(after) - countNewlines(before);
    return found;
  });
  const unseen = countChanges(splices) - MAX_SEPARATE_SPLICES;
  if (unseen > 0) hunks.at(-1)?.lines.push(` … and ${counted(unseen, 'more change')}`);
  return hunks;
}

function regionsOf(text: string, splices: Splice[]): Region[] {
  const regions: Region[] = [];
  for (const splice of splices) {
    const above = text.slice(Math.max(splice.start - CONTEXT_CHARACTERS, 0), splice.start).split('\n');
    const below = text.slice(splice.end, splice.end + CONTEXT_CHARACTERS).split(/(?<=\n)/, CONTEXT_LINES + 1);
    const from = splice.start - above.slice(-CONTEXT_LINES - 1).join('\n').length;
    const to = splice.end + below.join('').length;
    const last = regions.at(-1);
    if (last && from <= last.to) Object.assign(last, { to, splices: [...last.splices, splice] });
    else regions.push({ from, to, splices: [splice] });
  }
  return regions;
}

function compare(before: string, after: string): DiffHunk[] {
  const options = { context: CONTEXT_LINES, maxEditLength: MAX_LINE_EDITS };
  const isComparable = before && Math.abs(countNewlines(before) - countNewlines(after)) <= MAX_LINE_EDITS;
  const patch = isComparable ? structuredPatch('', '', before, after, '', '', options) : undefined;
  return patch?.hunks ?? [{ oldStart: 1, newStart: 1, lines: [...marked('-', before), ...marked('+', after)] }];
}

function marked(sign: string, text: string): string[] {
  if (!text) return [];
  const lines = withLf(text).replace(/\n$/, '');
  const unseen = countNewlines(lines) + 1 - MAX_LINES;
  const shown = lines.split('\n', MAX_LINES).map((line) => sign + line);
  return unseen > 0 ? [...shown, `${sign}… and ${counted(unseen, 'more line')}`] : shown;
}

export function countNewlines(text: string): number {
  let count = 0;
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) count++;
  return count;
}
