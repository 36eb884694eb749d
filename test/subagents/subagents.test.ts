import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { call, scenario } from '../support/scenario.ts';
import { openTerminal } from '../support/terminal.ts';

const agent = (prompt, more = {}) => call('Agent', { description: 'a task', prompt, ...more });
const write = (file_path) => call('Write', { file_path, content: 'x' });
const toolNames = ({ body }) => body.tools.map(({ name }) => name);
/** The prompt that began the request's conversation. */
const taskOf = ({ body }) => body.messages[0].content.at(-1).text;
const STALL = { content: 'Never.', fault: 'stall' };

test('a subagent has its own history and log, and only its report returns', async () => {
  const files = { 'a.txt': 'private detail', 'CLAUDE.md': 'House rule.' };
  const { run, api, path } = await scenario(
    [agent('read it'), call('Read', { file_path: 'a.txt' }), 'Report.', 'Done.'],
    { files, baselines: 2 },
  );
  const { stdout } = await run(['-p', 'parent words', '--output-format', 'stream-json', '--verbose']);
  const [, child, , last] = api.requests;
  expect(child.text).toContain('House rule.');
  expect(child.text).not.toContain('parent words');
  expect(last.results[0].text).toBe('Report.');
  expect(last.text).not.toContain('private detail');
  const lines = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(lines.find((line) => JSON.stringify(line).includes('private detail')).parent_tool_use_id).toBe(
    last.results[0].tool_use_id,
  );
  expect(lines.filter(({ type }) => type === 'result')).toHaveLength(1);
  expect(
    readdirSync(path('~/.mini-agent/projects'), { recursive: true }).filter((name) => name.endsWith('.jsonl')),
  ).toHaveLength(2);
});

test('20 subagents run at once, and report in order', async () => {
  const tasks = Array.from({ length: 20 }, (_, index) => `task ${index}`);
  const waiting = [];
  const together = (request) =>
    new Promise((answer) => {
      if (waiting.push(() => answer(`did ${taskOf(request)}`)) === 20)
        for (const release of waiting.reverse()) release();
    });
  const { run, api } = await scenario([tasks.map((task) => agent(task)), ...tasks.map(() => together), 'Done.'], {
    baselines: 21,
  });
  expect(await run(['-p', 'go'])).toEqual({ code: 0, stdout: 'Done.\n', stderr: '' });
  expect(api.requests.at(-1).results.map(({ text }) => text)).toEqual(tasks.map((task) => `did ${task}`));
});

test.each(['Explore', 'Plan'])('%s changes nothing, even when the parent may do anything', async (type) => {
  const tries = [
    write('a'),
    call('Bash', { command: 'touch b' }),
    call('Bash', { command: 'echo read' }),
    agent('write c'),
  ];
  const { run, api, exists } = await scenario([agent('look', { subagent_type: type }), tries, 'Report.', 'Done.'], {
    baselines: 2,
  });
  await run(['-p', 'go', '--dangerously-skip-permissions', '--allowedTools', 'Bash']);
  expect(api.requests[2].results.map((result) => Boolean(result.is_error))).toEqual([true, true, false, true]);
  expect(['a', 'b'].filter(exists)).toEqual([]);
});

test("an agent file sets the prompt, tools, model, skills and turns, but cannot widen the parent's permissions", async () => {
  const files = {
    '.claude/agents/fixer.md': `---
name: fixer
description: Fixes
tools: Read, Write, Bash(git:*), codebase
disallowedTools: Bash
model: Claude Haiku 4.5
permissionMode: bypassPermissions
maxTurns: 1
skills: style
---
You fix things.`,
    '.claude/skills/style/SKILL.md': '---\ndescription: Style\n---\nUse tabs.',
  };
  const { run, api, exists } = await scenario([agent('fix', { subagent_type: 'fixer' }), write('a'), 'Done.'], {
    files,
    baselines: 2,
  });
  await run(['-p', 'go', '--trust-project']);
  const [, child, last] = api.requests;
  expect(child.body.system[0].text).toBe('You fix things.');
  expect(child.body.model).toMatch(/haiku/);
  expect(toolNames(child)).toEqual(['Read', 'Write']);
  expect(child.text).toContain('Use tabs.');
  expect(exists('a')).toBe(false);
  expect(last.results[0]).toMatchObject({ is_error: true, text: expect.stringContaining('limit of 1 turn') });
});

test('on a local model, a subagent that asks for haiku stays on that model', async () => {
  const { run, api } = await scenario([agent('x', { model: 'haiku' }), 'Report.', 'Done.'], { baselines: 2 });
  await run(['-p', 'go', '--model', 'local-coder']);
  expect(api.requests[1].body.model).toBe('local-coder');
});

test('an unknown type, a failed subagent and the depth limit are results that the parent can act on', async () => {
  const steps = [
    agent('x', { subagent_type: 'nobody' }),
    agent('1'),
    agent('2'),
    agent('3'),
    { status: 403, message: 'Not for you' },
    'R2',
    'R1',
    'Done.',
  ];
  const { run, api } = await scenario(steps, { baselines: 4 });
  expect(await run(['-p', 'go'])).toMatchObject({ code: 0, stdout: 'Done.\n' });
  expect(api.requests[1].results[0].text).toMatch(/no agent type "nobody".*Explore/);
  expect(api.requests.slice(2, 5).map((request) => toolNames(request).includes('Agent'))).toEqual([true, true, false]);
  expect(api.requests[5].results[0].text).toMatch(/did not finish.*Not for you/s);
});

test("a subagent spends its parent's budget", async () => {
  const costly = { content: call('Glob', { pattern: '*' }), usage: { output_tokens: 100_000 } };
  const { run, api } = await scenario([agent('x'), costly], { baselines: 2 });
  const { code, stderr } = await run(['-p', 'go', '--max-budget-usd', '1']);
  expect(code).not.toBe(0);
  expect(stderr).toContain('budget');
  expect(api.requests).toHaveLength(2);
});

test('a background subagent lets its parent finish, then wakes it with the report', async () => {
  const { run, api } = await scenario([agent('slow', { run_in_background: true })], { baselines: 2 });
  api.otherwise = async (request) => {
    if (taskOf(request) !== 'slow') return request.text.includes('Late report.') ? 'All done.' : 'Waiting.';
    await expect.poll(() => api.requests.length).toBe(3);
    return 'Late report.';
  };
  expect(await run(['-p', 'go'])).toMatchObject({ code: 0, stdout: expect.stringMatching(/All done\.\n$/) });
});

test('Esc stops the subagents of the turn, and the conversation goes on', async () => {
  const sandbox = await scenario(
    [[agent('back', { run_in_background: true }), agent('front')], STALL, STALL, 'Still here.'],
    { baselines: 3 },
  );
  const terminal = openTerminal(sandbox, ['go']);
  await expect.poll(() => sandbox.api.requests.length).toBe(3);
  terminal.type('\x1b');
  await terminal.waitFor(/interrupted/i);
  await terminal.submit('and now');
  await terminal.waitFor('Still here.');
  expect(sandbox.api.requests[3].text.match(/It was stopped/g)).toHaveLength(2);
});

test('SubagentStart adds context, and SubagentStop fires in place of Stop', async () => {
  const context = JSON.stringify({
    hookSpecificOutput: { hookEventName: 'SubagentStart', additionalContext: 'From the hook.' },
  });
  const hook = (command) => [{ matcher: 'general-purpose', hooks: [{ type: 'command', command }] }];
  const hooks = { SubagentStart: hook(`echo '${context}'`), SubagentStop: hook('cat > stop.json') };
  const { run, api, read } = await scenario([agent('x'), 'Report.', 'Done.'], { baselines: 2 });
  await run(['-p', 'go', '--settings', JSON.stringify({ hooks })]);
  expect(api.requests[1].text).toContain('From the hook.');
  expect(JSON.parse(read('stop.json'))).toMatchObject({
    agent_type: 'general-purpose',
    last_assistant_message: 'Report.',
  });
});

test('--agents defines a type, and --agent runs the conversation as it', async () => {
  const { run, api } = await scenario(['A verse.']);
  const poet = { description: 'Writes verse', prompt: 'Answer in verse.', tools: ['Read'] };
  await run(['--agents', JSON.stringify({ poet }), '--agent', 'poet', '-p', 'hello']);
  expect(api.requests[0].body.system[0].text).toBe('Answer in verse.');
  expect(toolNames(api.requests[0])).toEqual(['Read']);
});

test("--agent declares the deferred tools that its type names, and keeps --json-schema's tool", async () => {
  const { run, api } = await scenario([call('StructuredOutput', { n: 1 })]);
  const reader = { description: 'Reads', prompt: 'Read.', tools: ['Read', 'NotebookEdit'] };
  const flags = ['--agents', JSON.stringify({ reader }), '--agent', 'reader', '--json-schema', '{"type":"object"}'];
  expect((await run(['-p', 'go', ...flags])).stdout).toBe('{"n":1}\n');
  expect(toolNames(api.requests[0])).toEqual(['Read', 'NotebookEdit', 'StructuredOutput']);
});

test("a subagent cannot give the run's structured answer", async () => {
  const { run, api } = await scenario([agent('x'), 'Report.', call('StructuredOutput', {})], { baselines: 2 });
  await run(['-p', 'go', '--json-schema', '{"type":"object"}']);
  expect(api.requests.map((request) => toolNames(request).includes('StructuredOutput'))).toEqual([true, false, true]);
});

test('--tools takes earlier names, and reports those that name nothing', async () => {
  const { run, api } = await scenario(['Done.']);
  const { stderr } = await run(['-p', 'go', '--tools', 'Task,Read,Wirte,Bash(git *)']);
  expect(toolNames(api.requests[0])).toEqual(['Read', 'Agent']);
  expect(stderr).toMatch(/^mini-agent: Left out of --tools: Wirte, Bash\(git \*\)\. .*Write.*\n$/);
});
