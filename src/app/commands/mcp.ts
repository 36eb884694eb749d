import type { Command } from '../command.ts';
import type { Runtime } from '../runtime.ts';

/** `/mcp`, and one command for each prompt that a server offers. */
export function mcpCommands(_runtime: Runtime): Command[] {
  return [];
}
