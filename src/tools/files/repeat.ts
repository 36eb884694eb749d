import { callsOf, textOf } from '../../core/blocks.ts';
import { beginsHistory, folded } from '../../core/chain.ts';
import type { ToolContext } from '../../core/tool.ts';
import type { Reading } from './known.ts';
import { numbered } from './page.ts';

interface Shown {
  stamp: string;
  text: string;
  /** Absent for a file attached to a prompt. */
  callId?: string;
}

/** Fewer characters than this are sent again, which spares the model a look back. */
const MIN_LENGTH = 300;

/** For each file, the numbered lines of it that the request still holds, oldest first. */
const shownOf = folded(
  () => new Map<string, Shown[]>(),
  (shown, entry) => {
    if (beginsHistory(entry)) shown.clear();
    if (entry.type === 'prune') {
      // A pruned result still marks that another version was shown.
      for (const one of [...shown.values()].flat()) if (Object.hasOwn(entry.notes, one.callId ?? '')) one.text = '';
    }
    if (entry.type !== 'user') return shown;
    for (const [path, stamp] of Object.entries(entry.files ?? {})) {
      const texts = entry.parts.flatMap(({ block, section, origin }): Shown[] => {
        if (block.type === 'tool_result') return [{ stamp, text: textOf(block.content), callId: block.tool_use_id }];
        return section === 'attachment' && path.endsWith(origin) ? [{ stamp, text: textOf([block]) }] : [];
      });
      shown.set(path, [...(shown.get(path) ?? []), ...texts.filter(({ text }) => text.includes('→'))]);
    }
    return shown;
  },
);

/** Whether the model has these very lines in an earlier result, and has been shown no other version since. */
export function isRepeat(path: string, stamp: string, { content, shown }: Reading, context: ToolContext): boolean {
  const { chain } = context.log;
  // What a mention or a skill reads may be meant for another conversation.
  const calls = callsOf(chain.findLast((entry) => entry.type === 'assistant')?.content ?? []);
  if (!calls.some(({ id }) => id === context.callId)) return false;
  const rows = textOf(content).split('\n');
  const count = shown.last - shown.first + 1;
  const lines = rows.slice(0, count).join('\n');
  const hasCutLine = rows[count]?.startsWith(numbered(shown.last + 1, ''));
  if (lines.length < MIN_LENGTH || hasCutLine) return false;
  const holds = ({ text }: Shown): boolean => `\n${text}\n`.includes(`\n${lines}\n`);
  const deciding = shownOf(chain)
    .get(path)
    ?.findLast((earlier) => earlier.stamp !== stamp || holds(earlier));
  return deciding !== undefined && holds(deciding);
}
