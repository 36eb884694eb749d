import { fdatasync, fdatasyncSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { LogFile } from '../../src/session/log-file.ts';

vi.mock('node:fs', async (original) => ({ ...(await original()), fdatasync: vi.fn(), fdatasyncSync: vi.fn() }));

test('a log is synced once after a burst of writes, and when it is closed', () => {
  vi.useFakeTimers();
  const folder = mkdtempSync(join(tmpdir(), 'mini-agent-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const log = new LogFile(join(folder, 'a.jsonl'));
  for (const bursts of [1, 2]) {
    log.write('{}\n');
    log.write('{}\n');
    vi.runAllTimers();
    expect(fdatasync).toHaveBeenCalledTimes(bursts);
  }
  log.write('{}\n');
  log.close();
  vi.runAllTimers();
  expect(fdatasync).toHaveBeenCalledTimes(2);
  expect(fdatasyncSync).toHaveBeenCalledOnce();
});
