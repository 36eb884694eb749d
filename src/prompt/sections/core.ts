import corePrompt from '../../../prompts/core.md';
import type { Item, Section } from '../../core/section.ts';

/** `replacement` is the user's own system prompt, or an agent type's. */
export function coreSection(appended: string | undefined, replacement: Item | undefined): Section {
  const items = [
    replacement ?? { id: 'core', origin: 'prompts/core.md', text: corePrompt },
    { id: 'appended', origin: '--append-system-prompt', text: appended ?? '' },
  ];
  return { name: 'core', fixed: true, look: () => ({ items }) };
}
