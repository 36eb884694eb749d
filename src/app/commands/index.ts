import type { Command } from '../command.ts';
import type { Runtime } from '../runtime.ts';
import { skillCommands } from '../skills/commands.ts';
import { configCommands } from './config.ts';
import { conversationCommands } from './conversation.ts';
import { generalCommands } from './general.ts';
import { mcpCommands } from './mcp.ts';
import { modelCommands } from './model.ts';
import { permissionsCommands } from './permissions.ts';
import { promptCommands } from './prompt.ts';

/** Where two share a name, the first wins: a project's own `/init` or `/plan` cannot pass for the built-in one. */
export function allCommands(runtime: Runtime): Command[] {
  const builtIn: Command[] = [
    ...generalCommands(() => builtIn),
    ...conversationCommands,
    ...promptCommands,
    ...modelCommands,
    ...permissionsCommands,
    ...configCommands,
    ...mcpCommands(runtime),
  ];
  return runtime.config.options.disableSlashCommands ? builtIn : [...builtIn, ...skillCommands(runtime.config.catalog)];
}
