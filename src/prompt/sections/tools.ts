import guidance from '../../../prompts/tool-guidance.md';
import type { Item, Section } from '../../core/section.ts';
import { phrases } from '../../core/wording.ts';

const say = phrases(guidance);

export function toolsSection(mcpInstructions: () => Item[]): Section {
  return {
    name: 'tools',
    look({ tools, undeclared }) {
      const names = new Set(tools.map((tool) => tool.name));
      const lines = [
        tools.length > 0 && say('parallel'),
        names.has('Bash') && names.has('Edit') && say('prefer-file-tools'),
      ];
      const deferred = undeclared.length
        ? say('deferred', { names: undeclared.map((tool) => tool.name).join(', ') })
        : '';
      return {
        items: [
          { id: 'guidance', origin: 'prompts/tool-guidance.md', text: lines.filter(Boolean).join('\n') },
          { id: 'deferred tools', origin: 'deferred tools', text: deferred },
          ...mcpInstructions(),
        ],
      };
    },
  };
}
