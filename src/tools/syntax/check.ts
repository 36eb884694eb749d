import say from '../../../prompts/tools/code.md';
import { clip } from '../../core/text.ts';
import type { TextChange } from '../../core/tool.ts';
import { type Fault, syntaxFaults } from './errors.ts';

const MAX_SHOWN = 3;

/** A line for each syntax error that the change has brought in. */
export async function newSyntaxErrors(
  { path, before, after }: TextChange,
  env: Record<string, string>,
): Promise<string[]> {
  const faults = await syntaxFaults(path, after, env);
  if (faults.length === 0) return [];
  const earlier = before ? await syntaxFaults(path, before, env) : [];
  if (faults.length <= earlier.length) return [];
  const [oldLines, lines] = [before.split('\n'), after.split('\n')];
  const firstChanged = lines.findIndex((line, index) => line !== oldLines[index]) + 1 || lines.length;
  const lastChanged =
    lines.findLastIndex((line, index) => line !== oldLines[index + oldLines.length - lines.length]) + 1;
  const lineOf = ({ first, last }: Fault): number => Math.min(Math.max(firstChanged, first), last);
  const textAt = (all: string[], line: number): string => all[line - 1]?.trim() ?? '';
  const blamedBefore = new Set(earlier.map(({ first }) => textAt(oldLines, first)));
  // In a file that the parser already stumbled over, its errors elsewhere shift with any change.
  const isNew = ({ first, last }: Fault): boolean =>
    earlier.length === 0 ||
    (first <= lastChanged + 1 && last >= firstChanged - 1 && !blamedBefore.has(textAt(lines, first)));
  const byLine = new Map(faults.filter(isNew).map((fault) => [lineOf(fault), fault.what]));
  return [...byLine]
    .slice(0, MAX_SHOWN)
    .map(([line, what]) =>
      say('syntax-error', { line, what: what ? ` (${what})` : '', text: clip(textAt(lines, line), 160) }),
    );
}
