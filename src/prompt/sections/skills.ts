import type { AgentType, Catalog, Skill } from '../../config/catalog.ts';
import { oncePer } from '../../config/text-files.ts';
import type { Item, Section } from '../../core/section.ts';
import { counted } from '../../core/text.ts';
import { shortHash } from '../../host/hash.ts';
import { fitList, listLine, say } from '../listing.ts';

const AGENTS = { phrase: 'agents', noun: 'agent type', bytes: 4000 };
const SKILLS = { phrase: 'skills', noun: 'skill', bytes: 12_000 };

function toItem(noun: string, { name, description, origin }: Skill | AgentType): Item {
  const text = listLine(name, description);
  return { id: `${noun} ${name}`, origin, text, version: shortHash(text) };
}

const agentItems = oncePer((types: readonly AgentType[]) => types.map((type) => toItem(AGENTS.noun, type)));
const skillItems = oncePer((skills: readonly Skill[]) =>
  skills.filter((skill) => skill.modelInvocable).map((skill) => toItem(SKILLS.noun, skill)),
);

/** Names and descriptions only, and only where the model has the tool to use them. */
export function skillsSection(catalog: Catalog): Section {
  return {
    name: 'skills',
    look({ tools }) {
      const has = (wanted: string): boolean => tools.some(({ name }) => name === wanted);
      return {
        items: [
          ...(has('Agent') ? agentItems(catalog.agentTypes()) : []),
          ...(has('Skill') ? skillItems(catalog.skills()) : []),
        ],
        skipped: [...catalog.skipped()],
      };
    },
    arrange: (items, isChange) =>
      [AGENTS, SKILLS].flatMap(({ phrase, noun, bytes }) => {
        const listed = items.filter(({ id }) => id.startsWith(`${noun} `));
        if (!listed[0]) return [];
        const lines = listed.map(({ text }) => text);
        const list = fitList(lines, bytes);
        const count = `${counted(lines.length, noun)}${list === lines.join('\n') ? '' : ', shortened to fit'}`;
        const text = `${say(isChange ? `${phrase}-changed` : phrase)}\n${list}`;
        return { origin: listed.length === 1 ? listed[0].origin : count, text };
      }),
  };
}
