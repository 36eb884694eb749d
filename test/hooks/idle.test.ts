import { expect, test } from 'vitest';
import { call, scenario } from '../support/scenario.ts';

const guard = (more = {}) => ({
  hooks: { PreToolUse: [{ matcher: 'Bash', hooks: [{ type: 'command', command: 'touch ran; exit 2', ...more }] }] },
});
const USER = '~/.claude/settings.json';
const PROJECT = '.claude/settings.json';
const PLUGIN = { enabledPlugins: { 'guard@shop': true } };
const OWN_PROMPT = ['--system-prompt', 'Be brief.'];

async function attempt(files, flags) {
  const calls = [call('Bash', { command: 'touch made' }), call('Read', { file_path: 'a.txt' })];
  const box = await scenario([calls, 'Done.'], { files: { 'a.txt': 'one', ...files } });
  box.write({
    '~/guard/hooks/hooks.json': guard(),
    '~/.claude/plugins/installed_plugins.json': { plugins: { 'guard@shop': [{ installPath: box.path('~/guard') }] } },
  });
  await box.run(['-p', 'go', ...flags, '--allowedTools', 'Bash']);
  const [bash, read] = box.api.requests[1].results;
  expect([read.is_error ?? false, box.exists('ran')]).toEqual([false, false]);
  return { made: box.exists('made'), text: bash.text };
}

test.each([
  ['in an untrusted project', { [PROJECT]: guard() }, [], 'not trusted'],
  ["in an untrusted project's plugin", { [PROJECT]: PLUGIN }, [], 'not trusted'],
  ['under --system-prompt', { [USER]: guard() }, OWN_PROMPT, '--system-prompt'],
  ['in a plugin under --system-prompt', { [USER]: PLUGIN }, OWN_PROMPT, '--system-prompt'],
  [
    'in a plugin that an untrusted project switches off',
    { [USER]: PLUGIN, [PROJECT]: { enabledPlugins: { 'guard@shop': false } } },
    OWN_PROMPT,
    '--system-prompt',
  ],
])('a guard that does not run %s makes its calls ask, with the reason', async (_name, files, flags, reason) => {
  expect(await attempt(files, flags)).toEqual({ made: false, text: expect.stringContaining(reason) });
});

test.each([
  ['--bare', { [USER]: guard() }, ['--bare']],
  ['--setting-sources', { [USER]: guard(), [PROJECT]: guard() }, [...OWN_PROMPT, '--setting-sources', '']],
  ['disableAllHooks', { [USER]: { disableAllHooks: true }, [PROJECT]: guard() }, []],
  ['its own "if"', { [PROJECT]: guard({ if: 'Bash(git *)' }) }, []],
  ['being async', { [PROJECT]: guard({ async: true }) }, []],
])('a hook that is ruled out by %s holds nothing up', async (_name, files, flags) => {
  expect((await attempt(files, flags)).made).toBe(true);
});
