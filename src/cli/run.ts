import { isatty } from 'node:tty';
import { openApp } from '../app/app.ts';
import { lacksKey, NO_KEY_ADVICE } from '../app/runtime.ts';
import { loadConfig } from '../config/config.ts';
import type { Block } from '../core/blocks.ts';
import { UsageError } from '../core/errors.ts';
import type { Options } from '../core/options.ts';
import { VERSION } from '../core/version.ts';
import { readPipedInput } from '../print/stdin.ts';
import { writeError } from '../print/streams.ts';
import { printText } from '../print/text.ts';
import { commandLine, optionsFrom, type RunFlags, withRunFlags } from './flags.ts';
import type { Lifetime } from './lifetime.ts';
import { SUBCOMMANDS } from './subcommands.ts';

interface Flags extends RunFlags {
  print?: boolean;
  showConfig?: boolean;
}

export async function runCommand(args: string[], lifetime: Lifetime): Promise<number> {
  const command = commandLine('mini-agent', 'A terminal coding agent that shows you exactly what the model sees.')
    .argument('[prompt...]')
    .version(VERSION, '-v, --version')
    .option('-p, --print', 'answer one prompt and exit')
    .option('-w, --worktree [name]', 'work in a new git worktree')
    .option('--show-config', 'print each setting and where it comes from')
    .addHelpText(
      'after',
      `\nCommands:\n${SUBCOMMANDS.map(({ name, summary }) => `  ${name.padEnd(10)}${summary}`).join('\n')}`,
    );
  withRunFlags(command).parse(args, { from: 'user' });
  const flags = command.opts<Flags>();
  const prompt = command.args.join(' ');
  const interactive = !flags.print && isatty(0) && isatty(1);
  const options = optionsFrom(flags, interactive ? 'repl' : 'none');
  if (flags.showConfig) return (await import('./show-config.ts')).showConfig(loadConfig(options));
  if (options.worktree) options.cwd = await enterWorktree(options, lifetime);
  if (interactive)
    return (await import('./interactive.ts')).runInteractive(
      options,
      flags.resume === true ? '/resume' : prompt,
      lifetime,
    );

  const config = loadConfig(options);
  if (lacksKey(config)) throw new UsageError(NO_KEY_ADVICE);
  const input = await gatherInput(prompt);
  const app = await openApp(config);
  lifetime.atEnd(() => app.close());
  return printText(app, input);
}

async function gatherInput(prompt: string): Promise<string | Block[]> {
  const piped = await readPipedInput(prompt !== '');
  const texts = [piped, prompt].filter((text) => text.trim());
  if (texts.length > 0) return texts.map((text) => ({ type: 'text', text }));
  throw new UsageError(
    'No prompt was given. Pass it straight after -p, as in: mini-agent -p "fix the test", or pipe it in.',
  );
}

async function enterWorktree({ cwd, worktree: name, env }: Options, lifetime: Lifetime): Promise<string> {
  const { openWorktree } = await import('../agent/worktree.ts');
  const worktree = await openWorktree(cwd, name === true ? undefined : name, env);
  lifetime.atEnd(async () => {
    const kept = await worktree.release();
    if (kept) writeError(kept);
  });
  return worktree.path;
}
