import { basename } from 'node:path';
import { isatty } from 'node:tty';
import { worktreeFromHook } from '../agent/worktree-hooks.ts';
import { openApp } from '../app/app.ts';
import { describeAgent, describeConfig } from '../app/config-report.ts';
import { Runtime } from '../app/runtime.ts';
import { type Config, loadConfig } from '../config/config.ts';
import { optionsIn } from '../config/places.ts';
import type { Options } from '../core/options.ts';
import { VERSION } from '../core/version.ts';
import { openWorktree, UNTRUSTED_CHECKOUT } from '../host/worktree.ts';
import { trustsRepository } from '../permissions/shell/repository.ts';
import { reportOnStderr, writeError, writeOut } from '../print/streams.ts';
import { loadRepl } from '../ui/load.ts';
import { askFirstQuestions } from './first-start.ts';
import { commandLine, optionsFrom, type RunFlags, withRunFlags } from './flags.ts';
import type { Lifetime } from './lifetime.ts';
import { parseWithPrompt, refuseCommand } from './prompt-words.ts';
import { runScripted, type ScriptFlags, withScriptFlags } from './scripted.ts';
import { SUBCOMMANDS } from './subcommands.ts';

interface Flags extends RunFlags, ScriptFlags {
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
  const prompt = parseWithPrompt(withScriptFlags(withRunFlags(command)), args);
  const flags = command.opts<Flags>();
  if (!flags.print && !args.includes('--')) refuseCommand(prompt, SUBCOMMANDS);
  const interactive = !flags.print && isatty(0) && isatty(1);
  const given = optionsFrom(flags, interactive ? 'repl' : 'none');
  if (flags.showConfig) return showConfig(loadConfig(given));
  const options = given.worktree === undefined ? given : await inWorktree(given, lifetime);
  if (!interactive) return runScripted(options, flags, prompt, lifetime);

  return runInteractive(options, flags.resume === true ? '/builtin:resume' : prompt, lifetime);
}

function unstartedRuntime(config: Config): Runtime {
  return new Runtime(config, reportOnStderr, async () => undefined);
}

function showConfig(config: Config): number {
  // First, so that it is there to read when a setting keeps the agent from starting.
  writeOut(`${describeConfig(config)}\n\n`);
  writeOut(`${describeAgent(unstartedRuntime(config))}\n`);
  return 0;
}

/** Opens the worktree, and resolves to the options for a run there. */
async function inWorktree(options: Options, lifetime: Lifetime): Promise<Options> {
  const { cwd, worktree: name } = options;
  const config = loadConfig(options);
  const trusted = await trustsRepository(config);
  const given = (name !== true && name) || undefined;
  const hooked = config.settings.hooks?.WorktreeCreate && unstartedRuntime(config);
  const ofHook = hooked && (await worktreeFromHook(hooked.agent, given ?? crypto.randomUUID().slice(0, 8)));
  const worktree = ofHook ?? (await openWorktree(cwd, given, { env: config.childEnv, trusted }));
  if (!ofHook && !trusted) writeError(UNTRUSTED_CHECKOUT);
  lifetime.atEnd(async () => {
    const kept = await worktree.release();
    if (kept) writeError(kept);
  });
  return { ...optionsIn(options, worktree.path), worktree: given ?? basename(worktree.root) };
}

async function runInteractive(options: Options, firstInput: string, lifetime: Lifetime): Promise<number> {
  const config = await askFirstQuestions(loadConfig(options));
  if (!config) return 130;
  const app = await openApp(config);
  lifetime.atEnd(() => app.close('prompt_input_exit'));
  const { Repl } = await loadRepl();
  const repl = new Repl(app, firstInput);
  lifetime.atEnd(() => repl.stop());
  await repl.finished;
  return 0;
}
