import say from '../../../prompts/tools/file-notes.md';

// The model is shown `&lt;` where a file has the `<` of a reminder tag. What it copies must not go back like that.

const REAL = /<\s*\/?\s*system-reminder/i;
const ESCAPED = /&lt;(?=\s*\/?\s*system-reminder)/gi;

export function hasReminderTag(text: string): boolean {
  return REAL.test(text);
}

const isEscaped = (text: string): boolean => text.search(ESCAPED) >= 0;
const unescaped = (text: string): string => text.replace(ESCAPED, '<');

/** The model's texts as it means them for this file. `oldText` is empty when it replaces the whole. */
export function restoreTags(file: string, oldText: string, newText: string): [string, string] {
  const given = `${oldText}\0${newText}`;
  if (!isEscaped(given) || hasReminderTag(given) || !hasReminderTag(file)) return [oldText, newText];
  if (!isEscaped(file)) return [unescaped(oldText), unescaped(newText)];
  if (file.includes(oldText) && !file.includes(unescaped(oldText))) return [oldText, newText];
  throw new Error(say('tag-ambiguous'));
}
