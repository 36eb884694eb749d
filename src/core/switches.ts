/** How a variable says yes. */
export function isOn(text = ''): boolean {
  return /^(1|true|yes|on)$/i.test(text.trim());
}

/** A variable's whole number above 0, if it holds one. */
export function countIn(text = ''): number | undefined {
  return /^\s*[1-9]\d*\s*$/.test(text) ? Number(text) : undefined;
}

/** Node fires a longer timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** A time limit that a timer can take, if the value is a number above 0. */
export function millisecondsIn(value: string | number | undefined): number | undefined {
  return Number(value) > 0 ? Math.min(Math.ceil(Number(value)), LONGEST_TIMER_MS) : undefined;
}

export function allowsBackground(env: Record<string, string>): boolean {
  return !isOn(env.CLAUDE_CODE_DISABLE_BACKGROUND_TASKS);
}
