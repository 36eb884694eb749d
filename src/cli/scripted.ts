import { type Command, Option } from 'commander';
import { requireKey } from '../app/runtime.ts';
import type { JsonObject } from '../core/blocks.ts';
import { UsageError } from '../core/errors.ts';
import type { Options } from '../core/options.ts';
import { createPrinter, OUTPUT_FORMATS, type OutputFormat } from '../print/formats.ts';
import type { Detail } from '../print/messages.ts';
import { type Listeners, Script } from '../print/script.ts';
import { gatherInput } from '../print/stdin.ts';
import { writeError } from '../print/streams.ts';
import { jsonObject } from './flags.ts';
import type { Lifetime } from './lifetime.ts';

export interface ScriptFlags extends Detail {
  outputFormat?: OutputFormat;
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
    .addOption(flag('--output-format <format>', 'what stdout holds').choices(OUTPUT_FORMATS))
    .addOption(flag('--input-format <format>', 'what stdin holds').choices(['text', 'stream-json']))
    .addOption(flag('--json-schema <json>', 'make the answer match this schema').argParser(jsonObject))
    .addOption(flag('--include-partial-messages', "add the API's stream events"))
    .addOption(flag('--include-hook-events', "add each hook's start and end"))
    .addOption(flag('--forward-subagent-text', "add subagents' text and thinking"))
    .addOption(flag('--replay-user-messages', 'echo each prompt that stdin sends'))
    .addOption(flag('--permission-prompt-tool <name>', 'ask over the control channel').choices(['stdio']))
    .addOption(new Option('--verbose', 'with json: print every message').hideHelp());
}

/** `-p` in each of its formats. Resolves to the exit code. */
export async function runScripted(
  options: Options,
  flags: ScriptFlags,
  prompt: string,
  lifetime: Lifetime,
): Promise<number> {
  const { outputFormat = 'text', verbose = false, replayUserMessages = false } = flags;
  const streamsInput = flags.inputFormat === 'stream-json';
  const hostAnswers = flags.permissionPromptTool === 'stdio';
  if (streamsInput && (outputFormat !== 'stream-json' || prompt)) {
    throw new UsageError(
      '--input-format stream-json needs --output-format stream-json, and takes its prompts from stdin.',
    );
  }
  if (hostAnswers && !streamsInput)
    throw new UsageError('--permission-prompt-tool stdio needs --input-format stream-json.');

  const printer = createPrinter(outputFormat, verbose);
  async function open(finalOptions: Options, listeners: Partial<Listeners> = {}): Promise<Script> {
    const script = await Script.open(finalOptions, { ...flags, ...printer, onNotice: writeError, ...listeners });
    lifetime.atEnd(() => script.app.close());
    requireKey(script.app.runtime.config);
    return script;
  }

  if (streamsInput) {
    const { serveStreamInput } = await import('../print/stream-input.ts');
    return (await serveStreamInput({ options, hostAnswers, replayUserMessages, open })) ? 1 : 0;
  }
  const script = await open(options);
  const input = await gatherInput(prompt);
  if (input.length === 0) {
    throw new UsageError(
      'No prompt was given. Put it straight after -p, as in: mini-agent -p "fix the test", or pipe it in.',
    );
  }
  await script.send(input);
  await script.settled();
  printer.finish();
  return script.failed ? 1 : 0;
}
