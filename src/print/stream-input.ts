import type { Block, JsonObject } from '../core/blocks.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import type { Options } from '../core/options.ts';
import type { UserMessage } from '../core/public.ts';
import { Channel, type ControlResponse } from './channel.ts';
import { answerControl, askingHost, type Initialize, withInitialize } from './control.ts';
import type { Listeners, Script } from './script.ts';

type Line =
  | UserMessage
  | { type: 'control_request'; request_id: string; request: JsonObject }
  | { type: 'control_response'; response: ControlResponse }
  | { type: 'control_cancel_request' | 'keep_alive' };

const LINE_CHECKS: Record<string, (line: Record<string, JsonObject | undefined>) => unknown> = {
  user: ({ message }) => typeof message?.content === 'string' || Array.isArray(message?.content),
  control_request: ({ request }) => request?.subtype,
  control_response: ({ response }) => response?.request_id,
  control_cancel_request: () => true,
  keep_alive: () => true,
};

export interface Served {
  options: Options;
  hostAnswers: boolean;
  replayUserMessages: boolean;
  open(options: Options, listeners: Partial<Listeners>): Promise<Script>;
}

/** Serves `--input-format stream-json` until stdin ends and the last turn is done. Resolves to whether it failed. */
export async function serveStreamInput({ options, hostAnswers, replayUserMessages, open }: Served): Promise<boolean> {
  const channel = new Channel();
  const canUseTool = hostAnswers ? askingHost(channel) : undefined;
  // The first line may be `initialize`, which shapes the conversation, so it opens no sooner.
  let opening: Promise<Script> | undefined;
  const openWith = async (request: Initialize): Promise<Script> => {
    const { jsonSchema, forwardSubagentText } = request;
    const listeners = {
      canUseTool,
      ...(jsonSchema && { jsonSchema }),
      ...(forwardSubagentText && { forwardSubagentText }),
    };
    return open(withInitialize(options, request, channel), listeners);
  };

  let script: Script | undefined;
  let lineNumber = 0;
  try {
    for await (const text of readLines()) {
      lineNumber++;
      if (!text.trim()) continue;
      const line = parseLine(text, lineNumber);
      if (line.type === 'control_response') channel.receive(line.response);
      if (line.type !== 'user' && line.type !== 'control_request') continue;
      opening ??= openWith(
        line.type === 'control_request' && line.request.subtype === 'initialize' ? line.request : {},
      );
      if (line.type === 'control_request') {
        const opened = opening;
        void channel.respond(line.request_id, async () => answerControl((await opened).app, line.request));
      }
      script = await opening;
      if (line.type !== 'user') continue;
      if (replayUserMessages)
        script.write({ type: 'user', message: line.message, parent_tool_use_id: null, isReplay: true });
      void script.send(line.message.content as string | Block[]);
    }
  } finally {
    channel.close();
    await script?.settled();
  }
  return script?.failed ?? false;
}

/** Splits at LF alone, since JSON text may hold U+2028, where readline would split too. */
async function* readLines(): AsyncGenerator<string> {
  let pending = '';
  for await (const chunk of process.stdin.setEncoding('utf8') as AsyncIterable<string>) {
    const pieces = chunk.split('\n');
    const rest = pieces.pop() ?? '';
    for (const piece of pieces) {
      yield pending + piece;
      pending = '';
    }
    pending += rest;
  }
  yield pending;
}

function parseLine(text: string, lineNumber: number): Line {
  try {
    const line = JSON.parse(text.trim()) as Record<string, JsonObject> & { type: string };
    if (!LINE_CHECKS[line.type]?.(line)) throw new Error('It is neither a user message nor a control message.');
    return line as unknown as Line;
  } catch (error) {
    const example = '{"type":"user","message":{"role":"user","content":"..."}}';
    throw new UsageError(
      `Cannot read line ${lineNumber} of stdin. ${messageOf(error)}\nA prompt looks like: ${example}`,
    );
  }
}
