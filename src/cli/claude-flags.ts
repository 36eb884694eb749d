import { type Command, Option } from 'commander';
import { insteadOf } from '../app/missing.ts';

// What people and the agent SDKs bring from Claude Code, beyond the flags in --help.

export interface ClaudeFlags {
  thinking?: 'adaptive' | 'enabled' | 'disabled';
  maxThinkingTokens?: string;
  permissionPrompts?: 'host' | 'none';
}

export function withClaudeFlags(command: Command): Command {
  const hidden = (flags: string): Option => new Option(flags).hideHelp();
  return (
    command
      .addOption(hidden('--thinking <mode>').choices(['adaptive', 'enabled', 'disabled']))
      .addOption(hidden('--max-thinking-tokens <count>'))
      .addOption(hidden('--permission-prompts <who>').choices(['host', 'none']))
      // These ask for what always happens.
      .addOption(hidden('--thinking-display <form>'))
      .addOption(hidden('--exclude-dynamic-system-prompt-sections'))
      .addOption(hidden('--system-prompt-snapshot <state>').choices(['on']))
      .addOption(hidden('--no-chrome'))
      .addOption(hidden('--await-initialize'))
      .addOption(hidden('--initialize-fields <names>'))
      .configureOutput({
        outputError(text, write) {
          const unknown = /unknown option '([^'=]+)/.exec(text)?.[1] ?? '';
          const advice = insteadOf('flag', unknown);
          write(advice ? `error: Claude Code's ${unknown} is not supported. ${advice}\n` : text);
        },
      })
  );
}

/** The model decides how long to think, so a budget only turns thinking on or off. */
export function wantsThinking({ thinking, maxThinkingTokens }: ClaudeFlags): boolean | undefined {
  if (thinking) return thinking !== 'disabled';
  return maxThinkingTokens ? Number(maxThinkingTokens) !== 0 : undefined;
}
