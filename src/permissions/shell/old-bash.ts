// Bash 3.2, which macOS ships, finds the end of `$(…)` by counting quotes and parentheses, also in a here-document.

/** Whether it would end a substitution elsewhere. Where it finds no end, it runs nothing of the command. */
export function endsElsewhere(source: string, substitution: string): boolean {
  if (!/^[$<>]\(/.test(substitution) || !substitution.includes('<<')) return false;
  const text = source.slice(Math.max(source.indexOf(substitution), 0));
  if (!text.startsWith(substitution)) return true;
  // Its patch levels differ on whether a comment hides a quote.
  return [false, true].some((skipsComments) => ![substitution.length, -1].includes(endOf(text, skipsComments)));
}

const CLOSERS: Record<string, string> = { '(': ')', '"': '"', "'": "'", '`': '`' };

function endOf(text: string, skipsComments: boolean): number {
  const open = [')'];
  for (let at = 2; at < text.length; at++) {
    const [character = '', inside] = [text[at], open.at(-1)];
    if (character === inside) open.pop();
    else if (character === '\\' && inside !== "'") at++;
    else if (opens(inside, text.slice(at - 1, at + 1))) open.push(CLOSERS[character] as string);
    else if (skipsComments && inside === ')' && /^\s#/.test(text.slice(at - 1, at + 1)))
      at = `${text}\n`.indexOf('\n', at);
    if (open.length === 0) return at + 1;
  }
  return -1;
}

/** `pair` is a character and the one before it. */
function opens(inside: string | undefined, pair: string): boolean {
  return inside === ')' ? /[("'`]$/.test(pair) : inside === '"' && /\$\(|`$/.test(pair);
}
