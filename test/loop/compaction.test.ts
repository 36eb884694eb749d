import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { call, scenario, text, thinking } from '../support/scenario.ts';
import { lastMessage, logPath, logText } from './support.ts';

const SUMMARY = 'Goal: the work so far.';
const SETTINGS = '~/.claude/settings.json';
const big = `${'a line of filler text, '.repeat(4)}\n`.repeat(400);
const readBig = call('Read', { file_path: 'big.txt' });
const nearlyFull = (content) => ({ content, usage: { input_tokens: 950_000 } });
const isSummaryRequest = (request) => lastMessage(request).includes('Reply with only the summary');

test('/compact asks on the cached prefix, and keeps words, rules and skills', async () => {
  const skill = (body) => `---\ndescription: A skill\n---\n${body}`;
  const files = {
    'CLAUDE.md': 'OLD-RULE',
    '.claude/skills/ship/SKILL.md': skill('SHIP-STEPS for $ARGUMENTS'),
    '.claude/skills/lint/SKILL.md': skill('LINT-STEPS'),
  };
  const steps = ['Pushed.', call('Skill', { skill: 'lint' }), [thinking('so'), text('ANSWER-42')], SUMMARY, 'Next.'];
  const sandbox = await scenario([...steps, 'Second summary.', 'End.'], { files, baselines: 3 });
  const { run, api, write } = sandbox;
  await run(['-p', '/ship push it']);
  await run(['-p', '--continue', 'what is "x" & why?', '--allowedTools', 'Skill']);
  write({ 'CLAUDE.md': 'NEW-RULE' });
  const compacted = await run(['-p', '--continue', '/compact the parser']);
  expect(compacted.code).toBe(0);
  expect(compacted.stdout).toContain(SUMMARY);
  const [before, asked] = api.requests.slice(2).map(({ usage }) => usage);
  expect(asked.cache_read_input_tokens).toBe(before.cache_read_input_tokens + before.cache_creation_input_tokens);
  expect(lastMessage(api.requests[3])).toContain('focus on: the parser');

  await run(['-p', '--continue', 'go on']);
  const next = api.requests[4];
  for (const kept of [SUMMARY, '(finished) /ship push it', 'what is \\"x\\" & why?', 'NEW-RULE', logPath(sandbox)]) {
    expect(next.text).toContain(kept);
  }
  expect(next.text).not.toMatch(/ANSWER-42|OLD-RULE/);
  expect(logText(sandbox)).toContain('ANSWER-42');

  await run(['-p', '--continue', '/compact']);
  await run(['-p', '--continue', 'last']);
  for (const once of ['SHIP-STEPS', 'LINT-STEPS', '/ship push it'])
    expect(api.requests[6].text.split(once)).toHaveLength(2);
});

test('a skill whose file has changed is carried over as it is now', async () => {
  const path = '.claude/commands/ship.md';
  const { run, api, write } = await scenario(['Pushed.', SUMMARY, 'Next.'], {
    files: { [path]: 'OLD-STEPS' },
    baselines: 2,
  });
  await run(['-p', '/ship']);
  write({ [path]: 'NEW-STEPS' });
  for (const prompt of ['/compact', 'go on']) await run(['-p', '--continue', prompt]);
  expect(api.requests[2].text).toMatch(/ship\.md has changed since.*NEW-STEPS/);
  expect(api.requests[2].text).not.toContain('OLD-STEPS');
});

test('compaction comes between tool rounds, with the request, the tasks and the hooks', async () => {
  const hook = (command) => [{ hooks: [{ type: 'command', command }] }];
  const hooks = {
    PreCompact: hook('cat > pre.json'),
    SessionStart: [{ matcher: 'compact', ...hook('echo AFTER-COMPACTION')[0] }],
  };
  const task = call('TaskCreate', { subject: 'Port the parser', description: 'all of it' });
  const { run, api, read } = await scenario([nearlyFull([task]), SUMMARY, 'Done.'], {
    files: { [SETTINGS]: { hooks } },
    baselines: 2,
  });
  const { stdout } = await run([
    '-p',
    'port it, in Rust',
    '--tools',
    'TaskCreate',
    '--output-format',
    'stream-json',
    '--verbose',
  ]);
  expect(stdout).toMatch(/compact_boundary[^]*"result":"Done\."/);
  expect(api.requests[2].body.messages).toHaveLength(1);
  expect(api.requests[2].text).toMatch(/the work so far.*Port the parser.*port it, in Rust.*AFTER-COMPACTION/);
  expect(JSON.parse(read('pre.json')).trigger).toBe('auto');
});

test('a new prompt that tips the window is carried whole, with its piped input', async () => {
  const { run, api } = await scenario([nearlyFull('First.'), SUMMARY, 'Second.'], { baselines: 2 });
  await run(['-p', 'one']);
  expect((await run(['-p', '--continue', 'explain'], { input: big })).stdout).toBe('Second.\n');
  expect(api.requests[2].body.messages[0].content.slice(-2).map((block) => block.text.trim())).toEqual([
    big.trim(),
    'explain',
  ]);
});

test('one huge result: the record is cut to the limit that the error reports', async () => {
  const { run, api } = await scenario([readBig, SUMMARY, 'Done.'], { files: { 'big.txt': big }, baselines: 3 });
  api.contextWindow = 9000;
  expect(await run(['-p', 'read it', '--tools', 'Read'])).toMatchObject({ code: 0, stdout: 'Done.\n' });
  expect(api.requests).toHaveLength(4);
  expect(api.requests[2].text).toMatch(/read it.*characters cut/);
  expect(api.requests[3].text).toMatch(/the work so far.*read it/);
});

const llamaOverflow = {
  status: 400,
  body: JSON.stringify({
    error: {
      code: 400,
      message: 'the request exceeds the available context size, try increasing it',
      type: 'exceed_context_size_error',
      n_prompt_tokens: 15_000,
      n_ctx: 8192,
    },
  }),
};

test.each([
  ['is always too long', llamaOverflow],
  ['is refused', { content: [], stop: 'refusal' }],
])('when the window has overflowed and the summary %s, the last resort needs no model', async (_name, answer) => {
  const { run, api } = await scenario([readBig, llamaOverflow], { files: { 'big.txt': big }, baselines: 6 });
  api.otherwise = (request) => (isSummaryRequest(request) ? answer : 'Done.');
  const { stdout, stderr } = await run(['-p', 'read it', '--tools', 'Read', '--model', 'local']);
  expect(stdout).toBe('Done.\n');
  expect(stderr).toContain('shortened without one');
  expect(api.requests.at(-1).text).toMatch(/big\.txt.*filler.*read it/);
  expect(api.requests.at(-1).usage.cache_creation_input_tokens).toBeLessThan(4096);
});

test.each([
  ['a reply that hits the window', { content: 'Half', stop: 'model_context_window_exceeded' }],
  ['a 413', { status: 413, message: 'Request too large' }],
])('%s leads to a compaction', async (_name, step) => {
  const { run, api } = await scenario([readBig, step, SUMMARY, 'Done.'], { files: { 'big.txt': big }, baselines: 3 });
  expect((await run(['-p', 'read it'])).stdout).toMatch(/Done\.\n$/);
  expect(api.requests[3].text).toContain(SUMMARY);
});

test.each([
  ['nothing', []],
  ['a refusal', { content: 'I will', stop: 'refusal' }],
  ['a polite no', "I can't help with that."],
  ['a tool call', [text('Let me look.'), readBig]],
])('%s never replaces the history, and is asked for only twice in a turn', async (_name, answer) => {
  const read = call('Read', { file_path: 'a.txt' });
  const { run, api } = await scenario([nearlyFull([read]), answer, answer, nearlyFull([read]), 'Done.'], {
    files: { 'a.txt': 'KEPT-CONTENT' },
  });
  const { stdout, stderr } = await run(['-p', 'go']);
  expect(stdout).toBe('Done.\n');
  expect(stderr).toContain('kept as it is');
  expect(api.requests[4].text).toContain('KEPT-CONTENT');
  expect(api.requests[4].text).not.toContain('only the summary');
});

test('a kill between the summary and its baseline loses nothing', async () => {
  const sandbox = await scenario(['ANSWER-42', SUMMARY, 'Next.']);
  await sandbox.run(['-p', 'one']);
  await sandbox.run(['-p', '--continue', '/compact']);
  const log = logText(sandbox);
  writeFileSync(logPath(sandbox), log.slice(0, log.indexOf('"reason":"compact"')));
  await sandbox.run(['-p', '--continue', 'two']);
  expect(sandbox.api.requests[2].text).toContain('ANSWER-42');
  expect(sandbox.api.requests[2].text).not.toContain(SUMMARY);
});

test('a baseline that fills the window starts no round of compactions', async () => {
  const read = call('Read', { file_path: 'a.txt' });
  const files = { 'a.txt': 'a', 'CLAUDE.md': big.slice(0, 30_000), [SETTINGS]: { contextWindow: 15_000 } };
  const { run, api } = await scenario([read, read, read, 'Done.'], { files });
  expect((await run(['-p', 'go'])).stdout).toBe('Done.\n');
  api.contextWindow = 12_000;
  expect((await run(['-p', '--continue', 'more'])).stderr).toContain('tools and instructions alone');
  expect(api.requests).toHaveLength(5);
});

test('a prompt that can never fit is refused, and the next one works', async () => {
  const { run, api } = await scenario([SUMMARY, 'Fine.'], { baselines: 2 });
  api.contextWindow = 9000;
  const { code, stderr } = await run(['-p', 'explain', '--tools', 'Read'], { input: big });
  expect([code, api.requests.length]).toEqual([1, 1]);
  expect(stderr).toContain('Save it in a file');
  expect((await run(['-p', '--continue', 'something small', '--tools', 'Read'])).stdout).toBe('Fine.\n');
});

test('a PreCompact hook can block, and automatic compaction can be turned off', async () => {
  const hooks = { PreCompact: [{ hooks: [{ type: 'command', command: 'echo not now >&2; exit 2' }] }] };
  const { run, api } = await scenario([nearlyFull('One.'), 'Two.', llamaOverflow], {
    files: { [SETTINGS]: { hooks, autoCompactEnabled: false } },
  });
  await run(['-p', 'one']);
  expect((await run(['-p', '--continue', 'two'])).stdout).toBe('Two.\n');
  expect((await run(['-p', '--continue', '/compact'])).stderr).toMatch(/PreCompact.*not now/);
  expect((await run(['-p', '--continue', 'three'])).stderr).toContain('Run /compact');
  expect(api.requests).toHaveLength(3);
});

test('a turn that only repeats itself between compactions is stopped, and one that moves on is not', async () => {
  const rounds = (offsets) =>
    offsets.flatMap((offset) => [nearlyFull([call('Read', { file_path: 'big.txt', offset })]), SUMMARY]);
  const files = { 'big.txt': big };
  const stuck = await scenario([...rounds([1, 1, 1]), call('Read', { file_path: 'big.txt', offset: 1 })], {
    files,
    baselines: 4,
  });
  const { code, stderr } = await stuck.run(['-p', 'go']);
  expect(code).toBe(1);
  expect(stderr).toMatch(/compacted or pruned 3 times while the model only repeated.*larger window/);

  const moving = await scenario([...rounds([1, 2, 3, 4]), 'Done.'], { files, baselines: 5 });
  expect(await moving.run(['-p', 'go'])).toMatchObject({ code: 0, stdout: 'Done.\n' });
});

test("a reply's commands stay within a small window, and what is cut from one is in a file", async () => {
  const commands = [1, 2, 3, 4, 5, 6].map((n) => call('Bash', { command: `cat a; echo end-${n}` }));
  const { run, api, read } = await scenario([[...commands, call('Bash', { command: 'echo short' })], 'Done.'], {
    files: { a: big.slice(0, 14_000), [SETTINGS]: { contextWindow: 32_000 } },
  });
  expect(await run(['-p', 'go', '--allowedTools', 'Bash'])).toMatchObject({ code: 0, stdout: 'Done.\n' });
  const texts = api.requests[1].results.map((result) => result.text);
  expect([texts[0].length > 14_000, texts[5].length < 1200, texts[6]]).toEqual([true, true, 'short']);
  expect(texts[5]).toMatch(/no room.*end-6$/s);
  expect(read(/is in (\S+)\]/.exec(texts[5])[1])).toBe(`${big.slice(0, 14_000)}end-6`);
});

test('parallel Reads stay within a small window, and one that was left out can be had next', async () => {
  const names = 'abcdefgh'.split('');
  const files = Object.fromEntries(names.map((name) => [name, big.slice(0, 14_000)]));
  const reads = names.map((file_path) => call('Read', { file_path }));
  const { run, api } = await scenario([reads, call('Read', { file_path: 'h' }), 'Done.'], {
    files: { ...files, [SETTINGS]: { contextWindow: 32_000 } },
  });
  expect(await run(['-p', 'go'])).toMatchObject({ code: 0, stdout: 'Done.\n' });
  const texts = api.requests[1].results.map((result) => result.text);
  expect(texts[1]).toContain('filler');
  expect(texts[7]).toContain('no room');
  expect(api.requests[2].results[0].text).toContain('filler');
});
