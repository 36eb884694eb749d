import type { Command } from '../command.ts';

export const conversationCommands: Command[] = [];
