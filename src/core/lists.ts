/** Splits tool names and rules at commas and spaces, but not inside a rule's parentheses. */
export function splitList(text: string): string[] {
  const items = [''];
  let depth = 0;
  for (const character of text) {
    if (character === '(') depth++;
    if (character === ')' && depth > 0) depth--;
    if (depth === 0 && /[\s,]/.test(character)) items.push('');
    else items[items.length - 1] += character;
  }
  return items.filter(Boolean);
}
