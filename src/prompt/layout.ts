import type { LayoutName, SectionName } from '../core/section.ts';

/** `opening` leads the first user message, as reminders. `systemMessage` follows that message. */
export type Place = 'system' | 'opening' | 'systemMessage';

export const LAYOUTS: Record<LayoutName, Record<SectionName, Place>> = {
  native: {
    core: 'system',
    tools: 'system',
    skills: 'systemMessage',
    memory: 'opening',
    instructions: 'opening',
    environment: 'opening',
  },
  portable: {
    core: 'system',
    tools: 'system',
    skills: 'system',
    memory: 'system',
    instructions: 'system',
    environment: 'opening',
  },
};
