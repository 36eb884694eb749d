import { type Command, Option } from 'commander';
import type { JsonObject } from '../core/blocks.ts';
import { UsageError } from '../core/errors.ts';
import type { Options } from '../core/options.ts';
import type { Message } from '../core/public.ts';
import type { Detail } from '../print/messages.ts';
import { type Listeners, Script } from '../print/script.ts';
import { gatherInput } from '../print/stdin.ts';
import { serveStreamInput } from '../print/stream-input.ts';
import { writeError, writeJsonLine, writeOut } from '../print/streams.ts';
import type { ClaudeFlags } from './claude-flags.ts';
import { jsonObject } from './flags.ts';
import type { Lifetime } from './lifetime.ts';

export interface ScriptFlags extends Detail, ClaudeFlags {
  outputFormat?: 'text' | 'json' | 'stream-json';
  inputFormat?: 'text' | 'stream-json';
  jsonSchema?: JsonObject;
  verbose?: boolean;
  replayUserMessages?: boolean;
  permissionPromptTool?: 'stdio';
}

export function withScriptFlags(command: Command): Command {
  // Each of these makes sense only without the REPL.
  const flag = (name: string, description: string): Option => new Option(name, description).implies({ print: true });
  return command
    .optionsGroup('Scripts (each implies -p):')
    .addOption(flag('--output-format <format>', 'what stdout holds').choices(['text', 'json', 'stream-json']))
    .addOption(flag('--input-format <format>', 'what stdin holds').choices(['text', 'stream-json']))
    .addOption(flag('--json-schema <json>', 'make the answer match this schema').argParser(jsonObject))
    .addOption(flag('--include-partial-messages', "add the API's stream events"))
    .addOption(flag('--include-hook-events', "add each hook's start and end"))
    .addOption(flag('--forward-subagent-text', "add subagents' text and thinking"))
    .addOption(flag('--replay-user-messages', 'echo each prompt that stdin sends'))
    .addOption(flag('--permission-prompt-tool <name>', 'ask over the control channel').choices(['stdio']))
    .addOption(new Option('--verbose', 'with json: print every message').hideHelp());
}

function checkFormats({ inputFormat, outputFormat, permissionPromptTool }: ScriptFlags, prompt: string): void {
  if (inputFormat === 'stream-json' && (outputFormat !== 'stream-json' || prompt)) {
    throw new UsageError(
      '--input-format stream-json needs --output-format stream-json, and takes its prompts from stdin.',
    );
  }
  if (permissionPromptTool && inputFormat !== 'stream-json')
    throw new UsageError('--permission-prompt-tool stdio needs --input-format stream-json.');
}

/** `-p` in each of its formats. Resolves to the exit code. */
export async function runScripted(
  options: Options,
  flags: ScriptFlags,
  prompt: string,
  lifetime: Lifetime,
): Promise<number> {
  checkFormats(flags, prompt);
  const { outputFormat = 'text', verbose = false, permissionPromptTool } = flags;
  const streamsOutput = outputFormat === 'stream-json';
  const messages: Message[] = [];
  async function open(finalOptions: Options, listeners: Partial<Listeners> = {}): Promise<Script> {
    const script = await Script.open(finalOptions, {
      ...flags,
      wantsProgress: streamsOutput || (outputFormat === 'json' && verbose),
      onMessage: streamsOutput ? writeJsonLine : (message) => messages.push(message),
      onNotice: writeError,
      ...listeners,
    });
    lifetime.atEnd(() => script.app.close());
    // A command such as /doctor calls no model.
    if (!prompt.startsWith('/')) script.requireKey();
    return script;
  }

  if (flags.inputFormat === 'stream-json') {
    const hostAnswers = Boolean(permissionPromptTool) && flags.permissionPrompts !== 'none';
    return (await serveStreamInput(options, { ...flags, hostAnswers }, open)) ? 1 : 0;
  }
  const script = await open(options);
  const input = await gatherInput(prompt);
  if (input.length === 0) {
    throw new UsageError(
      'No prompt was given. Put it straight after -p, as in: mini-agent -p "fix the test", or pipe it in.',
    );
  }
  await script.app.send(input);
  await script.app.settled();
  const last = messages.findLast((message) => message.type === 'result');
  if (outputFormat === 'json') writeJsonLine(verbose ? messages : last);
  else if (last?.result && !last.is_error) writeOut(last.result.endsWith('\n') ? last.result : `${last.result}\n`);
  return exitCodeOf(script, streamsOutput);
}

/** A host on stream-json reads the result, and judges it itself. */
function exitCodeOf(script: Script, streamsOutput: boolean): number {
  if (script.failed) return 1;
  const shortfall = streamsOutput ? undefined : script.shortfall();
  if (shortfall) writeError(shortfall.text);
  return shortfall?.code ?? 0;
}
