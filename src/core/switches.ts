/** How a variable says yes. */
export function isOn(text = ''): boolean {
  return /^(1|true|yes|on)$/i.test(text.trim());
}

/** A variable's whole number above 0, if it holds one. */
export function countIn(text = ''): number | undefined {
  return /^\s*[1-9]\d*\s*$/.test(text) ? Number(text) : undefined;
}

export function allowsBackground(env: Record<string, string>): boolean {
  return !isOn(env.CLAUDE_CODE_DISABLE_BACKGROUND_TASKS);
}
