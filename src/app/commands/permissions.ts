import type { Command } from '../command.ts';

export const permissionsCommands: Command[] = [];
