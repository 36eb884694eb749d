import { randomBytes } from 'node:crypto';
import {
  chmodSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  truncateSync,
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
const disk = vi.hoisted(() => ({ free: () => 2 ** 40, synced: new Map(), uptime: 1e6 }));

vi.mock('node:os', async (original) => ({ ...(await original<object>()), uptime: () => disk.uptime }));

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
  expect(await checkpoints.summarize(0)).toEqual({ files: 2, added: 3, removed: 1, commits: 0, references: [] });
});

/** Leaves of each stored file only what was synced. */
function cutPower(stateDir) {
  for (const name of readdirSync(stateDir, { recursive: true, encoding: 'utf8' })) {
    const stats = statSync(join(stateDir, name));
    if (stats.isFile()) truncateSync(join(stateDir, name), Math.min(disk.synced.get(stats.ino) ?? 0, stats.size));
  }
}

test.each([1, 2, 3, 4, 5, 6])("after a power cut in call %i, a rewind brings back the user's work", async (count) => {
  const { start, cwd, stateDir, checkpoints, write } = project({ a: 'a', b: 'b', c: 'c', d: 'd' });
  const steps = [['a', 'tool'], ['b'], ['c', 'tool'], ['c'], ['d', undefined, 'saved'], ['a']].slice(0, count);
  await sleep(20);
  disk.synced.clear();
  for (const [index, [name, tool, usersSave]] of steps.entries()) {
    if (usersSave) write(name, usersSave);
    const watch = checkpoints.watch([
      tool ? { kind: 'write', path: join(cwd, name) } : { kind: 'run', command: 'x', cwd },
    ]);
    await watch.ready;
    write(name, `version ${index}`);
    if (index === count - 1) break;
    watch.end();
    await checkpoints.paths();
  }
  cutPower(stateDir);
  disk.uptime = -1;
  onTestFinished(() => void (disk.uptime = 1e6));
  await start().protectTurn();
  const journal = new Journal(join(stateDir, 'id'));
  const contents = () => ['a', 'b', 'c', 'd'].map((name) => readFileSync(join(cwd, name), 'utf8'));
  const [before, time] = [contents(), journal.freeTime(Date.now() + 10)];
  await restore(journal, planFiles(journal, 0), true, time);
  expect(contents()).toEqual(['a', 'b', 'c', count < 5 ? 'd' : 'saved']);
  cutPower(stateDir);
  await restore(journal, planFiles(journal, time), false, time + 1);
  expect(contents()).toEqual(before);
});

test('a rewind reaches into read-only folders, and leaves their modes as they were', async () => {
  // No mode stops root.
  if (process.geteuid() === 0) {
    process.seteuid(65_534);
    onTestFinished(() => process.seteuid(0));
  }
  const { cwd, stateDir, turn, write } = project({});
  const inside = (name) => join(cwd, name);
  for (const name of ['shut', 'stays']) {
    mkdirSync(inside(name));
    write(`${name}/a`, 'mine');
  }
  chmodSync(inside('stays'), 0o555);
  await turn(() => {
    chmodSync(inside('stays'), 0o755);
    mkdirSync(inside('new'));
    write('new/a', 'made');
    for (const name of ['shut', 'stays']) rmSync(inside(`${name}/a`));
    for (const name of ['shut', 'stays', 'new']) chmodSync(inside(name), 0o555);
  });
  const journal = new Journal(join(stateDir, 'id'));
  const { failed } = await restore(journal, planFiles(journal, 0), false, journal.freeTime(Date.now() + 10));
  const found = readdirSync(cwd).map((name) => [
    name,
    readFileSync(inside(`${name}/a`), 'utf8'),
    Boolean(statSync(inside(name)).mode & 0o200),
  ]);
  chmodSync(inside('stays'), 0o755);
  expect([...failed]).toEqual([]);
  expect(found).toEqual([
    ['shut', 'mine', true],
    ['stays', 'mine', false],
  ]);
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
