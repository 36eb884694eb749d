import { callsOf } from '../core/blocks.ts';
import type { RequestBody } from '../core/request.ts';
import { blocksOf, type Message } from './history.ts';

/**
 * Has Anthropic's endpoint clear just the results that the log has pruned. `keep` grows with each later call, so
 * the same results are cleared in every request and the cache holds.
 */
export function clearingFor(history: readonly Message[]): RequestBody['context_management'] {
  const cleared = new Set(
    history.flatMap(({ parts }) =>
      parts.flatMap(({ block, clearedTo }) => (clearedTo && block.type === 'tool_result' ? block.tool_use_id : [])),
    ),
  );
  if (cleared.size === 0) return undefined;
  const calls = history.flatMap((message) => callsOf(blocksOf(message)));
  const end = calls.findLastIndex(({ id }) => cleared.has(id)) + 1;
  const spared = new Set(calls.slice(0, end).flatMap(({ id, name }) => (cleared.has(id) ? [] : name)));
  return {
    edits: [
      {
        type: 'clear_tool_uses_20250919',
        trigger: { type: 'tool_uses', value: end },
        keep: { type: 'tool_uses', value: calls.length - end },
        ...(spared.size > 0 && { exclude_tools: [...spared] }),
      },
    ],
  };
}
