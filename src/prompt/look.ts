import type { TextBlock, Traced } from '../core/blocks.ts';
import { baselineOf, declaredIn, folded } from '../core/chain.ts';
import type { Baseline, Seen, UserContent } from '../core/entry.ts';
import type { Look, Section, SectionContext, Skipped } from '../core/section.ts';
import { asPlainText, reminderPart, textPart } from '../core/text.ts';
import type { Tool } from '../core/tool.ts';
import { changesIn } from './changes.ts';
import { PLACES, type Place } from './layout.ts';
import { offers } from './listing.ts';
import { LAYOUT_CHOICE, layoutFor, type Pipeline } from './pipeline.ts';

export type AgentView = Omit<SectionContext, 'undeclared' | 'told'>;

interface Findings {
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
export async function lookAtSources(pipeline: Pipeline, view: AgentView): Promise<Findings> {
  const baseline = baselineOf(view.chain);
  if (!baseline) {
    // A damaged log may have lost its baseline, and must not lose its history too.
    const hasHistory = view.chain.some(({ type }) => type === 'assistant');
    return takeBaseline(pipeline, view, hasHistory ? 'change' : 'start');
  }
  // Tools that come later, as with a newly trusted server, are reached through ToolSearch, which must be declared.
  const lacksSearch = offers(view.tools, 'ToolSearch') && !declaredIn(baseline).has('ToolSearch');
  const cause = lacksSearch
    ? 'choice of tools'
    : Object.keys(pipeline.choices).find((name) =>
        name === LAYOUT_CHOICE
          ? baseline.layout !== layoutFor(pipeline, view.model, baseline)
          : name in baseline.choices && baseline.choices[name] !== pipeline.choices[name],
      );
  if (!cause) return findChanges(pipeline, view, baseline);
  const notice = `The ${cause} differs from this conversation's, so the next request is not read from the cache.`;
  return { ...(await takeBaseline(pipeline, view, 'change')), notice };
}

export async function takeBaseline(
  pipeline: Pipeline,
  view: AgentView,
  reason: Baseline['reason'],
): Promise<Findings & { content: Baseline }> {
  const layout = layoutFor(pipeline, view.model, baselineOf(view.chain));
  const undeclared = view.tools.filter((tool) => tool.deferred);
  const looks = await lookAt(pipeline.sections, view, undeclared);
  const places: Record<Place, Traced<TextBlock>[]> = { system: [], opening: [], systemMessage: [] };
  const seen: Seen = {};
  for (const [section, { items }] of looks) {
    const { name } = section;
    const listed = PLACES[name][layout];
    const place = listed === 'system' && name !== 'core' && pipeline.ownSystemPrompt ? 'opening' : listed;
    if (!section.fixed) seen[name] = Object.fromEntries(items.map(({ id, text, version }) => [id, version ?? text]));
    for (const { origin, text } of section.arrange?.(items, false) ?? items) {
      const piece = { section: name, origin, text };
      // Some endpoints join blocks with nothing between them.
      const gap = places[place].length > 0 ? '\n' : '';
      const plain = name === 'core' ? text.toWellFormed() : gap + asPlainText(text);
      places[place].push(place === 'opening' ? reminderPart(piece) : textPart(piece, plain));
    }
  }
  const tools = view.tools.filter((tool) => !tool.deferred).map(declare);
  return {
    content: { type: 'baseline', reason, layout, choices: pipeline.choices, tools, ...places, seen },
    skipped: skippedIn(looks),
  };
}

async function findChanges(pipeline: Pipeline, view: AgentView, baseline: Baseline): Promise<Findings> {
  const declared = declaredIn(baseline);
  const undeclared = view.tools.filter((tool) => !declared.has(tool.name));
  const live = pipeline.sections.filter((section) => !section.fixed);
  const looks = await lookAt(live, view, undeclared);
  const parts: Traced[] = [];
  const seen: Seen = {};
  for (const [section, look] of looks) {
    const changes = changesIn(section, look, seenOf(view.chain)[section.name] ?? {});
    if (!changes) continue;
    parts.push(...changes.pieces.map(reminderPart));
    seen[section.name] = changes.seen;
  }
  return {
    content: parts.length > 0 ? { type: 'user', kind: 'change', parts, seen } : undefined,
    skipped: skippedIn(looks),
  };
}

export async function lookAt(
  sections: readonly Section[],
  view: AgentView,
  undeclared: readonly Tool[] = [],
): Promise<[Section, Look][]> {
  const seen = seenOf(view.chain);
  // Last first, so that git is at work while the files are read.
  const looking = sections.toReversed().map(async (section): Promise<[Section, Look]> => {
    const look = await section.look({ ...view, undeclared, told: seen[section.name] ?? {} });
    return [section, { ...look, items: look.items.filter((item) => item.text.trim()) }];
  });
  return Promise.all(looking.reverse());
}

function skippedIn(looks: [Section, Look][]): Skipped[] {
  return looks.flatMap(([, look]) => look.skipped ?? []);
}

function declare({ name, description, schema, origin }: Tool): Baseline['tools'][number] {
  const block = { name, description: asPlainText(description), input_schema: { type: 'object' as const, ...schema } };
  return { section: 'tools', origin: origin ?? 'built-in', block };
}
