import type { Command } from '../command.ts';
import type { Runtime } from '../runtime.ts';

/** The skills and command files that the user may start with `/name`. */
export function skillCommands(_runtime: Runtime): Command[] {
  return [];
}
