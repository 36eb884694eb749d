import corePrompt from '../../../prompts/core.md';
import sayStyle from '../../../prompts/output-styles.md';
import type { OutputStyle } from '../../config/output-styles.ts';
import type { Item, Section } from '../../core/section.ts';
import { asPlainText } from '../../core/text.ts';

/** The advice on coding, which an output style replaces unless it asks to keep it. */
const CODING = /^# Working\n.*?(?=^# )/ms;

/** `replacement` is the user's own system prompt, or an agent type's. */
export function coreSection(appended: string | undefined, replacement: Item | undefined, style?: OutputStyle): Section {
  const text = style?.keepsCoding === false ? corePrompt.replace(CODING, '') : corePrompt;
  const items = [
    replacement ?? { id: 'core', origin: 'prompts/core.md', text },
    ...(style?.prompt
      ? [{ id: 'style', origin: style.origin, text: asPlainText(`\n${sayStyle('frame', style)}`) }]
      : []),
    { id: 'appended', origin: '--append-system-prompt', text: appended ?? '' },
  ];
  return { name: 'core', fixed: true, look: () => ({ items }) };
}
