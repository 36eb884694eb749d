import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { SETTINGS } from '../../src/config/settings-table.ts';
import { call, scenario } from '../support/scenario.ts';

const UNATTENDED = ['-p', 'go', '--permission-mode', 'bypassPermissions'];

test("variables in the settings' env are expanded as a shell would", async () => {
  const env = {
    PATH: '/opt/tools/bin:${PATH}',
    A: '$HOME/a:~/b',
    B: '${A}-${UNSET:-$LANG}${UNSET}',
    C: 'pa$word \\$HOME',
  };
  const files = { '~/.claude/settings.json': { env } };
  const box = await scenario([call('Bash', { command: 'printenv PATH B C' }), 'Done.'], { files });
  await box.run(UNATTENDED);
  expect(box.api.requests[1].results[0].text.split('\n')).toEqual([
    `/opt/tools/bin:${box.env.PATH}`,
    `${box.home}/a:${box.home}/b-C.UTF-8`,
    'pa$word $HOME',
  ]);
});

test.each(['socks5', 'socks5h'])('a %s proxy is used, and looks the name up', async (scheme) => {
  const { run, api } = await scenario(['Hello.']);
  const wanted = [];
  const proxy = createServer((socket) => {
    socket
      .on('error', () => {})
      .once('data', () => {
        socket.write(Buffer.from([5, 0]));
        socket.once('data', (request) => {
          wanted.push(request.toString('latin1', 5, 5 + request[4]));
          socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
          socket.pipe(connect(Number(new URL(api.url).port), '127.0.0.1').on('error', () => {})).pipe(socket);
        });
      });
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  const url = `${scheme}://127.0.0.1:${proxy.address().port}`;
  const env = {
    HTTP_PROXY: url,
    HTTPS_PROXY: url,
    ANTHROPIC_BASE_URL: 'http://model.invalid',
    CLAUDE_CODE_MAX_RETRIES: '0',
  };
  expect(await run(['-p', 'go'], { env })).toEqual({ code: 0, stdout: 'Hello.\n', stderr: '' });
  expect(wanted).toEqual(['model.invalid']);
});

test.each([
  [{ CLAUDE_CODE_MAX_OUTPUT_TOKENS: '5000' }, /"max_tokens":5000/, true],
  [{ MAX_THINKING_TOKENS: '0' }, /"adaptive"/, false],
  [{ CLAUDE_CODE_DISABLE_THINKING: 'true' }, /"adaptive"/, false],
  [{ DISABLE_PROMPT_CACHING: '1' }, /cache_control/, false],
  [{ DISABLE_PROMPT_CACHING_SONNET: '1' }, /cache_control/, false],
  [{ CLAUDE_CODE_EFFORT_LEVEL: 'low' }, /"effort":"low"/, true],
])('%j changes the request, from the environment and from the settings', async (env, pattern, present) => {
  const { run, api, write } = await scenario(['A', 'B', 'C'], { baselines: 3 });
  const args = ['-p', 'go', '--model', 'sonnet'];
  await run(args);
  await run(args, { env });
  write({ '~/.claude/settings.json': { env } });
  await run(args);
  expect(api.requests.map(({ text }) => pattern.test(text))).toEqual([!present, present, present]);
});

test('a variable beats a settings file, gives way to a flag, and is shown as the origin', async () => {
  const { run, api } = await scenario(['A', 'B'], {
    baselines: 2,
    files: { '~/.claude/settings.json': { effortLevel: 'max' } },
  });
  const env = { CLAUDE_CODE_EFFORT_LEVEL: 'low' };
  for (const flags of [[], ['--effort', 'high']]) await run(['-p', 'go', ...flags], { env });
  expect(api.requests.map(({ body }) => body.output_config.effort)).toEqual(['low', 'high']);
  expect((await run(['--show-config'], { env })).stdout).toMatch(/effortLevel.*low.*CLAUDE_CODE_EFFORT_LEVEL/);
});

test('CLAUDE_CODE_SUBAGENT_MODEL is for a subagent that names no model', async () => {
  const delegate = (more) => call('Agent', { description: 'Look', prompt: 'Look.', ...more });
  const { run, api } = await scenario([delegate(), 'A', delegate({ model: 'sonnet' }), 'B', 'Done.'], { baselines: 3 });
  await run(['-p', 'go', '--model', 'opus'], { env: { CLAUDE_CODE_SUBAGENT_MODEL: 'haiku' } });
  expect(api.requests.map(({ body }) => body.model.split('-')[1])).toEqual(['opus', 'haiku', 'opus', 'sonnet', 'opus']);
});

test.each([
  [{}, false],
  [{ CLAUDE_CODE_MAX_CONTEXT_TOKENS: '110000' }, true],
  [{ CLAUDE_CODE_MAX_CONTEXT_TOKENS: '110000', DISABLE_AUTO_COMPACT: '1' }, false],
  [{ CLAUDE_CODE_AUTO_COMPACT_WINDOW: '110000' }, true],
  [{ CLAUDE_AUTOCOMPACT_PCT_OVERRIDE: '5' }, true],
])('with %j and 100,000 tokens, it compacts: %s', async (env, compacts) => {
  const step = { content: [call('Bash', { command: 'ls' })], usage: { input_tokens: 100_000 } };
  const { run, api } = await scenario([call('Bash', { command: 'pwd' }), step], { baselines: 2 });
  api.otherwise = 'Done.';
  const { code, stderr } = await run(['-p', 'go'], { env });
  expect([code, stderr.includes('Compacted')], stderr).toEqual([0, compacts]);
});

test.each([
  [{ ANTHROPIC_DEFAULT_MODEL: 'sonnet' }, {}, /sonnet/],
  [{ ANTHROPIC_DEFAULT_MODEL: 'sonnet' }, { model: 'haiku' }, /haiku/],
  [{ ANTHROPIC_DEFAULT_MODEL: 'sonnet' }, { availableModels: ['haiku'] }, /haiku/],
  [{ ANTHROPIC_SMALL_FAST_MODEL: 'claude-sonnet-5-6' }, { model: 'haiku' }, /sonnet/],
])('with %j and the settings %j, the model is %s', async (env, settings, model) => {
  const { run, api } = await scenario(['A'], { files: { '~/.claude/settings.json': settings } });
  await run(['-p', 'go'], { env });
  expect(api.requests[0].body.model).toMatch(model);
});

test('variables add betas, enlarge a Read, cap the turns and forbid /compact', async () => {
  const files = { big: `${'word '.repeat(20)}\n`.repeat(1200) };
  const read = call('Read', { file_path: 'big' });
  const { run, api } = await scenario([read, read], { files });
  const env = {
    ANTHROPIC_BETAS: 'context-1m-2025-08-07',
    CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS: '60000',
    CLAUDE_CODE_MAX_TURNS: '2',
    DISABLE_COMPACT: '1',
  };
  expect((await run(['-p', 'go'], { env })).stderr).toContain('Stopped after 2 turns');
  expect(api.requests[0].headers['anthropic-beta']).toContain(env.ANTHROPIC_BETAS);
  expect(api.requests[1].results[0].text).toContain('1200→');
  expect((await run(['-p', '-c', '/compact'], { env })).stderr).toContain('DISABLE_COMPACT turns');
});

test('ANTHROPIC_CUSTOM_MODEL_OPTION is offered as a model', async () => {
  const { run } = await scenario();
  const input = JSON.stringify({ type: 'control_request', request_id: '1', request: { subtype: 'initialize' } });
  const args = ['-p', '--input-format', 'stream-json', '--output-format', 'stream-json'];
  const { stdout } = await run(args, { input, env: { ANTHROPIC_CUSTOM_MODEL_OPTION: 'house-model' } });
  expect(stdout).toContain('"value":"house-model"');
});

test('a variable that is not obeyed is named once, without its value', async () => {
  const files = { '~/.claude/settings.json': { env: { CLAUDE_CODE_GLOB_HIDDEN: 'false' } } };
  const { run } = await scenario(['A', 'B'], { files, baselines: 2 });
  const env = { ANTHROPIC_AWS_API_KEY: 'hunter2', DISABLE_TELEMETRY: '1', BASH_MAX_TIMEOUT_MS: '9000' };
  const { stderr } = await run(['-p', 'go'], { env });
  expect(stderr.match(/(?<=the variable )\w+/g).sort()).toEqual(['ANTHROPIC_AWS_API_KEY', 'CLAUDE_CODE_GLOB_HIDDEN']);
  expect(stderr).not.toContain('hunter2');
  expect((await run(['-p', 'go'], { env })).stderr).toBe('');
});

test('managed settings beat every variable that stands for a setting', async () => {
  const settings = Object.entries(SETTINGS).filter(([, { variables }]) => variables);
  const imposed = { string: 'haiku', number: 54_321, boolean: true };
  const managed = {
    ...Object.fromEntries(settings.map(([key, { shape }]) => [key, imposed[shape]])),
    effortLevel: 'max',
  };
  const spelt = { text: 'sonnet', name: 'low', count: '7', disables: '1', budget: '0' };
  const variables = settings.flatMap(([, { variables }]) => Object.entries(variables));
  const { run, api, path } = await scenario(['A', 'B'], { files: { '~/managed/managed-settings.json': managed } });
  const env = {
    ...Object.fromEntries(variables.map(([name, spelling]) => [name, spelt[spelling]])),
    DISABLE_PROMPT_CACHING_HAIKU: '1',
    MINI_AGENT_MANAGED_DIR: path('~/managed'),
  };
  const { stdout } = await run(['--show-config'], { env });
  for (const [key] of settings) expect(stdout).toMatch(new RegExp(`${key} +${managed[key]} +.*managed-settings`));
  await run(['-p', 'go'], { env });
  await run(['-p', 'more', '-c'], { env });
  for (const { body, text } of api.requests) {
    expect(body).toMatchObject({
      model: 'claude-haiku-5-5',
      output_config: { effort: 'max' },
      thinking: { type: 'adaptive' },
    });
    expect(text).toContain('cache_control');
  }
});

test("ANTHROPIC_MODEL beats a settings file and a resumed conversation's model, whatever it is called", async () => {
  const { run, api } = await scenario(['A', 'B'], {
    baselines: 2,
    files: { '~/.claude/settings.json': { model: 'haiku' } },
  });
  await run(['-p', 'go'], { env: { ANTHROPIC_MODEL: 'auto' } });
  await run(['-p', 'more', '-c'], { env: { ANTHROPIC_MODEL: 'sonnet' } });
  expect(api.requests.map(({ body }) => body.model)).toEqual(['auto', 'claude-sonnet-5-6']);
});
