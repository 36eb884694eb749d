import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { project, reading, skill } from './support.ts';

const FILES = {
  'CLAUDE.md': 'M_RULES \u001b[2J',
  'AGENTS.md': 'unread',
  '.claude/memory/a-memory-with-a-very-long-name-that-does-not-fit-the-line.md': 'M_MEMORY',
  '.claude/skills/deploy/SKILL.md': skill('M_SKILL'),
};

test.each([
  ['piped input', ['summarise', '--prompt-layout', 'native'], 'some\nlog lines'],
  ['a skill', ['/deploy now']],
  ['/init and a schema', ['/init', '--json-schema', '{"type":"object"}', '--max-turns', '1']],
])('--json is the body that a run sends, with %s', async (_name, args, input?: string) => {
  const { run, api, git } = await project(FILES);
  git('init');
  const { stdout } = await run(['prompt', '--json', ...args], { input });
  expect(api.requests).toEqual([]);
  api.script('Done.');
  await run(['-p', ...args], { input });
  expect(JSON.stringify(JSON.parse(stdout).request)).toBe(api.requests[0].text);
});

test('the table needs no key, stores nothing and fits 80 columns', async () => {
  const { run, home } = await project(FILES);
  const { stdout, stderr, code } = await run(['prompt', 'hello'], {
    env: { ANTHROPIC_API_KEY: undefined, ANTHROPIC_BASE_URL: undefined },
  });
  expect([code, stderr, readdirSync(home)]).toEqual([0, '', []]);
  expect(stdout).toMatch(/native layout.*\ntools\n.*\nsystem\n.*\nmessages\[0\], user\n.*\nmessages\[1\], system\n/s);
  expect(stdout).toMatch(
    /instructions +\d+ \S+ +CLAUDE\.md\n +--- cache breakpoint ---\n +=== DYNAMIC_BOUNDARY ===\n +environment/,
  );
  expect(stdout).toContain('Skipped\n  AGENTS.md: CLAUDE.md is read in its place');
  expect(stdout.split('\n').filter((line) => line.length > 80)).toEqual([]);
});

test('--full prints the text, with control characters made visible', async () => {
  const { run } = await project(FILES);
  expect((await run(['prompt', '--full'])).stdout).toContain('M_RULES ␛[2J');
});

test("--continue shows that conversation's next request and what is new, and leaves it as it was", async () => {
  const { turn, inspect, write, run, api } = await project(FILES);
  await turn([reading('AGENTS.md')]);
  write({ 'CLAUDE.md': 'M_EDITED' });

  const { request, blocks } = await inspect(['-c']);
  expect(blocks.filter((block) => block.new).map(({ section }) => section)).toEqual(['instructions', 'conversation']);
  expect((await run(['prompt', 'go', '-c'])).stdout).toMatch(
    /\n\+ instructions .*\n\+ conversation .*user: go\n.*\+ is new: 2 blocks/s,
  );
  expect((await run(['-p', '/context', '-c'])).stdout).toMatch(/built-in ×\d+\n.*later messages\n.*Read result/s);
  expect((await run(['-p', '/prompt', '-c'])).stdout).toContain('M_EDITED');

  await turn([], ['-c']);
  expect(api.requests.at(-1).body).toEqual(request);
});

test('it runs no command that changes something', async () => {
  const { run, home } = await project();
  const { code, stderr } = await run(['prompt', '/remember this']);
  expect([code, readdirSync(home)]).toEqual([2, []]);
  expect(stderr).toContain('the inspector does not run it');
});
