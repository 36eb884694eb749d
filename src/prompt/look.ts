import changeTexts from '../../prompts/changes.md';
import type { Piece, TextBlock, Traced } from '../core/blocks.ts';
import { baselineOf, folded } from '../core/chain.ts';
import type { Baseline, Seen, UserContent } from '../core/entry.ts';
import type { Look, Moment, Section, Skipped } from '../core/section.ts';
import { asPlainText, reminderPart, textPart } from '../core/text.ts';
import type { Tool } from '../core/tool.ts';
import { phrases } from '../core/wording.ts';
import { LAYOUTS, type Place } from './layout.ts';
import { layoutFor, type Pipeline } from './pipeline.ts';

const say = phrases(changeTexts);

export type Situation = Omit<Moment, 'undeclared'>;

export interface Findings {
  /** What to log: a baseline, the changes since the last look, or nothing. */
  content?: Baseline | UserContent;
  /** Tells the user what a new baseline costs. */
  notice?: string;
  skipped: Skipped[];
}

const seenOf = folded<Seen>(
  () => ({}),
  (seen, entry) => {
    if (entry.type === 'baseline') return entry.seen;
    if (entry.type !== 'user' || !entry.seen) return seen;
    const updates = Object.entries(entry.seen).map(([section, items]) => [section, { ...seen[section], ...items }]);
    return { ...seen, ...(Object.fromEntries(updates) as Seen) };
  },
);

/** Looks at every source and says what the log must gain before the next request. It logs nothing itself. */
export async function lookAtSources(pipeline: Pipeline, situation: Situation): Promise<Findings> {
  const baseline = baselineOf(situation.chain);
  if (!baseline) return takeBaseline(pipeline, situation, 'start');
  const changed = Object.keys(pipeline.choices).find(
    (name) => name in baseline.choices && baseline.choices[name] !== pipeline.choices[name],
  );
  const cause = changed ?? (baseline.layout === layoutFor(pipeline, situation.model) ? undefined : 'prompt layout');
  if (!cause) return findChanges(pipeline, situation, baseline);
  const notice = `The ${cause} differs from this conversation's, so the next request is not read from the cache.`;
  return { ...(await takeBaseline(pipeline, situation, 'change')), notice };
}

export async function takeBaseline(
  pipeline: Pipeline,
  situation: Situation,
  reason: Baseline['reason'],
): Promise<Findings & { content: Baseline }> {
  const layout = layoutFor(pipeline, situation.model);
  const undeclared = situation.tools.filter((tool) => tool.deferred);
  const looks = await lookAt(pipeline.sections, { ...situation, undeclared });
  const places: Record<Place, Traced<TextBlock>[]> = { system: [], opening: [], systemMessage: [] };
  const seen: Seen = {};
  for (const [{ name }, { items }] of looks) {
    const place = LAYOUTS[layout][name];
    seen[name] = Object.fromEntries(items.map((item) => [item.id, item.text]));
    for (const { origin, text } of items) {
      const piece = { section: name, origin, text };
      const plain = name === 'core' ? text.toWellFormed() : asPlainText(text);
      places[place].push(place === 'opening' ? reminderPart(piece) : textPart(piece, plain));
    }
  }
  const tools = situation.tools.filter((tool) => !tool.deferred).map(declare);
  return {
    content: { type: 'baseline', reason, layout, choices: pipeline.choices, tools, ...places, seen },
    skipped: looks.flatMap(([, look]) => look.skipped ?? []),
  };
}

async function findChanges(pipeline: Pipeline, situation: Situation, baseline: Baseline): Promise<Findings> {
  const declared = new Set(baseline.tools.map(({ block }) => ('name' in block ? block.name : '')));
  const undeclared = situation.tools.filter((tool) => !declared.has(tool.name));
  const looks = await lookAt(
    pipeline.sections.filter((section) => !section.fixed),
    { ...situation, undeclared },
  );
  const pieces: Piece[] = [];
  const seen: Seen = {};
  for (const [{ name: section }, { items, unavailable = [] }] of looks) {
    const before = seenOf(situation.chain)[section] ?? {};
    const tell = (id: string, origin: string, text: string, now: string | null): void => {
      pieces.push({ section, origin, text });
      seen[section] = { ...seen[section], [id]: now };
    };
    for (const { id, origin, text } of items) {
      if (before[id] !== text) tell(id, origin, before[id] ? say('changed', { text }) : text, text);
    }
    const present = new Set([...items.map((item) => item.id), ...unavailable]);
    for (const [id, text] of Object.entries(before)) {
      if (text && !present.has(id)) tell(id, id, say('gone', { id }), null);
    }
  }
  return {
    content: pieces.length ? { type: 'user', kind: 'change', parts: pieces.map(reminderPart), seen } : undefined,
    skipped: looks.flatMap(([, look]) => look.skipped ?? []),
  };
}

function lookAt(sections: readonly Section[], moment: Moment): Promise<[Section, Look][]> {
  return Promise.all(
    sections.map(async (section): Promise<[Section, Look]> => {
      const look = await section.look(moment);
      return [section, { ...look, items: look.items.filter((item) => item.text.trim()) }];
    }),
  );
}

function declare({ name, description, schema, origin }: Tool): Baseline['tools'][number] {
  const block = { name, description: asPlainText(description), input_schema: { type: 'object' as const, ...schema } };
  return { section: 'tools', origin: origin ?? 'built-in', block };
}
