import { type Command, Option } from 'commander';
import { UsageError } from '../core/errors.ts';

// What people and the agent SDKs bring from Claude Code, beyond the flags in --help.

const NO_DEBUG_LOG = '`mini-agent prompt` shows the request, and --show-config the settings.';

/** Flags and commands that are missing here, each with the nearest thing. */
const MISSING = new Map(
  Object.entries({
    '--append-subagent-system-prompt': 'Define the agent type with --agents.',
    '--autocompact': 'Use the settings autoCompactEnabled and contextWindow.',
    '--betas': 'For a larger window, use the setting contextWindow.',
    '--debug': NO_DEBUG_LOG,
    '--debug-file': NO_DEBUG_LOG,
    '--managed-settings': 'Use --settings.',
    '--resume-session-at': 'Use --fork-session, then `mini-agent rewind`.',
    '--safe-mode': '--bare starts with no customisations, and with none of your permission rules.',
    '--task-budget': 'Use --max-budget-usd or --max-turns.',
    auth: 'Run `mini-agent login`, or export ANTHROPIC_API_KEY.',
    doctor: 'Type /doctor in a conversation.',
    update: 'Update it with npm.',
  }),
);

function explainMissing(name = ''): string | undefined {
  return MISSING.has(name) ? `Claude Code's ${name} is not supported. ${MISSING.get(name)}` : undefined;
}

/** Such a command would otherwise be sent to the model. "update the README" is a prompt, though. */
export function refuseClaudeCommand([first, second]: string[]): void {
  const isCommand = second === undefined || /^(list|login|logout|status)$/.test(second);
  const explanation = isCommand && explainMissing(first);
  if (explanation) throw new UsageError(explanation);
}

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
      .addOption(hidden('--await-initialize'))
      .addOption(hidden('--initialize-fields <names>'))
      .configureOutput({
        outputError(text, write) {
          const unknown = /unknown option '([^'=]+)/.exec(text)?.[1] ?? '';
          const explanation = explainMissing(unknown);
          write(explanation ? `error: ${explanation}\n` : text);
        },
      })
  );
}

/** The model decides how long to think, so a budget only turns thinking on or off. */
export function wantsThinking({ thinking, maxThinkingTokens }: ClaudeFlags): boolean | undefined {
  if (thinking) return thinking !== 'disabled';
  return maxThinkingTokens ? Number(maxThinkingTokens) !== 0 : undefined;
}
