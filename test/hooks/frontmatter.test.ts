import { expect, test } from 'vitest';
import { call, scenario } from '../support/scenario.ts';
import { ALLOW_BASH, bash } from './support.ts';

const HOOKS = `hooks:
  PreToolUse:
    - matcher: Bash
      hooks:
        - type: command
          command: "! grep -q forbidden || exit 2"
          async: false
          timeout: 20
  Stop:
    - hooks:
        - type: command
          command: grep -o '"hook_event_name":"[A-Za-z]*' >> stops
          once: true`;
const file = (hooks = HOOKS) => `---\nname: careful\ndescription: Careful.\n${hooks}\n---\nBe careful.\n`;
const delegate = (subagent_type) => call('Agent', { subagent_type, description: 'work', prompt: 'Do it.' });
const TRIES = [bash('touch forbidden'), bash('touch fine'), 'Report.'];

test.each([
  ["the user's", '~/.claude', [], ['fine']],
  ["a trusted project's", '.claude', ['--trust-project'], ['fine']],
  ["an untrusted project's", '.claude', [], []],
])('%s agent: its hooks guard its own calls, or those ask', async (_name, folder, flags, made) => {
  const steps = [delegate('careful'), ...TRIES, bash('touch forbidden-later'), 'Done.'];
  const { run, exists, read } = await scenario(steps, {
    files: { [`${folder}/agents/careful.md`]: file() },
    baselines: 2,
  });
  const { stderr } = await run([...ALLOW_BASH, ...flags]);
  expect(['forbidden', 'fine', 'forbidden-later'].filter(exists)).toEqual([...made, 'forbidden-later']);
  if (made.length > 0) expect(read('stops')).toBe('"hook_event_name":"SubagentStop\n');
  else expect([exists('stops'), stderr]).toEqual([false, expect.stringContaining('not trusted')]);
});

test('`mini-agent trust` shows the hooks, which then run for --agent, also from a file with a BOM and CRLF', async () => {
  const files = { '.claude/agents/careful.md': `\uFEFF${file().replaceAll('\n', '\r\n')}` };
  const { run, exists } = await scenario(TRIES, { files });
  expect((await run(['trust'])).stdout).toContain('PreToolUse hook for Bash runs ! grep');
  await run([...ALLOW_BASH, '--agent', 'careful']);
  expect(['forbidden', 'fine'].filter(exists)).toEqual(['fine']);
});

test.each([
  'hooks:\n  PreToolUse:\n    - matcher: Bash\n      command: ./guard.sh',
  'hooks:\n  PreToolUse: ./guard.sh',
  'hooks:\n  PreToolUse:\n   - matcher: "Bash\n     hooks: [',
])('a guard that cannot be read makes calls ask: %j', async (hooks) => {
  const { run, exists } = await scenario(TRIES, { files: { '~/.claude/agents/careful.md': file(hooks) } });
  expect((await run([...ALLOW_BASH, '--agent', 'careful'])).stderr).toContain('will not run');
  expect(['forbidden', 'fine'].filter(exists)).toEqual([]);
});

test("a skill's hooks hold from its use on, in subagents and after a resume", async () => {
  const first = [bash('touch forbidden-1'), call('Skill', { skill: 'careful' }), bash('touch forbidden-2'), 'Done.'];
  const second = [delegate('general-purpose'), bash('touch forbidden-3'), 'Report.', 'Done.'];
  const files = { '~/.claude/skills/careful/SKILL.md': file() };
  const { run, exists } = await scenario([...first, ...second], { files, baselines: 2 });
  await run([...ALLOW_BASH, 'Skill']);
  await run([...ALLOW_BASH, '-c']);
  expect([1, 2, 3].filter((number) => exists(`forbidden-${number}`))).toEqual([1]);
  expect(exists('stops')).toBe(true);
});
