import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { historyFile } from '../../src/config/places.ts';
import { configIn } from '../config/support.ts';
import { call, scenario } from '../support/scenario.ts';
import { KEYS, openTerminal } from '../support/terminal.ts';

// Twenty runs at once, in one project and on one state folder.

const RUNS = Array.from({ length: 20 }, (_, index) => `run${index + 10}`);
const SLOW = 240_000;

async function all(box, argsOf, optionsOf) {
  const ended = await Promise.all(RUNS.map((name) => box.run(argsOf(name), optionsOf?.(name))));
  expect(ended.filter(({ code }) => code !== 0)).toEqual([]);
  return ended.map(({ stdout }) => stdout);
}

/** Resolves for all at once, when the last run has come. */
function meeting() {
  const waiting = [];
  return () =>
    new Promise((done) => {
      if (waiting.push(done) === RUNS.length) for (const go of waiting) go();
    });
}

test('each conversation, with its checkpoints, is whole', { timeout: SLOW }, async () => {
  const files = Object.fromEntries(RUNS.map((name) => [`${name}.txt`, `old ${name}\n`]));
  const box = await scenario([], { files, baselines: RUNS.length });
  const [toEdit, toRun] = [meeting(), meeting()];
  box.api.otherwise = async ({ text, results: [last] }) => {
    const [, name] = /Task of (run\d+)/.exec(text);
    if (!last)
      return toEdit().then(() => call('Edit', { file_path: `${name}.txt`, old_string: 'old', new_string: 'new' }));
    if (!text.includes('.made')) return toRun().then(() => call('Bash', { command: `echo made > ${name}.made` }));
    return `Answer of ${name}`;
  };
  await all(box, (name) => ['-p', `Task of ${name}`, '--name', name, '--allowedTools=Edit,Bash']);
  const found = JSON.parse((await box.run(['sessions', 'search', 'Answer of', '--json'])).stdout);
  expect(found.map(({ name, title }) => [name, title]).sort()).toEqual(RUNS.map((name) => [name, `Task of ${name}`]));

  // Commands that overlapped make conflicts, so a rewind may leave its own file, but never takes another's.
  await box.run(['rewind', RUNS[0], '--yes']);
  expect(RUNS.map((name) => box.read(`${name}.txt`))).toEqual(
    RUNS.map((name, at) => `${at ? 'new' : 'old'} ${name}\n`),
  );
  expect(RUNS.slice(1).filter((name) => !box.exists(`${name}.made`))).toEqual([]);
  await Promise.all(RUNS.slice(1).map((name) => box.run(['rewind', name, '--yes'])));
  expect(Object.keys(files).map(box.read)).toEqual(Object.values(files));
});

test('each memory is kept', { timeout: SLOW }, async () => {
  const box = await scenario();
  // All these facts ask for the same file name.
  await all(box, (name) => ['-p', `/remember the same six words come first in ${name}`]);
  const { memoryDir } = configIn(box);
  const facts = readdirSync(memoryDir).map((file) => /(run\d+)\n$/.exec(box.read(`${memoryDir}/${file}`))[1]);
  expect(facts.sort()).toEqual(RUNS);
});

test('what each worktree of a project trusts is kept', { timeout: SLOW }, async () => {
  const box = await scenario();
  box.git('init');
  box.git('commit', '--allow-empty', '-m', 'Start');
  for (const name of RUNS) {
    box.git('worktree', 'add', `../${name}`);
    box.write({ [`../${name}/.claude/settings.json`]: { permissions: { allow: [`Bash(${name})`] } } });
  }
  const inWorktree = (name) => ({ cwd: `../${name}` });
  await all(box, () => ['trust'], inWorktree);
  const shown = await all(box, () => ['trust', '--show'], inWorktree);
  expect(shown.filter((text) => !text.startsWith('Trusted:') || text.includes('Off until'))).toEqual([]);
});

test('each rule typed in a REPL is saved and trusted, and joins a long history', { timeout: SLOW }, async () => {
  const box = await scenario();
  const history = historyFile(configIn(box));
  box.write({ [history]: '\n"old"'.repeat(5000) });
  const patiently = { timeout: SLOW };
  const toType = meeting();
  await Promise.all(
    RUNS.map(async (name) => {
      const terminal = openTerminal(box);
      await expect.poll(terminal.text, patiently).toMatch('❯');
      await toType();
      await terminal.submit(`/permissions allow Bash(${name})`);
      await expect.poll(terminal.text, patiently).toMatch('Saved in');
      // Recalling a line reads the history while others add to it.
      terminal.type(KEYS.up);
      await expect.poll(() => terminal.text().split('/permissions allow').length, patiently).toBe(3);
    }),
  );
  const { settings, trust } = configIn(box);
  expect([settings.permissions.allow.sort(), trust.withheld]).toEqual([RUNS.map((name) => `Bash(${name})`), []]);
  expect(
    box
      .read(history)
      .match(/run\d+/g)
      .sort(),
  ).toEqual(RUNS);
  expect(box.read(history).match(/old/g)).toHaveLength(5000);
});
