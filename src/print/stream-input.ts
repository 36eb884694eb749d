import type { Content } from '../app/handle.ts';
import type { JsonObject } from '../core/blocks.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import type { Options } from '../core/options.ts';
import type { UserMessage } from '../core/public.ts';
import { Channel, type ControlResponse } from './channel.ts';
import { answerControl, askingHost } from './control.ts';
import { type Initialize, withInitialize } from './initialize.ts';
import type { Listeners, Script } from './script.ts';

type Line =
  | (UserMessage & { uuid?: string })
  | { type: 'control_request'; request_id: string; request: JsonObject }
  | { type: 'control_response'; response: ControlResponse }
  | { type: 'control_cancel_request' | 'keep_alive' };

interface StreamFlags extends Pick<Listeners, 'jsonSchema' | 'forwardSubagentText'> {
  hostAnswers: boolean;
  replayUserMessages?: boolean;
}

/** Serves `--input-format stream-json` until stdin ends and the last turn is done. Resolves to whether it failed. */
export async function serveStreamInput(
  options: Options,
  flags: StreamFlags,
  open: (options: Options, listeners: Partial<Listeners>) => Promise<Script>,
): Promise<boolean> {
  const channel = new Channel();
  const openWith = async (request: Initialize): Promise<Script> =>
    open(withInitialize(options, request, channel), {
      canUseTool: flags.hostAnswers ? askingHost(channel) : undefined,
      jsonSchema: request.jsonSchema ?? flags.jsonSchema,
      forwardSubagentText: request.forwardSubagentText ?? flags.forwardSubagentText,
    });

  // The first line may be `initialize`, which shapes the conversation, so it opens no sooner.
  let script: Script | undefined;
  try {
    for await (const line of readLines()) {
      if (line.type === 'control_response') channel.receive(line.response);
      if (line.type === 'control_request') {
        const initialize = line.request.subtype === 'initialize' ? line.request : undefined;
        const isLate = initialize && script;
        const opening = script ?? openWith(initialize ?? {});
        void channel.respond(line.request_id, async () => {
          if (isLate) throw new Error('initialize must be the first line of stdin.');
          return answerControl((await opening).app, line.request);
        });
        script = await opening;
      }
      if (line.type === 'user') {
        const { type, message, uuid } = line;
        script ??= await openWith({});
        if (flags.replayUserMessages) script.write({ type, message, parent_tool_use_id: null, isReplay: true }, uuid);
        void script.app.send(message.content as Content);
      }
    }
  } finally {
    channel.close();
    await script?.app.settled();
  }
  return script?.failed ?? false;
}

/** Splits at LF alone, since JSON text may hold U+2028, where readline would split too. */
async function* readLines(): AsyncGenerator<Line> {
  let pending = '';
  let lineNumber = 1;
  for await (const chunk of process.stdin.setEncoding('utf8') as AsyncIterable<string>) {
    const [first = '', ...others] = chunk.split('\n');
    pending += first;
    for (const next of others) {
      if (pending.trim()) yield parseLine(pending, lineNumber);
      pending = next;
      lineNumber++;
    }
  }
  if (pending.trim()) yield parseLine(pending, lineNumber);
}

function parseLine(text: string, lineNumber: number): Line {
  try {
    if (text.includes('\0')) throw new Error('It looks like UTF-16. Send UTF-8.');
    const line = JSON.parse(text.trim()) as Line | null;
    if (!line || !isComplete(line)) throw new Error('It is neither a user message nor a control message.');
    return line;
  } catch (error) {
    const example = '{"type":"user","message":{"role":"user","content":"..."}}';
    throw new UsageError(
      `Cannot read line ${lineNumber} of stdin. ${messageOf(error)}\nA prompt is one line, like: ${example}`,
    );
  }
}

function isComplete(line: Line): boolean {
  if (line.type === 'user') return line.message?.content !== undefined;
  if (line.type === 'control_request') return Boolean(line.request?.subtype);
  if (line.type === 'control_response') return Boolean(line.response?.request_id);
  return line.type === 'control_cancel_request' || line.type === 'keep_alive';
}
