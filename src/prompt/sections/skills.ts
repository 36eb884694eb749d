import say from '../../../prompts/sections.md';
import type { Catalog } from '../../config/catalog.ts';
import type { AgentType, Skill } from '../../config/definitions.ts';
import { oncePer } from '../../core/once-per.ts';
import type { Item, Section, Skipped } from '../../core/section.ts';
import { counted } from '../../core/text.ts';
import { shortHash } from '../../host/hash.ts';
import { COVERED_BY_RULE, fitList, listLine, offers } from '../listing.ts';

const AGENTS = { phrase: 'agents', noun: 'agent type', bytes: 4000 } as const;
const SKILLS = { phrase: 'skills', noun: 'skill', bytes: 12_000 } as const;

const toItem = oncePer((entry: Skill | AgentType): Item => {
  const text = listLine(entry.name, entry.description);
  const { noun } = 'body' in entry ? SKILLS : AGENTS;
  return { id: `${noun} ${entry.name}`, origin: entry.origin, text, version: shortHash(text) };
});

/** Names and descriptions only, and only where the model has the tool to use them. */
export function skillsSection(catalog: Catalog, otherSkipped: readonly Skipped[]): Section {
  // Following a link costs too much to do for every skill at every step.
  let checked: readonly Skill[] = [];
  let refused = new Set<Skill>();
  /** What was listed, so that a file that breaks can be told from one that is gone. */
  let known: Item[] = [];
  let contextWindow = Infinity;
  return {
    name: 'skills',
    look({ tools, canRead, newTurn, model }) {
      contextWindow = model.contextWindow;
      const { skipped, ...found } = catalog.listed();
      const skills = offers(tools, 'Skill') ? found.skills : [];
      if (newTurn || skills !== checked)
        refused = new Set(skills.filter(({ linked, origin }) => linked && !canRead(origin)));
      checked = skills;
      const usable = skills.filter((skill) => skill.modelInvocable && !refused.has(skill));
      const items = [...(offers(tools, 'Agent') ? found.agentTypes : []), ...usable].map(toItem);
      const broken = new Set(skipped.flatMap(({ path, needsFix }) => (needsFix ? path : [])));
      const unavailable = known.filter(
        ({ origin }) => broken.has(origin) && !items.some((item) => item.origin === origin),
      );
      known = [...items, ...unavailable];
      return {
        items,
        unavailable: unavailable.map(({ id }) => id),
        skipped: [
          ...skipped,
          ...otherSkipped,
          ...[...refused].map(({ origin }) => ({ path: origin, reason: COVERED_BY_RULE })),
        ],
      };
    },
    arrange: (items, isChange) =>
      [AGENTS, SKILLS].flatMap(({ phrase, noun, bytes }) => {
        const listed = items.filter(({ id }) => id.startsWith(`${noun} `));
        if (!listed[0]) return [];
        const lines = listed.map(({ text }) => text);
        const list = fitList(lines, bytes, contextWindow);
        const count = `${counted(lines.length, noun)}${list === lines.join('\n') ? '' : ', shortened to fit'}`;
        const text = `${say(isChange ? `${phrase}-changed` : phrase)}\n${list}`;
        return { origin: listed.length === 1 ? listed[0].origin : count, text };
      }),
  };
}
