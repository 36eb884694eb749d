import { randomUUID } from 'node:crypto';
import texts from '../../../prompts/input.md';
import type { Agent } from '../../agent/agent.ts';
import { hookFields } from '../../agent/approval.ts';
import type { Prompt } from '../../agent/inbox.ts';
import { toolContext } from '../../agent/tool-context.ts';
import { type Block, type JsonObject, type Traced, textOf } from '../../core/blocks.ts';
import type { FileStamps } from '../../core/entry.ts';
import { messageOf } from '../../core/errors.ts';
import type { Decision } from '../../core/permission.ts';
import { asPlainBlocks, clip } from '../../core/text.ts';
import type { Tool, ToolContext, ToolOutput } from '../../core/tool.ts';
import { phrases } from '../../core/wording.ts';
import { readTool } from '../../tools/read.ts';
import { findDroppedImages, findMentions } from './mentions.ts';

const say = phrases(texts);

const MAX_ATTACHMENTS = 50;
const NAMED_BY_USER: Decision = { behavior: 'allow', reason: 'the user named it' };

export async function attachAll(
  agent: Agent,
  text: string,
  signal: AbortSignal,
  typed: boolean,
): Promise<Omit<Prompt, 'typed'>> {
  const context = toolContext(agent, `attachment_${randomUUID()}`, signal);
  const resourceTool = context.tools().find(({ name }) => name === 'ReadMcpResourceTool');
  const tell = (level: 'info' | 'warning', words: string): void => agent.emit({ type: 'notice', level, text: words });
  const mentions = [
    ...findMentions(text, agent.workspace, (server) => serves(resourceTool, server, context)),
    ...(typed ? findDroppedImages(text, agent.workspace) : []),
  ];
  const missing = mentions
    .filter(({ call, text: word }) => !call && /\.[a-z]\w*\W*$/i.test(word))
    .map((mention) => mention.text);
  if (typed && missing.length > 0) tell('info', `No such file to attach: ${clip(missing.join(' '), 200)}`);

  const parts: Traced[] = [];
  const files: FileStamps = {};
  // Characters, so about a third of the window: the turn needs the rest.
  let room = agent.tuning.model.contextWindow;
  const distinct = new Map(
    mentions.flatMap(({ call, text: word }) => (call ? [[JSON.stringify(call), { ...call, word }]] : [])),
  );
  for (const [index, { kind, input, word }] of [...distinct.values()].entries()) {
    if (index >= MAX_ATTACHMENTS || room <= 0) {
      tell('warning', `${word} and what follows it are not attached: one message has no room for more.`);
      break;
    }
    try {
      const output = await read(agent, (kind === 'resource' && resourceTool) || readTool, input, context, typed);
      const { title: origin, content, summary } = output;
      const blocks: Block[] = [
        { type: 'text', text: `${say('attached', { name: origin })}\n${textOf(content)}` },
        ...(typeof content === 'string' ? [] : content.filter((block) => block.type !== 'text')),
      ];
      parts.push(...asPlainBlocks(blocks).map((block) => ({ section: 'attachment', origin, block })));
      Object.assign(files, output.files);
      room -= textOf(content).length;
      if (typed) tell('info', `Attached ${origin}${summary ? ` (${summary})` : ''}`);
    } catch (error) {
      signal.throwIfAborted();
      tell('warning', `${word} is not attached: ${messageOf(error)}`);
    }
  }
  return { parts, files };
}

/** The tool refuses to plan a read from a server that has no resources. */
function serves(resourceTool: Tool | undefined, server: string, context: ToolContext): boolean {
  try {
    return Boolean(resourceTool?.plan({ server, uri: '' }, context));
  } catch {
    return false;
  }
}

/** Judged like the model's own call, except that nobody is asked: the model can still ask for the file itself. */
async function read(
  agent: Agent,
  tool: Tool,
  input: JsonObject,
  context: ToolContext,
  typed: boolean,
): Promise<ToolOutput & { title: string }> {
  const planned = await tool.plan(input, context);
  const said = await agent.hooks.run(
    'PreToolUse',
    hookFields({ tool, input, planned, context }),
    agent,
    context.signal,
    planned.effects,
  );
  if (said.stop !== undefined || said.updatedInput) throw new Error('a PreToolUse hook stopped or changed the read.');
  const hook = said.decision ?? (typed ? NAMED_BY_USER : undefined);
  const { behavior, reason } = await agent.gate.decide({ tool: tool.name, input, effects: planned.effects, hook });
  if (behavior !== 'allow') throw new Error(reason);
  const output = await planned.run();
  if (output.isError) throw new Error(textOf(output.content));
  return { ...output, title: planned.title };
}
