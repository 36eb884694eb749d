import type { Command } from '../command.ts';

export const configCommands: Command[] = [];
