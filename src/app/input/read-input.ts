import { existsSync } from 'node:fs';
import type { Prompt } from '../../agent/inbox.ts';
import { type Block, textOf } from '../../core/blocks.ts';
import { UsageError } from '../../core/errors.ts';
import { asPlainBlocks, reminderPart } from '../../core/text.ts';
import type { Command, Invocation } from '../command.ts';
import type { Runtime } from '../runtime.ts';
import { attachMentions } from './attachments.ts';

const COMMAND_LINE = /^\/([^\s/]+)(?:\s+([\s\S]*))?$/;

/** The command that a line names. Commands load on first use, since a plain `-p` run needs none. */
export async function findCommand(
  runtime: Runtime,
  line: string,
): Promise<{ command: Command; args: string } | undefined> {
  const [, name, args = ''] = COMMAND_LINE.exec(line.trim()) ?? [];
  if (!name) return undefined;
  const { allCommands } = await import('../commands/index.ts');
  const command = allCommands(runtime).find((known) => known.name === name || known.aliases?.includes(name));
  if (command) return { command, args };
  // "/tmp is full" is a sentence about a folder.
  if (existsSync(`/${name}`)) return undefined;
  throw new UsageError(`There is no command /${name}. /help lists the commands, and /skills the skills.`);
}

/** Turns what the user sent into a prompt. Resolves to nothing when a command has dealt with it. */
export async function readInput(
  runtime: Runtime,
  input: string | Block[],
  signal: AbortSignal,
): Promise<Prompt | undefined> {
  const { agent, config } = runtime;
  // The last block holds the user's own words. Earlier ones are data, such as piped text: no command, no mention.
  const typed = textOf(typeof input === 'string' ? input : input.slice(-1));
  if (typed.startsWith('!') && config.options.audience === 'repl') {
    const { runShellLine } = await import('./shell-line.ts');
    return runShellLine(runtime, typed.slice(1).trim(), signal);
  }
  const found = await findCommand(runtime, typed);
  const print: Invocation['print'] = (text, format) => agent.emit({ type: 'output', text, format });
  const content = found
    ? await found.command.run({ runtime, args: found.args, signal, print })
    : await attachMentions(agent, typed, signal, config.options.audience === 'repl');
  if (!content) return undefined;

  const blocks: Block[] = typeof input === 'string' ? [{ type: 'text', text: input }] : input;
  const words = asPlainBlocks(found ? blocks.slice(0, -1) : blocks).map((block) => ({
    section: 'conversation',
    origin: 'user',
    block,
  }));
  const parts = found ? [...words, ...content.parts] : [...content.parts, ...words];
  if (parts.length === 0) throw new UsageError('The prompt is empty.');

  const hook = await agent.hooks.run('UserPromptSubmit', { prompt: textOf(input) }, agent, signal);
  const objection = hook.stop ?? hook.block?.text;
  if (objection !== undefined) throw new Error(`A UserPromptSubmit hook blocked the prompt. ${objection}`);
  return { typed, files: content.files, parts: [...hook.context.map(reminderPart), ...parts] };
}
