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

const hook = (event, command, more) => ({ hooks: { [event]: [{ hooks: [{ type: 'command', command, ...more }] }] } });

test("an untrusted PreSkillShellCommand hook makes a skill's shell line ask", async () => {
  const files = {
    [PROJECT]: hook('PreSkillShellCommand', 'exit 2'),
    '~/.claude/skills/go/SKILL.md': '---\nallowed-tools: Bash\n---\n!`touch made`',
  };
  const box = await scenario([], { files });
  expect((await box.run(['-p', '/go'])).stderr).toMatch(/denied Bash.*PreSkillShellCommand.*not trusted/);
  expect(box.exists('made')).toBe(false);
});

test("another hook's allow does not answer for an untrusted PermissionRequest hook", async () => {
  const allow = JSON.stringify({ hookSpecificOutput: { decision: { behavior: 'allow' } } });
  const steps = [call('Bash', { command: 'touch one' }), 'Done.', call('Bash', { command: 'touch two' }), 'Done.'];
  const box = await scenario(steps, { files: { [USER]: hook('PermissionRequest', `echo '${allow}'`) }, baselines: 2 });
  await box.run(['-p', 'go']);
  box.write({ [PROJECT]: hook('PermissionRequest', 'true') });
  await box.run(['-p', 'go']);
  expect([box.exists('one'), box.exists('two')]).toEqual([true, false]);
});

test('an untrusted UserPromptSubmit hook stops the prompt only if its failure would', async () => {
  const box = await scenario(['Done.'], {
    files: { [PROJECT]: hook('UserPromptSubmit', 'true', { onFailure: 'block' }) },
  });
  expect((await box.run(['-p', 'go'])).stderr).toMatch(/blocked the prompt.*not trusted/);
  expect(box.api.requests).toEqual([]);
  box.write({ [PROJECT]: hook('UserPromptSubmit', 'true') });
  expect((await box.run(['-p', 'go'])).stdout).toBe('Done.\n');
});
