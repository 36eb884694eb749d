import type { LayoutName, SectionName } from '../core/section.ts';

/** `opening` leads the first user message, as reminders. `systemMessage` follows that message. */
export type Place = 'system' | 'opening' | 'systemMessage';

export const PLACES: Record<SectionName, Record<LayoutName, Place>> = {
  core: { native: 'system', portable: 'system' },
  tools: { native: 'system', portable: 'system' },
  skills: { native: 'systemMessage', portable: 'system' },
  memory: { native: 'opening', portable: 'system' },
  instructions: { native: 'opening', portable: 'system' },
  environment: { native: 'opening', portable: 'opening' },
};
