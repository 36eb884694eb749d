import { randomUUID } from 'node:crypto';
import say from '../../../prompts/input.md';
import type { Agent } from '../../agent/agent.ts';
import { runCall } from '../../agent/call.ts';
import type { Prompt } from '../../agent/inbox.ts';
import type { Finished } from '../../agent/results.ts';
import { learnModel } from '../../agent/window.ts';
import { type Block, type JsonObject, type Traced, textOf } from '../../core/blocks.ts';
import type { FileStamps } from '../../core/entry.ts';
import { messageOf } from '../../core/errors.ts';
import { asPlainBlocks, clip } from '../../core/text.ts';
import { qualified, serverPrefix } from '../../mcp/tools.ts';
import { readTool } from '../../tools/read.ts';
import { findDroppedImages, findMentions, namesakeOf } from './mentions.ts';

const MAX_ATTACHMENTS = 50;

/**
 * The files and MCP resources behind a text's `@` mentions, under the permission rules. When a person has just
 * `typed` the text, dropped image paths count too, and naming a file stands for approving its read.
 */
export async function attachMentions(
  agent: Agent,
  text: string,
  signal: AbortSignal,
  typed = false,
): Promise<Omit<Prompt, 'typed'>> {
  const mentions = [
    ...findMentions(
      text,
      agent.workspace,
      (server) =>
        agent.run.setup.hasResources(server) && !agent.gate.hides(qualified(server, 'resources'), serverPrefix(server)),
    ),
    ...(typed ? findDroppedImages(text, agent.workspace) : []),
  ];
  const missing = mentions
    .filter(({ call, text: word }) => !call && /\.[a-z]\w*\W*$/i.test(word))
    .map((mention) => mention.text);
  if (typed && missing.length > 0) agent.notify('info', `No such file to attach: ${clip(missing.join(' '), 200)}`);

  if (mentions.length > 0) await learnModel(agent, signal);
  const parts: Traced[] = [];
  const files: FileStamps = {};
  // Characters, so about a third of the window: the turn needs the rest.
  let room = agent.tuning.model.contextWindow;
  const distinct = new Map(
    mentions.flatMap(({ call, text: word }) => (call ? [[JSON.stringify(call), { ...call, word }]] : [])),
  );
  for (const [index, { kind, input, word }] of [...distinct.values()].entries()) {
    if (index >= MAX_ATTACHMENTS || room <= 0) {
      agent.notify('warning', `${word} and what follows it are not attached: one message has no room for more.`);
      break;
    }
    try {
      const { title: origin = word, content, summary, ...output } = await read(agent, kind, input, typed, signal);
      const blocks: Block[] = [
        { type: 'text', text: `${say('attached', { name: origin })}\n${textOf(content)}` },
        ...(typeof content === 'string' ? [] : content.filter((block) => block.type !== 'text')),
      ];
      parts.push(...asPlainBlocks(blocks).map((block) => ({ section: 'attachment', origin, block })));
      Object.assign(files, output.files);
      room -= textOf(content).length;
      if (typed) tellAttached(agent, `${origin}${summary ? ` (${summary})` : ''}`, input);
    } catch (error) {
      signal.throwIfAborted();
      agent.notify('warning', `${word} is not attached: ${messageOf(error)}`);
    }
  }
  return { parts, files };
}

function tellAttached(agent: Agent, what: string, { file_path: path }: JsonObject): void {
  const other = typeof path === 'string' && namesakeOf(agent.workspace, path);
  if (other) agent.notify('warning', `Attached ${what}. For the one in the shell's folder, write @${other}`);
  else agent.notify('info', `Attached ${what}`);
}

async function read(
  agent: Agent,
  kind: 'file' | 'resource',
  input: JsonObject,
  typed: boolean,
  signal: AbortSignal,
): Promise<Finished> {
  const tool = kind === 'resource' ? 'ReadMcpResourceTool' : readTool;
  const output = await runCall(
    agent,
    { caller: typed ? 'typedMention' : 'mention', id: `attachment_${randomUUID()}`, tool, input },
    signal,
  );
  if (output.isError) throw new Error(output.refusal ?? textOf(output.content));
  return output;
}
