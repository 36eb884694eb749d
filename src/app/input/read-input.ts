import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import say from '../../../prompts/input.md';
import type { Agent } from '../../agent/agent.ts';
import { runCall } from '../../agent/call.ts';
import type { Prompt } from '../../agent/inbox.ts';
import { logBetweenTurns } from '../../agent/stage.ts';
import { type Block, type JsonObject, type Piece, textOf } from '../../core/blocks.ts';
import { UsageError } from '../../core/errors.ts';
import { objectionOf } from '../../core/hook.ts';
import { shellLineOrigin } from '../../core/shell-line.ts';
import { asPlainBlocks, reminderPart } from '../../core/text.ts';
import { userShellTool } from '../../tools/bash.ts';
import type { Command, Invocation } from '../command.ts';
import { allCommands } from '../commands/index.ts';
import { type Content, commandNamed } from '../handle.ts';
import { insteadOf } from '../missing.ts';
import type { Runtime } from '../runtime.ts';
import { attachMentions } from './attach.ts';
import { checkedContent } from './content.ts';

const COMMAND_LINE = /^\/([^\s/]+)(?:\s+([\s\S]*))?$/;

export function findCommand(runtime: Runtime, line: string): { command: Command; args: string } | undefined {
  const [, name, args = ''] = COMMAND_LINE.exec(line.trim()) ?? [];
  if (!name) return undefined;

  const command = commandNamed(allCommands(runtime), name);
  if (command) return { command, args };
  const advice = insteadOf('slash command', name);
  // "/tmp is full" is a sentence about a folder.
  if (existsSync(`/${name}`) && (args || !advice)) return undefined;
  throw new UsageError(
    advice
      ? `mini-agent has no /${name}. ${advice}`
      : `There is no command /${name}. /help lists the commands, and /skills the skills.`,
  );
}

/** The last block holds the user's own words. Earlier ones are data, such as piped text: no command, no mention. */
function typedIn(input: Content): string {
  return textOf(typeof input === 'string' ? input : input.slice(-1));
}

/** Runs the hooks that add to a real turn's request. */
export async function promptToInspect(runtime: Runtime, input?: Content): Promise<Prompt | undefined> {
  await runtime.ready();
  if (!input?.length) return undefined;
  const { command } = findCommand(runtime, typedIn(input)) ?? {};
  if (command && !command.expands)
    throw new UsageError(`/${command.name} does more than make a prompt, so the inspector does not run it.`);
  return readInput(runtime, input, new AbortController().signal);
}

/** Turns what the user sent into a prompt. Resolves to nothing when a command has dealt with it. */
export async function readInput(runtime: Runtime, given: Content, signal: AbortSignal): Promise<Prompt | undefined> {
  const { agent, config } = runtime;
  const inRepl = config.options.audience === 'repl';
  const input = await checkedContent(given);
  const typed = typedIn(input);
  if (typed.startsWith('!') && inRepl) return runShellLine(agent, typed.slice(1).trim(), signal);
  const found = findCommand(runtime, typed);
  const print: Invocation['print'] = (text, format) => runtime.agent.emit({ type: 'output', text, format });
  const choose: Invocation['choose'] = async (question) =>
    (await runtime.ask?.({ kind: 'choice', ...question }, signal)) ?? [];
  const prompt_id = randomUUID();
  const context = found ? await vetExpansion(agent, found, { prompt_id, prompt: typed }, signal) : [];
  const content = found
    ? await found.command.run({ runtime, args: found.args, signal, inRepl, choose, print })
    : await attachMentions(agent, typed, signal, inRepl);
  if (!content) return undefined;

  const blocks: Block[] = typeof input === 'string' ? [{ type: 'text', text: input }] : input;
  const words = asPlainBlocks(found ? blocks.slice(0, -1) : blocks).map((block) => ({
    section: 'conversation',
    origin: 'user',
    block,
  }));
  const parts = found ? [...words, ...content.parts] : [...content.parts, ...words];
  if (parts.length === 0) throw new UsageError('The prompt is empty.');

  const hook = await agent.hook('UserPromptSubmit', { prompt_id, prompt: textOf(input) }, signal);
  const objection = objectionOf(hook);
  if (objection !== undefined) throw new Error(`A UserPromptSubmit hook blocked the prompt. ${objection}`);
  return { typed, files: content.files, parts: [...[...context, ...hook.context].map(reminderPart), ...parts] };
}

/** Lets hooks stop a skill or a server's prompt before it expands. Resolves to the context that they add. */
async function vetExpansion(
  agent: Agent,
  { command: { name, expansionType }, args }: { command: Command; args: string },
  fields: JsonObject,
  signal: AbortSignal,
): Promise<Piece[]> {
  if (!expansionType) return [];
  const about = { ...fields, expansion_type: expansionType, command_name: name, command_args: args };
  const hook = await agent.hook('UserPromptExpansion', about, signal);
  const objection = objectionOf(hook);
  if (objection !== undefined) throw new Error(`A UserPromptExpansion hook blocked /${name}. ${objection}`);
  return hook.context;
}

/** Runs the user's own `!` command and shows its output. The model sees both with the next prompt. */
async function runShellLine(agent: Agent, command: string, signal: AbortSignal): Promise<undefined> {
  if (!command) throw new UsageError('Put a shell command after the !, as in: !git status');
  const id = `shell_${randomUUID()}`;
  // The user watches it and can press Esc, so it gets the longest time that the tool allows.
  const input = { command, timeout: Number.MAX_SAFE_INTEGER };
  const call = { caller: 'user', id, tool: userShellTool, input } as const;
  const { content, isError, summary, data } = await runCall(agent, call, signal);
  const output = textOf(content);
  const result = { type: 'tool_result' as const, tool_use_id: id, content: output, is_error: isError };
  agent.emit({
    type: 'tool-end',
    callId: id,
    view: { name: userShellTool.name, title: command, summary },
    result,
    data,
  });
  logBetweenTurns(agent, {
    section: 'conversation',
    origin: shellLineOrigin(command),
    text: say('shell', { command, output }),
  });
  return undefined;
}
