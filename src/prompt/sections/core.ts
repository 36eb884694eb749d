import corePrompt from '../../../prompts/core.md';
import type { Config } from '../../config/config.ts';
import type { Item, Section } from '../../core/section.ts';

export function coreSection({ options }: Config, persona?: Item): Section {
  const own =
    options.systemPrompt === undefined
      ? { id: 'core', origin: 'prompts/core.md', text: corePrompt.trim() }
      : { id: 'core', origin: '--system-prompt', text: options.systemPrompt };
  const appended = { id: 'appended', origin: '--append-system-prompt', text: options.appendSystemPrompt ?? '' };
  return { name: 'core', fixed: true, look: () => ({ items: [persona ?? own, appended] }) };
}
