import corePrompt from '../../../prompts/core.md';
import type { Options } from '../../core/options.ts';
import type { Item, Section } from '../../core/section.ts';

/** `replacement` is the user's own system prompt, or an agent type's. */
export function coreSection({ appendSystemPrompt = '' }: Options, replacement: Item | undefined): Section {
  const items = [
    replacement ?? { id: 'core', origin: 'prompts/core.md', text: corePrompt.trim() },
    { id: 'appended', origin: '--append-system-prompt', text: appendSystemPrompt },
  ];
  return { name: 'core', fixed: true, look: () => ({ items }) };
}
