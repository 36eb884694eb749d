import { RESERVED_COMMAND } from '../../config/definitions.ts';
import type { Command } from '../command.ts';
import { BUILT_IN } from '../handle.ts';
import type { Runtime } from '../runtime.ts';
import { skillCommands } from '../skills/commands.ts';
import { asideCommands } from './aside.ts';
import { configCommands } from './config.ts';
import { conversationCommands } from './conversation.ts';
import { generalCommands } from './general.ts';
import { goalCommand } from './goal.ts';
import { mcpCommands } from './mcp.ts';
import { memoryCommands } from './memory.ts';
import { modelCommands } from './model.ts';
import { outputStyleCommand } from './output-style.ts';
import { permissionsCommands } from './permissions.ts';
import { pluginCommand } from './plugin.ts';
import { promptCommands } from './prompt.ts';
import { reviewCommands } from './review.ts';
import { sandboxCommand } from './sandbox.ts';

/** Common names for skills. These also give way to the short name of a plugin's skill or of a file in a folder. */
const YIELDING = /^((code-|security-)?review|simplify|btw|recap|branch|cd)$/;

/** A file takes a built-in command's name, which then goes by `/builtin:name`. Where two share an alias, the first wins. */
export function allCommands(runtime: Runtime): Command[] {
  const builtIn: Command[] = [
    ...generalCommands(() => builtIn),
    ...conversationCommands,
    ...asideCommands,
    ...reviewCommands(),
    goalCommand,
    ...promptCommands,
    ...memoryCommands,
    ...modelCommands,
    ...permissionsCommands,
    sandboxCommand,
    ...configCommands,
    outputStyleCommand,
    pluginCommand,
    ...mcpCommands(runtime),
  ];
  const files = skillCommands(runtime.config.catalog).filter(({ name }) => !RESERVED_COMMAND.test(name));
  const taken = new Set(
    files.flatMap(({ name, aliases = [] }) => [name, ...aliases.filter((alias) => YIELDING.test(alias))]),
  );
  const renamed = builtIn.map((command) => ({
    ...command,
    builtIn: command.name,
    name: taken.has(command.name) ? BUILT_IN + command.name : command.name,
    aliases: command.aliases?.filter((alias) => !taken.has(alias)),
  }));
  return [...renamed, ...files];
}
