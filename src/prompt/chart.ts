import { promptTokens, type Usage } from '../core/blocks.ts';
import type { Inspection } from './report.ts';
import { grouped } from './tokens.ts';

type Shown = Inspection['blocks'][number];

/** In the order that the model reads them. Each has its own mark, so that no colour is needed. */
const KINDS: [mark: string, name: string, holds: (block: Shown) => boolean][] = [
  ['█', 'core prompt and tools', ({ section, role }) => role === 'tools' || ['core', 'tools'].includes(section)],
  ['·', 'pruned results', ({ origin }) => origin.startsWith('pruned ')],
  ['▒', 'tool results', ({ block }) => block.type === 'tool_result'],
  ['▓', 'skills, memory, instructions, environment', ({ section }) => section !== 'conversation'],
  ['▚', 'replies, thinking and calls', ({ role }) => role === 'assistant'],
  ['▄', 'prompts and reminders', () => true],
];
const ORDER = '█▓▄▚▒·';

/** Where the tokens go. `usage` is the endpoint's count for the last request, and `pruned` what pruning has taken out. */
export function chart({ blocks, contextWindow }: Inspection, width: number, usage?: Usage, pruned = 0): string {
  const sums = new Map<string, number>();
  for (const block of blocks) {
    const [mark = ''] = KINDS.find(([, , holds]) => holds(block)) ?? [];
    sums.set(mark, (sums.get(mark) ?? 0) + block.tokens);
  }
  const parts = ORDER.split('').flatMap((mark): Part[] => (sums.has(mark) ? [[mark, sums.get(mark) ?? 0]] : []));
  const total = parts.reduce((sum, [, tokens]) => sum + tokens, 0);
  const percent = (part: number, whole: number): string => `${Math.round((100 * part) / whole)}%`;
  const legend = parts.map(([mark, tokens]) => {
    const name = KINDS.find(([own]) => own === mark)?.[1];
    const saving = mark === '·' ? `, which saves ${grouped(pruned)}` : '';
    return `  ${mark} ${grouped(tokens).padStart(9)} ${percent(tokens, total).padStart(4)}  ${name}${saving}`;
  });
  const share = (part: number, whole: number): string =>
    bar(
      [
        ['█', part],
        ['░', Math.max(0, whole - part)],
      ],
      width,
    );
  const [cached, sent] = usage ? [usage.cache_read_input_tokens, promptTokens(usage)] : [0, 0];
  return [
    'Where they go',
    bar(parts, width),
    ...legend,
    '',
    `The window: ${percent(total, contextWindow)} used, ${grouped(Math.max(0, contextWindow - total))} free`,
    share(total, contextWindow),
    ...(sent > 0
      ? ['', `The last request: ${grouped(cached)} of ${grouped(sent)} from the cache`, share(cached, sent)]
      : []),
  ].join('\n');
}

type Part = [mark: string, tokens: number];

/** No part that has tokens goes without a cell. */
function bar(all: Part[], width: number): string {
  const parts = all.filter(([, tokens]) => tokens > 0);
  const scale = (width - parts.length) / parts.reduce((sum, [, tokens]) => sum + tokens, 0);
  let sum = 0;
  return parts.reduce(
    (row, [mark, tokens], index) => row.padEnd(Math.round((sum += tokens) * scale) + index + 1, mark),
    '',
  );
}
