import { PassThrough } from 'node:stream';
import { inspect } from '../app/inspect.ts';
import { requireKey } from '../app/runtime.ts';
import type { Block } from '../core/blocks.ts';
import { UsageError } from '../core/errors.ts';
import type { Options } from '../core/options.ts';
import type * as Public from '../core/public.ts';
import { Script } from '../print/script.ts';
import { toAgentTool } from './tool.ts';

export const query: typeof Public.query = ({ prompt, options = {} }) => {
  let running: Script | undefined;

  function open(overrides: Partial<Options>, onMessage: (message: Public.Message) => void): Promise<Script> {
    const listeners = {
      ...options,
      wantsProgress: true,
      onMessage,
      onNotice: (text: string) => options.onNotice?.(text),
    };
    return Script.open({ ...toRunOptions(options), ...overrides }, listeners);
  }

  async function* iterate(): AsyncGenerator<Public.Message, void> {
    options.signal?.throwIfAborted();
    const messages = new PassThrough({ objectMode: true });
    // A copy, so that the caller cannot change what is logged.
    const script = await open({}, (message) => messages.writable && messages.write(structuredClone(message)));
    const fail = (error: unknown): void => void messages.on('error', () => {}).destroy(error as Error);
    const abort = (): void => {
      fail(options.signal?.reason);
      void script.app.close();
    };
    running = script;
    options.signal?.addEventListener('abort', abort);
    try {
      options.signal?.throwIfAborted();
      requireKey(script.app.runtime.config);
      sendAll(script, prompt).then(() => messages.end(), fail);
      yield* messages as AsyncIterable<Public.Message>;
    } finally {
      options.signal?.removeEventListener('abort', abort);
      await script.app.close();
    }
  }

  async function request(): Promise<Public.AssembledRequest> {
    if (typeof prompt !== 'string') throw new UsageError('request() needs a prompt that is a string.');
    const { app } = await open({ sessionPersistence: false }, () => {});
    try {
      await app.runtime.mcp?.settled();
      const assembled = (await inspect(app.runtime, prompt)).request;
      return structuredClone({ request: { ...assembled.body }, blocks: assembled.blocks() });
    } finally {
      await app.close();
    }
  }

  return Object.assign(iterate(), { interrupt: () => running?.app.interrupt(), request });
};

async function sendAll(script: Script, prompt: Parameters<typeof Public.query>[0]['prompt']): Promise<void> {
  for await (const input of typeof prompt === 'string' ? [prompt] : prompt) {
    await script.send(typeof input === 'string' ? input : (input.message.content as string | Block[]));
  }
  await script.settled();
}

function toRunOptions({ tools, settings, mcpServers, canUseTool, ...same }: Public.QueryOptions): Options {
  const own = tools?.filter((entry) => typeof entry !== 'string') ?? [];
  return {
    ...same,
    cwd: same.cwd ?? process.cwd(),
    env: same.env ?? process.env,
    audience: 'none',
    settingSources: same.settingSources ?? [],
    settings: typeof settings === 'object' ? JSON.stringify(settings) : settings,
    mcpConfig: mcpServers && [JSON.stringify({ mcpServers })],
    tools: tools?.filter((entry) => typeof entry === 'string'),
    customTools: own.map(toAgentTool),
    allowedTools: [...(same.allowedTools ?? []), ...(canUseTool ? [] : own.map(({ name }) => name))],
  };
}
