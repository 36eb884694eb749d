import { structuredPatch } from 'diff';
import say from '../../prompts/changes.md';
import type { Piece } from '../core/blocks.ts';
import type { Item, Look, Section, SectionContext } from '../core/section.ts';
import { clip } from '../core/text.ts';

/** A shorter text is clearer told whole than as a patch. */
const PATCH_FROM_CHARACTERS = 600;

/** Starts the logged id of a news item. */
const NEWS = 'news:';

interface Changes {
  pieces: Piece[];
  /** What the log must remember as told. */
  seen: Record<string, string | null>;
}

/** How one section differs from what the model was told, in words for the model. */
export function changesIn(section: Section, look: Look, told: SectionContext['told']): Changes | undefined {
  const { items, unavailable = [] } = look;
  const news = look.news?.map((item) => ({ ...item, id: `${NEWS}/${item.id}` })) ?? [];
  const changed = [...items, ...news].filter(({ id, text, version }) => told[id] !== (version ?? text));
  const present = new Set(items.map(({ id }) => id));
  const isKept = (id: string): boolean => [NEWS, ...unavailable].some((kept) => `${id}/`.startsWith(`${kept}/`));
  const gone = Object.keys(told).filter((id) => !present.has(id) && told[id] && !isKept(id));
  if (changed.length === 0 && gone.length === 0) return undefined;

  const blocks = section.arrange?.(changed, true) ?? changed.map((item) => retell(item, told[item.id]));
  const ids = clip(gone.join(', '), 1000);
  const notices = gone.length > 0 ? [{ origin: ids, text: say('gone', { ids }) }] : [];
  return {
    pieces: [...notices, ...blocks].map(({ origin, text }) => ({ section: section.name, origin, text })),
    seen: Object.fromEntries([
      ...gone.map((id) => [id, null]),
      ...changed.map(({ id, text, version }) => [id, version ?? text]),
    ]) as Changes['seen'],
  };
}

function retell(item: Item, before: string | null | undefined): Item {
  if (!before) return item;
  const patch = item.text.length < PATCH_FROM_CHARACTERS ? undefined : patchBetween(before, item.text);
  const isBrief = patch && patch.length < item.text.length / 2;
  return {
    ...item,
    text: isBrief ? say('patched', { origin: item.origin, patch }) : say('changed', { text: item.text }),
  };
}

function patchBetween(before: string, after: string): string | undefined {
  const patch = structuredPatch('', '', `${before}\n`, `${after}\n`, '', '', { context: 1, maxEditLength: 400 });
  const brief = (line: string): string => (line.startsWith(' ') ? clip(line, 100) : line);
  return patch?.hunks.map(({ lines }) => ['@@', ...lines.map(brief)].join('\n')).join('\n');
}
