import { Command, InvalidArgumentError, Option } from 'commander';
import { type Config, loadConfig } from '../config/config.ts';
import { jsonFlag } from '../config/json-file.ts';
import { isObject } from '../core/blocks.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import { splitList } from '../core/lists.ts';
import { EFFORTS, PROVIDERS } from '../core/models.ts';
import type { Options } from '../core/options.ts';
import { LAYOUT_NAMES, SECTION_NAMES } from '../core/section.ts';
import { readText } from '../host/files.ts';
import { type ClaudeFlags, wantsThinking, withClaudeFlags } from './claude-flags.ts';

/** A command line whose errors are thrown, so that `main` alone decides how the process ends. */
export function commandLine(name: string, description: string): Command {
  return new Command(name).description(description).exitOverride().showHelpAfterError(`Run ${name} --help for usage.`);
}

const list = (value: string, earlier: string[] = []): string[] => [...earlier, ...splitList(value)];
export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

function positive(value: string): number {
  if (!(Number(value) > 0)) throw new InvalidArgumentError('It must be a number above 0.');
  return Number(value);
}

export function jsonObject(value: string): object {
  try {
    const parsed: unknown = JSON.parse(value);
    if (isObject(parsed)) return parsed;
  } catch (error) {
    throw new InvalidArgumentError(`It must be a JSON object. ${messageOf(error)}`);
  }
  throw new InvalidArgumentError('It must be a JSON object.');
}

export function withEndpointFlags(command: Command): Command {
  return command
    .option('--provider <name>', PROVIDERS.join(', '))
    .option('--base-url <url>', "the provider's address: a gateway or a local server")
    .option('--profile <name>', 'a provider, address and model from the profiles setting');
}

/** The flags that shape a conversation, shared by a run and the inspector. */
export function withRunFlags(command: Command): Command {
  return withEndpointFlags(withClaudeFlags(command).optionsGroup('Model:'))
    .option('--model <name>', 'opus, sonnet, haiku, fable or any model id')
    .option('--fallback-model <names>', 'models to try when that one is overloaded', list)
    .option('--effort <level>', EFFORTS.join(', '))
    .option('--max-turns <count>', 'stop after this many replies to one prompt', positive)
    .option('--max-budget-usd <dollars>', 'stop when this much is spent', positive)
    .optionsGroup('Prompt:')
    .addOption(
      new Option('--system-prompt <text>', 'replace the system prompt, and discover nothing').conflicts(
        'systemPromptFile',
      ),
    )
    .option('--system-prompt-file <file>', 'the same, from a file')
    .addOption(
      new Option('--append-system-prompt <text>', 'add to the system prompt').conflicts('appendSystemPromptFile'),
    )
    .option('--append-system-prompt-file <file>', 'the same, from a file')
    .option('--prompt-layout <layout>', LAYOUT_NAMES.join(' or '))
    .option('--omit-sections <names>', SECTION_NAMES.join(', '), list)
    .optionsGroup('Tools and permissions:')
    .option('--tools <names...>', 'the built-in tools to offer; "" for none', list)
    .option('--allowedTools, --allowed-tools <rules...>', 'allow without asking, as in "Edit,Bash(npm test)"', list)
    .option('--disallowedTools, --disallowed-tools <rules...>', 'always deny', list)
    .option('--permission-mode <mode>', 'default, acceptEdits, auto, plan, dontAsk or bypassPermissions')
    .option('--dangerously-skip-permissions', 'start in bypassPermissions')
    .option('--allow-dangerously-skip-permissions', 'add bypassPermissions to Shift+Tab')
    .option('--add-dir <folders...>', 'more folders to work in')
    .optionsGroup('Configuration:')
    .option('--settings <file or json>', "settings above the user's and the project's")
    .option('--setting-sources <names>', 'any of user, project, local; "" for none', list)
    .option('--bare', 'discover nothing')
    .option('--trust-project', "use the project's hooks, servers and allow rules for this run")
    .option('--mcp-config <files or json...>', 'more MCP servers')
    .option('--strict-mcp-config', 'use only those servers')
    .option('--plugin-dir <folder>', 'load a plugin; repeatable', repeated)
    .option('--agents <file or json>', 'more agent types', (value) => jsonFlag('--agents', value, '.').read())
    .option('--agent <name>', 'run as this agent type')
    .option('--disable-slash-commands', 'load no skills or command files')
    .optionsGroup('Conversation:')
    .option('-c, --continue', 'go on with the latest conversation here')
    .addOption(new Option('-r, --resume [id or name]', 'go on with a conversation, or pick one').conflicts('continue'))
    .option('--fork-session', 'resume into a copy')
    .option('--session-id <uuid>', 'the id for a new conversation')
    .option('-n, --name <name>', 'name the conversation')
    .option('--no-session-persistence', 'store nothing');
}

export interface RunFlags extends ClaudeFlags, Omit<Options, 'cwd' | 'env' | 'audience' | 'resume' | 'thinking'> {
  resume?: string | true;
  systemPromptFile?: string;
  appendSystemPromptFile?: string;
  dangerouslySkipPermissions?: boolean;
}

/** For a subcommand that takes none of a run's flags. */
export function plainOptions(): Options {
  return { cwd: process.cwd(), env: process.env, audience: 'none' };
}

/** As the files are now. */
export function plainConfig(): Config {
  return loadConfig(plainOptions());
}

export function optionsFrom(flags: RunFlags, audience: Options['audience']): Options {
  if (flags.resume === true && audience !== 'repl') {
    throw new UsageError('--resume needs an id or a name here. `mini-agent sessions` lists them.');
  }
  return {
    ...flags,
    cwd: process.cwd(),
    env: process.env,
    audience,
    thinking: wantsThinking(flags),
    // The SDKs send an empty value for one that is not set.
    resume: (flags.resume !== true && flags.resume) || undefined,
    sessionId: flags.sessionId || undefined,
    systemPrompt: flags.systemPrompt ?? readFlagFile('--system-prompt-file', flags.systemPromptFile),
    appendSystemPrompt:
      flags.appendSystemPrompt ?? readFlagFile('--append-system-prompt-file', flags.appendSystemPromptFile),
    permissionMode: flags.dangerouslySkipPermissions ? 'bypassPermissions' : flags.permissionMode,
  };
}

function readFlagFile(flag: string, path: string | undefined): string | undefined {
  try {
    return path === undefined ? undefined : readText(path);
  } catch (error) {
    throw new UsageError(`Cannot read the file for ${flag}. ${messageOf(error)}`);
  }
}
