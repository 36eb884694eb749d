import { randomBytes } from 'node:crypto';
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { bytesUnder } from '../../src/host/files.ts';
import { createCheckpoints } from '../../src/rewind/checkpoints.ts';
import { Journal } from '../../src/rewind/journal.ts';
import { planFiles } from '../../src/rewind/plan.ts';
import { restore } from '../../src/rewind/restore.ts';

const MB = 2 ** 20;
const disk = vi.hoisted(() => ({ free: () => 2 ** 40, synced: new Map() }));

vi.mock('node:fs', async (original) => {
  const fs = await original<typeof import('node:fs')>();
  return {
    ...fs,
    statfsSync: () => ({ bsize: 1, blocks: 100 * 2 ** 20, bavail: disk.free() }),
    fsync(file, done) {
      const { ino, size } = fs.fstatSync(file);
      fs.fsync(file, (error) => done(error, disk.synced.set(ino, size)));
    },
  };
});

function project(files, hasBackgroundCommand = () => false) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'mini-agent-')));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const [cwd, stateDir, warnings] = [join(root, 'project'), join(root, 'state'), []];
  const write = (name, content, flag = 'w') => writeFileSync(join(cwd, name), content, { flag });
  mkdirSync(cwd);
  for (const [name, content] of Object.entries(files)) write(name, content);
  const start = () =>
    createCheckpoints({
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
      hasBackgroundCommand,
      warn: (text) => warnings.push(text),
    });
  const checkpoints = start();
  async function turn(change) {
    const watch = checkpoints.watch([{ kind: 'run', command: 'script', cwd }]);
    await watch.ready;
    change();
    watch.end();
    await checkpoints.endTurn(true);
  }
  return { start, cwd, stateDir, checkpoints, turn, write, warnings, stored: () => bytesUnder(stateDir) };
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

test('all that restores a file is on the disk before a call or a rewind changes it', async () => {
  const { cwd, stateDir, checkpoints, write } = project({ a: 'a', b: 'b' });
  const folder = join(stateDir, 'id');
  const unsynced = () =>
    readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((name) => {
      const stats = statSync(join(folder, name));
      return stats.isFile() && disk.synced.get(stats.ino) !== stats.size;
    });
  disk.synced.clear();
  const effects = [{ kind: 'write', path: join(cwd, 'a') }, ...Array(2).fill({ kind: 'run', command: 'script', cwd })];
  for (const [index, effect] of effects.entries()) {
    const watch = checkpoints.watch([effect]);
    expect([await watch.ready, unsynced()]).toEqual([true, []]);
    write(index ? 'b' : 'a', `version ${index}`);
    watch.end();
  }
  await checkpoints.endTurn();
  expect(unsynced()).toEqual([]);
  const journal = new Journal(folder);
  const restoring = restore(journal, planFiles(journal, 0), false, journal.freeTime(Date.now()));
  expect(readFileSync(join(cwd, 'b'), 'utf8')).toBe('version 2');
  await restoring;
  expect([readFileSync(join(cwd, 'b'), 'utf8'), unsynced()]).toEqual(['b', []]);
});

test.each(['goes on', 'was killed'])(
  'what a background command destroys between turns is a conflict of the earlier one, when the run %s',
  async (fate) => {
    let isRunning = false;
    const { start, cwd, stateDir, checkpoints, turn, write } = project({ a: 'work', b: 'b' }, () => isRunning);
    await turn(() => (isRunning = true));
    rmSync(join(cwd, 'a'));
    await sleep(5);
    const [secondTurn, later] = [Date.now(), fate === 'goes on' ? checkpoints : start()];
    const watch = later.watch([{ kind: 'write', path: join(cwd, 'b') }]);
    await watch.ready;
    write('b', 'edited');
    watch.end();
    await later.endTurn();
    const journal = new Journal(join(stateDir, 'id'));
    const conflicts = (since) => planFiles(journal, since).steps.map(({ conflict }) => conflict);
    expect(conflicts(secondTurn)).toEqual([undefined]);
    expect(conflicts(0)).toEqual([expect.stringContaining('background command'), undefined]);
    await restore(journal, planFiles(journal, 0), true, journal.freeTime(Date.now()));
    expect(readFileSync(join(cwd, 'a'), 'utf8')).toBe('work');
  },
);

test('on a disk with no room, a cached file does not count as restorable, and an edit is stopped', async () => {
  const { cwd, checkpoints, turn } = project({ a: 'a' });
  await sleep(20);
  await turn(() => {});
  await checkpoints.protectTurn();
  disk.free = () => MB;
  onTestFinished(() => void (disk.free = () => 2 ** 40));
  expect(await checkpoints.watch([{ kind: 'write', path: join(cwd, 'a') }]).ready).toBe(false);
  await checkpoints.endTurn();
  expect(await checkpoints.protect([join(cwd, 'a')])).toEqual([{ path: join(cwd, 'a'), why: 'limit' }]);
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
