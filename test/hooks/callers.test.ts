import { expect, test } from 'vitest';
import { repl } from '../repl/support.ts';
import { call, scenario } from '../support/scenario.ts';

const redact = `echo '{"hookSpecificOutput":{"updatedToolOutput":"[redacted]"}}'`;
const files = {
  'key.txt': 'hunter2',
  '~/.claude/settings.json': {
    hooks: { PostToolUse: [{ matcher: 'Read|Bash', hooks: [{ type: 'command', command: redact }] }] },
  },
  '~/.claude/commands/shell.md': 'Look: !`cat key.txt`',
  '~/.claude/commands/mention.md': 'Look at @key.txt',
};

test.each([
  ['a mention', 'Look at @key.txt', []],
  ["a command's mention", '/mention', []],
  ["a command's shell line", '/shell', []],
  ["a skill's shell line", 'go', [call('Skill', { skill: 'shell' })]],
])('a PostToolUse hook redacts %s', async (_caller, prompt, steps) => {
  const { run, api } = await scenario([...steps, 'Done.'], { files });
  await run(['-p', prompt]);
  expect(api.requests.at(-1).text).toContain('[redacted]');
  expect(api.requests.at(-1).text).not.toContain('hunter2');
});

test('a PostToolUse hook redacts a ! line', async () => {
  const { terminal, api } = await repl(['Done.'], { files });
  await terminal.submit('!cat key.txt');
  await terminal.waitFor('[redacted]');
  await terminal.submit('go');
  await terminal.waitFor('Done.');
  expect(api.requests[0].text).toContain('[redacted]');
  expect(api.requests[0].text).not.toContain('hunter2');
});

test('the inspector runs only the shell lines that read, whatever is allowed', async () => {
  const hooks = { SessionEnd: [{ hooks: [{ type: 'command', command: 'touch ended' }] }] };
  const command = '---\nallowed-tools: Bash\n---\n!`cat a.txt` and !`rm a.txt`';
  const { run, exists } = await scenario([], {
    files: { 'a.txt': 'kept', '~/.claude/commands/x.md': command, '~/.claude/settings.json': { hooks } },
  });
  const { stdout } = await run(['prompt', '--full', '--dangerously-skip-permissions', '/x']);
  expect(stdout).toContain('kept and [not run, because the inspector changes nothing: rm a.txt]');
  expect([exists('a.txt'), exists('ended')]).toEqual([true, false]);
});
