import { dirname, relative } from 'node:path';
import say from '../../../prompts/sections.md';
import type { Item, Section } from '../../core/section.ts';
import { counted } from '../../core/text.ts';
import { listingBytes } from '../../core/window.ts';
import { firstLines, listLine, offers } from '../listing.ts';
import { type Memory, type MemorySources, readMemories, splitByBudget } from '../memories.ts';

export const MEMORY_GUIDE = 'saving memories';

const LIST_BYTES = 12_000;

/** `guides`: the model is told how to save memories, if it has the tool for that. */
export function memorySection(config: MemorySources, guides: boolean): Section {
  const text = say('memory-guide', { folder: config.memoryDir });
  const guide = { id: MEMORY_GUIDE, origin: 'prompts/sections.md', text };
  let contextWindow = Infinity;
  return {
    name: 'memory',
    look(context) {
      contextWindow = context.model.contextWindow;
      const found = readMemories(config, context);
      const canSave = guides && config.memory.personal && offers(context.tools, 'Write');
      return canSave ? { ...found, items: [guide, ...found.items] } : found;
    },
    arrange(items, isChange) {
      const { whole, listed } = splitByBudget(
        items.filter((item): item is Memory => item.id !== MEMORY_GUIDE),
        contextWindow,
      );
      const bodies = whole.map((memory) => ({
        origin: memory.origin,
        text: say(isChange ? 'memory-updated' : 'memory', { path: memory.shownPath, text: memory.text }),
      }));
      return [
        ...items.filter(({ id }) => id === MEMORY_GUIDE),
        ...bodies,
        ...listsOf(listed, listingBytes(LIST_BYTES, contextWindow)),
      ];
    },
  };
}

function listsOf(memories: readonly Memory[], bytes: number): Omit<Item, 'id'>[] {
  const groups = [false, true]
    .map((shared) => memories.filter((memory) => memory.shared === shared))
    .filter((group) => group.length > 0);
  return groups.map((group) => {
    const folder = group.map(({ shownPath }) => dirname(shownPath)).reduce((a, b) => (b.length < a.length ? b : a));
    const lines = group.map(({ shownPath, description }) => listLine(relative(folder, shownPath), description));
    return {
      origin: `${counted(group.length, 'older memory', 'older memories')}, by description`,
      text: `${say('memory-list', { folder })}\n${firstLines(lines, bytes / groups.length)}`,
    };
  });
}
