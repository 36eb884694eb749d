import { randomBytes } from 'node:crypto';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { bytesUnder } from '../../src/host/files.ts';
import { createCheckpoints } from '../../src/rewind/checkpoints.ts';

const MB = 2 ** 20;
const disk = vi.hoisted(() => ({ free: () => 2 ** 40 }));

vi.mock('node:fs', async (original) => ({
  ...(await original<object>()),
  statfsSync: () => ({ bsize: 1, blocks: 100 * 2 ** 20, bavail: disk.free() }),
}));

function project(files) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'mini-agent-')));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const [cwd, stateDir, warnings] = [join(root, 'project'), join(root, 'state'), []];
  const write = (name, content, flag = 'w') => writeFileSync(join(cwd, name), content, { flag });
  mkdirSync(cwd);
  for (const [name, content] of Object.entries(files)) write(name, content);
  const checkpoints = createCheckpoints({
    site: {
      cwd,
      stateDir,
      home: join(root, 'home'),
      folder: join(stateDir, 'id'),
      cache: join(stateDir, 'snapshots/p'),
    },
    folders: () => [],
    secrets: () => () => false,
    hasLateHooks: () => false,
    hasBackgroundCommand: () => false,
    warn: (text) => warnings.push(text),
  });
  async function turn(change) {
    const watch = checkpoints.watch([{ kind: 'run', command: 'script', cwd }]);
    await watch.ready;
    change();
    watch.end();
    await checkpoints.endTurn();
  }
  return { checkpoints, turn, write, warnings, stored: () => bytesUnder(stateDir) };
}

test('forty turns that each add a line to a 5 MB file store under 40 MB', async () => {
  const { turn, write, stored } = project({ big: randomBytes(5 * MB) });
  for (let index = 0; index < 40; index++) {
    await turn(() => write('big', 'line\n', 'a'));
    expect(stored()).toBeLessThan(40 * MB);
  }
});

test("a turn's summary counts files and lines", async () => {
  const { checkpoints, turn, write } = project({ a: '1\n2\n3\n' });
  await turn(() => [write('a', '1\n--\n3\n'), write('b', 'new\nnew\n')]);
  expect(await checkpoints.summarize(0)).toEqual({ files: 2, added: 3, removed: 1, commits: 0 });
});

test('a snapshot leaves room on a small disk, and says so', async () => {
  const data = Array.from({ length: 10 }, (_, index) => [`${index}.bin`, randomBytes(3 * MB)]);
  const { checkpoints, turn, write, warnings, stored } = project({ ...Object.fromEntries(data), 'main.c': 'old\n' });
  disk.free = () => 25 * MB - stored();
  onTestFinished(() => void (disk.free = () => 2 ** 40));
  await turn(() => [...data, ['main.c']].map(([name]) => write(name, 'new\n')));
  expect(disk.free()).toBeGreaterThan(9 * MB);
  expect(warnings).toEqual([expect.stringContaining('disk too full')]);
  expect((await checkpoints.summarize(0)).added).toBe(1);
});
