import { resolve } from 'node:path';
import { isatty } from 'node:tty';
import { loadConfig } from '../config/config.ts';
import type { Options } from '../core/options.ts';
import { VERSION } from '../core/version.ts';
import { writeError } from '../print/streams.ts';
import { refuseClaudeCommand } from './claude-flags.ts';
import { commandLine, optionsFrom, type RunFlags, withRunFlags } from './flags.ts';
import type { Lifetime } from './lifetime.ts';
import { runScripted, type ScriptFlags, withScriptFlags } from './scripted.ts';
import { SUBCOMMANDS } from './subcommands.ts';

interface Flags extends RunFlags, ScriptFlags {
  print?: boolean;
  showConfig?: boolean;
}

export async function runCommand(args: string[], lifetime: Lifetime): Promise<number> {
  refuseClaudeCommand(args);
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
  withScriptFlags(withRunFlags(command)).parse(args, { from: 'user' });
  const flags = command.opts<Flags>();
  const prompt = command.args.join(' ');
  const interactive = !flags.print && isatty(0) && isatty(1);
  const options = optionsFrom(flags, interactive ? 'repl' : 'none');
  if (flags.showConfig) return (await import('./show-config.ts')).showConfig(loadConfig(options));
  if (options.worktree !== undefined) await enterWorktree(options, lifetime);
  if (!interactive) return runScripted(options, flags, prompt, lifetime);
  const { runInteractive } = await import('./interactive.ts');
  return runInteractive(options, flags.resume === true ? '/resume' : prompt, lifetime);
}

/** Moves `options` into the worktree. The paths in flags keep the meaning that they had where they were typed. */
async function enterWorktree(options: Options, lifetime: Lifetime): Promise<void> {
  const { cwd, worktree: name, env } = options;
  const { openWorktree } = await import('../agent/worktree.ts');
  const worktree = await openWorktree(cwd, (name !== true && name) || undefined, env);
  lifetime.atEnd(async () => {
    const kept = await worktree.release();
    if (kept) writeError(kept);
  });
  // JSON text, a path from the home folder and an empty value stay as they are.
  const anchored = (value: string): string => (/^\s*([{~]|$)/.test(value) ? value : resolve(cwd, value));
  options.settings &&= anchored(options.settings);
  for (const flag of ['addDir', 'mcpConfig', 'pluginDir'] as const) options[flag] = options[flag]?.map(anchored);
  options.cwd = worktree.path;
}
