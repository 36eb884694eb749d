import { execSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createCheckpoints } from '../../src/rewind/checkpoints.ts';
import { Journal } from '../../src/rewind/journal.ts';
import { planFiles } from '../../src/rewind/plan.ts';
import { restore } from '../../src/rewind/restore.ts';
import { OpenTurn } from '../../src/rewind/turn.ts';
import { seeded, treeOf } from '../session/support.ts';

// Every line that anybody writes is unique, so a line shows whose it is wherever it has been moved, copied or packed.

const SEEDS = Number(process.env.REWIND_SEEDS ?? 40);
const COVERED = ['a', 'b', 'c', 'dir/d', 'dir/e', 'new/f', 'g'];
const UNCOVERED = ['data/x', 'data/sub/y', 'denied.key', '../outside/o', '../outside/p'];
const FOLDERS = ['dir', 'new', 'data', 'other'];

function world(seed) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'mini-agent-')));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  const [cwd, stateDir] = [join(root, 'work/project'), join(root, 'state')];
  const secrets = () => (path) => path.endsWith('.key');
  const siteOf = (id) => ({
    cwd,
    stateDir,
    home: join(root, 'home'),
    folder: join(stateDir, id),
    cache: join(stateDir, 'snapshots/p'),
  });
  const start = (id) =>
    createCheckpoints({
      site: siteOf(id),
      secrets,
      folders: () => [],
      hasLateHooks: () => false,
      hasBackgroundCommand: () => false,
      warn: (text) => expect.unreachable(text),
    });
  const random = seeded(seed);
  const pick = (list) => list[random(list.length)];
  let lines = 0;
  const line = (author) => `${author}-${lines++}.`;
  for (const name of [...COVERED.slice(0, 5), ...UNCOVERED, '.gitignore']) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), name === '.gitignore' ? 'data/\n' : `${line('user')}\n`);
  }
  const story = [];
  return {
    cwd,
    start,
    random,
    pick,
    line,
    story,
    tree: () => treeOf(join(root, 'work')),
    shell(who, command) {
      story.push(`${who}: ${command}`);
      execSync(`{ ${command}; } 2>/dev/null || true`, { cwd });
    },
    async rewind(since, force) {
      await sleep(3);
      await new OpenTurn(siteOf('own'), secrets).recover();
      const journal = new Journal(siteOf('own').folder);
      const time = journal.freeTime(Date.now());
      const outcome = await restore(journal, planFiles(journal, since), force, time);
      await sleep(3);
      return { time, outcome };
    },
  };
}

function commandIn({ pick, line }) {
  const [any, to, folder] = [pick([...COVERED, ...COVERED, ...UNCOVERED]), pick(COVERED), pick(FOLDERS)];
  const inside = any.startsWith('..') ? to : any;
  return pick([
    `mkdir -p ${dirname(to)} && echo ${line('agent')} > ${to}`,
    `echo ${line('agent')} >> ${to}`,
    `sed -i.bak s/agent/Agent/ ${to}`,
    `chmod 755 ${to}`,
    `rm ${inside}`,
    `rm -r ${folder}`,
    `mv ${any} ${to}`,
    `cp ${any} ${to} && rm ${any}`,
    `test -e other || mv ${folder} other`,
    `tar cf ${line('pack')}tar ${folder} && rm -r ${folder}`,
  ]);
}

function editIn({ pick, line }, author) {
  const [file, folder] = [pick(COVERED), pick(FOLDERS)];
  return pick([
    `echo ${line(author)} >> ${file}`,
    `mkdir -p ${dirname(file)} && echo ${line(author)} > ${file}`,
    `rm ${file}`,
    `mv ${file} ${line('renamed')}`,
    `mv ${folder} ${line('renamed')}`,
  ]);
}

async function watched(box, checkpoints, who, command) {
  const watch = checkpoints.watch([{ kind: 'run', command, cwd: box.cwd }]);
  await watch.ready;
  box.shell(who, command);
  return watch;
}

const linesIn = (tree) =>
  new Set(
    Object.values(tree)
      .join()
      .match(/(user|other)-\d+\./g),
  );
const differing = (one, other) => Object.keys({ ...one, ...other }).filter((path) => one[path] !== other[path]);

test.each(Array.from({ length: SEEDS }, (_, seed) => seed + 1))(
  'property: rewind loses nothing (seed %i)',
  async (seed) => {
    // A killed process has no heartbeat.
    vi.useFakeTimers({ toFake: ['setInterval'] });
    onTestFinished(() => void vi.useRealTimers());
    const box = world(seed);
    const { random, pick, story, tree } = box;
    await sleep(20);
    let own = box.start('own');
    const other = box.start('other');
    const turns = [Date.now()];
    /** By this conversation's calls and rewinds, or so soon after a kill that nobody can tell. */
    const touched = new Set();
    /** Lines that their authors have deleted, of which no copy need stay. */
    const discarded = new Set();
    let wasKilled = false;

    async function byOthers(change) {
      const before = tree();
      await change();
      const after = tree();
      for (const path of differing(before, after)) {
        if (wasKilled) touched.add(path);
        for (const line of linesIn([before[path]])) if (!after[path]?.includes(line)) discarded.add(line);
      }
    }
    async function byAgent(end) {
      const before = tree();
      await end(await watched(box, own, 'agent', commandIn(box)));
      for (const path of differing(before, tree())) touched.add(path);
      // A file is told from one that was moved in by its age.
      await sleep(17);
    }
    const call = () => byAgent(async (watch) => (watch.end(), own.summarize(Infinity)));
    async function endTurn() {
      await own.endTurn();
      await sleep(3);
      turns.push(Date.now());
      story.push('end of turn');
    }
    async function kill() {
      await byAgent(async () => {
        // In half of the stories it lives for some beats after the command's last change.
        if (seed % 2 === 0) vi.advanceTimersByTime(200);
        vi.clearAllTimers();
        await sleep(120);
      });
      [own, wasKilled] = [box.start('own'), true];
      story.push('killed');
      turns.push(Date.now());
    }
    const userEdit = () => byOthers(() => box.shell('user', editIn(box, 'user')));
    const otherAgent = () =>
      byOthers(async () => {
        (await watched(box, other, 'other', editIn(box, 'other'))).end();
        await other.endTurn();
        await sleep(17);
      });

    async function rewind() {
      await own.endTurn();
      const [before, force, turn] = [tree(), random(3) === 0, random(turns.length)];
      story.push(`rewind to turn ${turn}${force ? ' by force' : ''}`);
      const { time } = await box.rewind(turns[turn], force);
      const after = tree();
      const lost = [...linesIn(before)].filter((line) => !discarded.has(line) && !linesIn(after).has(line));
      if (!force) expect(lost, story.join('\n')).toEqual([]);
      // A folder that the user removed comes back with a file that was in it.
      const isOwn = (path) => [...touched].some((own) => own === path || own.startsWith(`${path}/`));
      expect(
        differing(before, after).filter((path) => !isOwn(path)),
        story.join('\n'),
      ).toEqual([]);
      turns.push(Date.now());
      if (!force && random(2) === 0) return;
      story.push('undo');
      turns.pop();
      await box.rewind(time, false);
      expect(tree(), story.join('\n')).toEqual(before);
    }

    /** What a mode lets through unasked. */
    async function destroyUnasked() {
      await endTurn();
      const [target, before] = [pick([...FOLDERS, ...COVERED, ...UNCOVERED.slice(0, 3)]), tree()];
      if ((await own.protect([join(box.cwd, target)])).length > 0) return;
      story.push('protected');
      (await watched(box, own, 'agent', `rm -r ${target}`)).end();
      await own.endTurn();
      await box.rewind(turns.at(-1), false);
      expect(tree(), story.join('\n')).toEqual(before);
    }

    const moves = [
      call,
      call,
      call,
      call,
      call,
      userEdit,
      userEdit,
      otherAgent,
      endTurn,
      kill,
      rewind,
      rewind,
      destroyUnasked,
    ];
    for (let step = 0; step < 14; step++) await pick(moves)();
    await rewind();
  },
);
