import type { Command } from '../command.ts';

export const promptCommands: Command[] = [];
