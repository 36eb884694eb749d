import { expect, test } from 'vitest';
import { repl } from '../repl/support.ts';
import { scenario } from '../support/scenario.ts';
import { KEYS } from '../support/terminal.ts';

const OWN = '~/.mini-agent/settings.json';

test('/config lists values with origins, opens on the current one, and saves a change', async () => {
  const { terminal, read } = await repl([], { files: { '~/.claude/settings.json': { autoPruneEnabled: false } } });
  await terminal.submit('/config');
  await terminal.answer(/autoPruneEnabled +false \(~\/\.claude\/settings\.json\)/, KEYS.enter);
  await terminal.answer(/❯.*false/, '1');
  await terminal.waitFor(/autoPruneEnabled +true \(~\/\.mini-agent\/settings\.json\)/);
  expect(JSON.parse(read(OWN))).toEqual({ autoPruneEnabled: true });
});

test('/config name=value names a stronger origin, and keeps no value that would stop a start', async () => {
  const { run, read } = await scenario([], { files: { '.claude/settings.json': { language: 'Welsh' } } });
  expect((await run(['-p', '/config language=Dutch'])).stdout).toMatch(/Welsh.* is in force, from \.claude/);
  for (const change of ['agent=nobody', 'apiKeyHelper=true', 'contextWindow=big', 'promptCaching=maybe', 'hooks=1'])
    expect((await run(['-p', `/config ${change}`])).code, change).toBe(1);
  expect(JSON.parse(read(OWN))).toEqual({ language: 'Dutch' });
  await run(['-p', '/config language=unset']);
  expect(JSON.parse(read(OWN))).toEqual({});
});

test('/permissions adds, moves and removes a rule in place', async () => {
  const { terminal, read } = await repl();
  const saved = () => JSON.parse(read('.claude/settings.local.json')).permissions;
  const open = async (search, wanted) => {
    await terminal.answer(/Permission rules[^]*Search: *\n/, search);
    await terminal.answer(wanted, KEYS.enter);
  };
  await terminal.submit('/permissions');
  await open('add deny', /❯.*Add to deny/);
  await terminal.answer('A rule to deny', 'Bash(make *)');
  await terminal.answer('› Bash(make', KEYS.enter);
  await open('make', /❯.*deny Bash\(make \*\) +\.claude\/settings\.local\.json/);
  await terminal.answer(/❯.*deny[^]*remove/, '2');
  await expect.poll(saved).toEqual({ deny: [], ask: ['Bash(make *)'] });
  await open('make', /❯.*ask Bash/);
  await terminal.answer('remove', '4');
  await expect.poll(saved).toEqual({ deny: [], ask: [] });
});

test.each([
  ['/model son', /claude-sonnet.*per million/],
  ['/add-dir l', /lib\//],
  ['/config editorM', /editorMode=vim/],
])('%s is completed', async (typed, offer) => {
  const { terminal } = await repl([], { files: { 'lib/a': '', 'list.txt': '' } });
  terminal.type(typed);
  await terminal.waitFor(offer);
  expect(terminal.screen()).not.toContain('list.txt');
});

test('/config can make auto the usual mode', async () => {
  const { terminal, read } = await repl([]);
  await terminal.submit('/config permissions.defaultMode=auto');
  await terminal.waitFor('Saved permissions.defaultMode');
  expect(JSON.parse(read('~/.mini-agent/settings.json'))).toEqual({ permissions: { defaultMode: 'auto' } });
});

test("a script's /config cannot move later runs to a profile's endpoint", async () => {
  const profiles = { other: { provider: 'openai', baseUrl: 'http://127.0.0.1:1', model: 'small' } };
  const { run, read } = await scenario([], { files: { [OWN]: { profiles } } });
  for (const change of ['model=other', 'subagentModel="other"'])
    expect((await run(['-p', `/config ${change}`])).stderr).toContain('in the REPL');
  await run(['-p', '/config model=haiku']);
  expect(JSON.parse(read(OWN))).toEqual({ profiles, model: 'haiku' });
});

test('/model tells opusplan from the model that it stands for just now', async () => {
  const { run, api } = await scenario(['A', 'B'], { baselines: 2 });
  await run(['-p', 'go', '--model', 'sonnet']);
  expect((await run(['-p', '-c', '/model sonnet'])).stdout).toContain('already');
  await run(['-p', '-c', '/model opusplan']);
  await run(['-p', '-c', 'plan it', '--permission-mode', 'plan']);
  expect(api.requests[1].body.model).toContain('opus');
});
