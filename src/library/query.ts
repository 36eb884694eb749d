import { PassThrough } from 'node:stream';
import type { Content } from '../app/handle.ts';
import { UsageError } from '../core/errors.ts';
import type * as Public from '../core/public.ts';
import { Script } from '../print/script.ts';
import { toRunOptions } from './options.ts';

type Prompt = Parameters<typeof Public.query>[0]['prompt'];

export const query: typeof Public.query = ({ prompt, options = {} }) => {
  if (!prompt) throw new UsageError('query() takes { prompt, options }, and needs a prompt.');
  const runOptions = toRunOptions(options);
  let running: Script | undefined;

  async function* iterate(): AsyncGenerator<Public.Message, void> {
    options.signal?.throwIfAborted();
    const messages = new PassThrough({ objectMode: true }).on('error', () => {});
    const fail = (error: unknown): void => {
      messages.destroy(error as Error);
      void running?.app.close();
    };
    const abort = (): void => fail(options.signal?.reason);
    const script = await Script.open(runOptions, {
      ...options,
      wantsProgress: true,
      // A copy, so that the caller cannot change what is logged.
      onMessage: (message) => messages.writable && messages.write(structuredClone(message)),
      onNotice(text) {
        try {
          options.onNotice?.(text);
        } catch (error) {
          // It is called from inside the loop, which must be left in order.
          queueMicrotask(() => fail(error));
        }
      },
    });
    running = script;
    options.signal?.addEventListener('abort', abort);
    try {
      options.signal?.throwIfAborted();
      script.requireKey();
      sendAll(script, prompt, () => messages.writable).then(() => messages.end(), fail);
      yield* messages as AsyncIterable<Public.Message>;
    } finally {
      options.signal?.removeEventListener('abort', abort);
      await script.app.close();
    }
  }

  async function request(): Promise<Public.AssembledRequest> {
    if (typeof prompt !== 'string') throw new UsageError('request() needs a prompt that is a string.');
    const listeners = { ...options, wantsProgress: false, onMessage() {}, onNotice: options.onNotice ?? (() => {}) };
    const { app } = await Script.open({ ...runOptions, sessionPersistence: false, inspectOnly: true }, listeners);
    try {
      const { request, blocks } = await app.inspect(prompt);
      return structuredClone({ request: { ...request }, blocks });
    } finally {
      await app.close();
    }
  }

  return Object.assign(iterate(), { interrupt: () => running?.app.interrupt(), request });
};

async function sendAll(script: Script, prompt: Prompt, isWanted: () => boolean): Promise<void> {
  for await (const input of typeof prompt === 'string' ? [prompt] : prompt) {
    if (isWanted()) await script.app.send(typeof input === 'string' ? input : (input?.message?.content as Content));
    // Leaving the loop also ends the caller's generator, which may have no end of its own.
    if (!isWanted()) return;
  }
  await script.app.settled();
}
