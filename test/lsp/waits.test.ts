import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Documents } from '../../src/lsp/documents.ts';
import { lspTool } from '../../src/tools/lsp.ts';
import { runTool } from '../tools/support.ts';

const never = () => new Promise(() => {});

function documentsOf(pulls) {
  const rpc = { onNotification() {}, async sendNotification() {}, sendRequest: never };
  return new Documents({ rpc, pulls } as never, String, () => {});
}

test('a server that says nothing of a sound file gets its long wait only once', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const documents = documentsOf(false);
  for (const [path, ms] of [
    ['/first', 15_000],
    ['/second', 1000],
  ] as const) {
    const shown = documents.show(path);
    expect(await Promise.race([shown, sleep(50, 'waits')])).toBe('waits');
    vi.setSystemTime(Date.now() + ms);
    await shown;
  }
});

test('errors that never come do not hold up the next question', async () => {
  const timeout = vi.spyOn(AbortSignal, 'timeout').mockImplementation(() => AbortSignal.abort());
  onTestFinished(() => timeout.mockRestore());
  await expect(documentsOf(true).show('/a')).resolves.toBeUndefined();
});

test('an interrupt ends the wait for an answer', async () => {
  const interrupt = new AbortController();
  const request = () => (interrupt.abort(new Error('interrupted')), never());
  const workspace = { cwd: import.meta.dirname, shellCwd: import.meta.dirname, env: {} };
  const context = { workspace, signal: interrupt.signal, languageServers: { request } };
  await expect(runTool(lspTool, { operation: 'documentSymbol', filePath: 'waits.test.ts' }, context)).rejects.toThrow(
    'interrupted',
  );
});
