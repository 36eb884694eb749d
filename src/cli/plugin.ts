import { isatty } from 'node:tty';
import { withPluginCommands } from '../app/plugins/command.ts';
import { writeOut } from '../print/streams.ts';
import { confirm } from './confirm.ts';
import { commandLine, plainConfig } from './flags.ts';
import type { Lifetime } from './lifetime.ts';

export async function runPlugin(args: string[], lifetime: Lifetime): Promise<number> {
  const stop = new AbortController();
  lifetime.atEnd(() => stop.abort());
  await withPluginCommands(commandLine('mini-agent plugin', 'Install and manage plugins and their marketplaces.'), {
    config: plainConfig,
    signal: stop.signal,
    print: (text) => writeOut(`${text}\n`),
    confirm: async (question) => (isatty(0) ? confirm(question) : undefined),
  }).parseAsync(args, { from: 'user' });
  return 0;
}
