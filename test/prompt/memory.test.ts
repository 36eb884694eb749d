import { readdirSync, statSync, utimesSync } from 'node:fs';
import { expect, test } from 'vitest';
import { call } from '../support/scenario.ts';
import { markersIn, memory, memoryFolder, nothing, project } from './support.ts';

test('the model saves, corrects and deletes a memory unasked, and the next conversation has it', async () => {
  const world = await project({}, { baselines: 2 });
  const file_path = `${await memoryFolder(world)}/port.md`;

  const { told, stderr } = await world.turn([
    () => call('Write', { file_path, content: memory('the port', 'M_8080') }),
    () => call('Edit', { file_path, old_string: '8080', new_string: '9090' }),
    nothing,
  ]);
  expect(stderr).toBe('');
  expect(told.map(markersIn)).toEqual([['8080'], ['9090'], []]);
  expect((await world.inspect()).markers).toEqual(['9090']);

  const forgetting = await world.turn([() => call('Bash', { command: `rm ${file_path}` })]);
  expect(forgetting.told).toEqual([`No longer applies: ${file_path}`]);
  expect((await world.inspect()).markers).toEqual([]);
});

test('past the budget, the newest stay whole and older ones are listed', async () => {
  const world = await project();
  const folder = await memoryFolder(world);
  for (let age = 0; age < 60; age++) {
    const path = `${folder}/fact-${age}.md`;
    world.write({ [path]: memory(`about ${age}`, `M_${age} ${'word '.repeat(60)}`) });
    utimesSync(path, 1e9 - age, 1e9 - age);
    world.write({ [`.claude/memory/cloned-${age}.md`]: memory('shared', 'word '.repeat(60)) });
  }
  const { markers, textOf } = await world.inspect();
  expect(markers.slice(0, 3)).toEqual(['0', '1', '2']);
  expect(markers).not.toContain('59');
  expect(textOf('memory')).toContain('- fact-59.md: about 59');

  const { stdout } = await world.run(['-p', '/remember M_NEWEST']);
  expect(stdout).toMatch(/no longer gets the full text of \d+ older memories/);
  expect((await world.inspect()).textOf('memory')).toContain('M_NEWEST');
});

test('the newest line of one long file is not cut', async () => {
  const index = Array.from({ length: 220 }, (_, line) => `- an old memory, number ${line}`).join('\n');
  const { inspect } = await project({ '.claude/memory/MEMORY.md': `${index}\n- M_NEWEST` });
  expect((await inspect()).markers).toEqual(['NEWEST']);
});

test('/remember never overwrites, and /memory lists and forgets', async () => {
  const world = await project({ 'CLAUDE.md': 'x' });
  const say = (line) => world.run(['-p', line]);
  await say('/remember 日本語: "quoted" ../fact');
  await say('/remember 日本語: "quoted" ../fact');
  await say('/remember --shared deploy on Fridays');
  const folder = await memoryFolder(world);
  expect(readdirSync(folder).sort()).toEqual(['日本語-quoted-fact-2.md', '日本語-quoted-fact.md']);
  expect(statSync(`${folder}/日本語-quoted-fact.md`).mode & 0o777).toBe(0o600);
  expect((await say('/memory')).stdout).toMatch(/CLAUDE\.md.*日本語: "quoted" \.\.\/fact.*deploy-on-fridays/s);

  expect((await say('/memory forget deploy-on-fridays')).stdout).toContain('deploy on Fridays');
  expect(world.exists('.claude/memory/deploy-on-fridays.md')).toBe(false);
  expect((await say('/memory forget ../CLAUDE')).stderr).toContain('No memory is named');
  expect((await say('/remember')).stderr).toContain('Say what to remember');
});

test('autoMemoryEnabled turns the section off, and only a model that can write is told how to save', async () => {
  const { inspect } = await project({ '.claude/memory/a.md': 'M_SHARED' });
  expect((await inspect(['--settings', '{"autoMemoryEnabled":false}'])).of('memory')).toEqual([]);
  expect((await inspect(['--tools', 'Read'])).textOf('memory')).toMatch(/^\s*Memory from .*\nM_SHARED$/);
});
