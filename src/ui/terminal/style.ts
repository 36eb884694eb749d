import chalk from 'chalk';

const plain = Boolean(process.env.NO_COLOR) || process.env.TERM === 'dumb';

// Text has only the terminal's own 16 colours, which its theme has made readable. Ink paints with this instance too.
chalk.level = plain ? 0 : 1;
export const style = chalk;

export const RESET = plain ? '' : '\x1b[0m';

/** Clickable where the terminal knows OSC 8. Linux's console would print the code. */
export function link(text: string, url: string): string {
  return plain || process.env.TERM === 'linux' ? text : `\x1b]8;;${url}\x1b\\${text}\x1b]8;;\x1b\\`;
}

export function rule(columns: number): string {
  return '─'.repeat(columns);
}

/** Joins the parts that are there. */
export function dotted(...parts: (string | false | 0 | undefined)[]): string {
  return parts.filter(Boolean).join(' · ');
}

export function shortCount(count: number): string {
  if (count < 1000) return String(count);
  return count < 999_950 ? `${Number((count / 1000).toFixed(1))}k` : `${Number((count / 1e6).toFixed(1))}M`;
}

export function duration(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  return seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
}
