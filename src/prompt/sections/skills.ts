import type { Catalog } from '../../config/catalog.ts';
import type { Section } from '../../core/section.ts';

export function skillsSection(catalog: Catalog): Section {
  const list = (title: string, entries: readonly { name: string; description: string }[]): string =>
    entries.length ? [title, ...entries.map(({ name, description }) => `- ${name}: ${description}`)].join('\n') : '';
  return {
    name: 'skills',
    look: () => ({
      items: [
        { id: 'agent types', origin: 'agent types', text: list('Agent types:', catalog.agentTypes()) },
        { id: 'skills', origin: 'skills', text: list('Skills:', catalog.skills()) },
      ],
    }),
  };
}
