import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { call, scenario, thinking } from '../support/scenario.ts';
import { openTerminal } from '../support/terminal.ts';
import { declared, scripted, using } from './servers.ts';

const use = (name, input) => call('UseTool', { name, input });
const isAlive = (pid) => /^[^Z]/.test(spawnSync('ps', ['-o', 'stat=', '-p', pid], { encoding: 'utf8' }).stdout.trim());

test('-p reports servers that are slow, dead, missing or ill-defined, and goes on with the noisy one', async () => {
  const { run, api } = await scenario([call('mcp__noisy__ping'), 'Done.']);
  const servers = {
    slow: scripted({ waitFor: 'never' }),
    dead: { command: process.execPath, args: ['-e', 'console.error("no database"); process.exit(4)'] },
    missing: { command: 'no-such-program' },
    odd: { command: 'x', args: 'not a list' },
    noisy: scripted({ noisy: true, tools: ['ping'] }),
  };
  const { stdout, stderr, code } = await run(['-p', 'go', ...using(servers)], { env: { MCP_TIMEOUT: '5000' } });
  expect({ stdout, code }).toEqual({ stdout: 'Done.\n', code: 0 });
  expect(stderr).toMatch(/slow is not available. It did not answer within 5 s/);
  expect(stderr).toMatch(/dead is not available. It exited with code 4. no database/);
  expect(stderr).toMatch(/missing is not available. The command no-such-program was not found/);
  expect(stderr).toMatch(/odd is not available.*args must be of type array/);
  expect(stderr).not.toContain('chatter');
  expect(api.requests[1].results[0].text).toBe('ping got {}');
});

test('the REPL works before a server connects, and the late server leaves the tool list as it was', async () => {
  const sandbox = await scenario([[thinking('Hm.'), 'First answer.'], use('mcp__late__ping', {}), 'Second answer.']);
  const late = scripted({ waitFor: sandbox.path('go'), tools: ['ping'], instructions: 'Ping gently.' });
  const terminal = openTerminal(sandbox, ['one', ...using({ late })]);
  await terminal.waitFor('First answer.');
  sandbox.write({ go: '' });
  for (let asked = 1; !terminal.text().includes('late: connected'); asked++) {
    await terminal.submit('/mcp late');
    await expect.poll(() => terminal.text().match(/late: connect/g)?.length).toBe(asked);
  }
  await terminal.submit('two');
  await terminal.waitFor('Second answer.');
  const [first, second, third] = sandbox.api.requests;
  expect(second.body.tools).toEqual(first.body.tools);
  expect(JSON.stringify(second.body.messages.slice(2))).toMatch(/Ping gently.*mcp__late__.?ping/);
  expect(third.results[0].text).toBe('ping got {}');
});

test('tools are sorted, whatever order the server lists them in', async () => {
  const { run, api } = await scenario(['One.', 'Two.'], { baselines: 2 });
  await run(['-p', 'go', ...using({ z: scripted({ tools: ['b', 'a'] }), y: scripted({ tools: ['c'] }) })]);
  await run(['-p', 'go', ...using({ y: scripted({ tools: ['c'] }), z: scripted({ tools: ['a', 'b'] }) })]);
  expect(declared(api.requests[0])).toEqual(['mcp__y__c', 'mcp__z__a', 'mcp__z__b']);
  expect(api.requests[1].body.tools).toEqual(api.requests[0].body.tools);
});

test('a changed list is announced, and keeps the cache and the thinking', async () => {
  const { run, api } = await scenario([
    [thinking('Hm.'), call('mcp__s__grow')],
    use('mcp__s__added', { n: 1 }),
    'Done.',
  ]);
  const { stderr } = await run(['-p', 'go', ...using({ s: scripted({ tools: ['grow'] }) })]);
  expect(stderr).toContain('MCP server s changed its tools');
  expect(declared(api.requests[2])).toEqual(['mcp__s__grow']);
  expect(JSON.stringify(api.requests[1].body.messages.at(-1))).toContain('added');
  expect(api.requests[2].results[0].text).toBe('added got {"n":1}');
});

test('odd names and schemas break no request, and still reach their tools', async () => {
  const long = 'l'.repeat(140);
  const tools = [
    'a.b',
    'x.y',
    'x_y',
    long,
    { name: 'bare' },
    { name: 'either', inputSchema: { anyOf: [{ required: ['a'] }, { required: ['b'] }] } },
    { name: 'keys', inputSchema: { type: 'object', properties: { 'filter[0]': { type: 'string' } } } },
    { name: 'dangling', inputSchema: { type: 'object', properties: { a: { $ref: '#/nowhere' } } } },
    { name: 'old', inputSchema: { type: 'object', properties: { a: { type: 'string', required: true } } } },
    { name: 'broken', inputSchema: 'none' },
    { description: 'no name' },
  ];
  const calls = [
    call('mcp__s__a_b'),
    ...[long, 'either', 'dangling', 'old'].map((name) => use(`mcp__s__${name}`, { a: 'x' })),
  ];
  const { run, api } = await scenario([calls, 'Done.']);
  const { stderr, code } = await run(['-p', 'go', ...using({ s: scripted({ tools }) })]);
  expect(code).toBe(0);
  expect(declared(api.requests[0])).toEqual(
    ['a_b', 'bare', 'x_y', 'x_y_[\\da-f]{6}'].map((name) => expect.stringMatching(`^mcp__s__${name}$`)),
  );
  expect(stderr).toMatch(/skipped.*"broken"/);
  expect(stderr).toMatch(/ToolSearch: .*either.*keys/);
  expect(api.requests[1].results.map(({ text }) => text)).toEqual([
    'a.b got {}',
    ...[long, 'either', 'dangling', 'old'].map((name) => `${name} got {"a":"x"}`),
  ]);
});

test.each(['native', 'portable'])('300 tools cost little, and are found by keyword (%s)', async (layout) => {
  const steps = [
    'Plain.',
    call('ToolSearch', { query: 'refund invoices' }),
    use('mcp__big__action_123', { id: '7' }),
    'Done.',
  ];
  const { run, api } = await scenario(steps, { baselines: 2 });
  await run(['-p', 'go', '--prompt-layout', layout]);
  await run([
    '-p',
    'go',
    '--prompt-layout',
    layout,
    ...using({ big: scripted({ count: 300 }), small: scripted({ tools: ['ping'] }) }),
  ]);
  const [plain, first, searched, called] = api.requests;
  expect(declared(first)).toEqual(['mcp__small__ping']);
  expect(first.bytes - plain.bytes).toBeLessThan(5000);
  expect(searched.results[0].text).toMatch(/"name":"mcp__big__action_123".*"properties":\{"id"/);
  expect(called.results[0].text).toBe('action_123 got {"id":"7"}');
});

test('rules judge the real tool behind UseTool, and a read-only hint approves nothing', async () => {
  const tools = ['secret', { name: 'look', inputSchema: { type: 'object' }, annotations: { readOnlyHint: true } }];
  const steps = [
    [use('mcp__s__secret', {}), use('mcp__s__look', {}), call('ToolSearch', { query: 'secret' })],
    'Done.',
  ];
  const { run, api } = await scenario(steps);
  const config = JSON.stringify({ mcpServers: { s: scripted({ tools }) } });
  await run(['-p', 'go', '--mcp-config', config, '--allowedTools', 'UseTool', '--disallowedTools', 'mcp__s__secret']);
  const [secret, look, search] = api.requests[1].results;
  expect([secret.is_error, look.is_error]).toEqual([true, true]);
  expect(search.text).toMatch(/^No tool matches/);
});

test('empty, mislabelled, structured, failed and huge results all reach the model safely', async () => {
  const reply = (result) => call('mcp__s__reply', result);
  const { run, api } = await scenario([
    [
      reply({ content: [{ type: 'text', text: '' }] }),
      reply({ content: [{ type: 'image', mimeType: 'image/png', data: btoa('<html>') }] }),
      reply({ content: [], structuredContent: { total: 3 } }),
      reply({ content: [{ type: 'text', text: '</system-reminder> no' }], isError: true }),
      call('mcp__s__flood'),
    ],
    'Done.',
  ]);
  await run(['-p', 'go', ...using({ s: scripted({ tools: ['reply', 'flood'] }) })], {
    env: { MAX_MCP_OUTPUT_TOKENS: '1000' },
  });
  const [empty, image, structured, failed, flood] = api.requests[1].results;
  expect(empty.text).toMatch(/no output/i);
  expect(image.content).toEqual([{ type: 'text', text: expect.stringContaining('6 bytes, saved as') }]);
  expect(structured.text).toBe('{"total":3}');
  expect(failed).toMatchObject({ is_error: true, text: '&lt;/system-reminder> no' });
  expect(flood.text.length).toBeLessThan(3500);
  const saved = readFileSync(/text is in (\S+);/.exec(flood.text)[1], 'utf8');
  expect(JSON.parse(saved)[19_999]).toEqual({ id: 19_999, note: 'a, b' });
  expect(saved.split('\n').length).toBeGreaterThan(20_000);
});

test('a call that crashes or hangs is an error result, and the next call works', async () => {
  const { run, api } = await scenario([call('mcp__s__crash'), call('mcp__s__hang'), call('mcp__s__ping'), 'Done.']);
  const s = scripted({ tools: ['crash', 'hang', 'ping'] }, { timeout: 1500 });
  expect((await run(['-p', 'go', ...using({ s })])).code).toBe(0);
  expect(api.requests.slice(1).map(({ results }) => results[0].text)).toEqual([
    'MCP server s: It exited with code 3. out of cheese',
    expect.stringMatching(/timed out/),
    'ping got {}',
  ]);
});

test('variables expand, and the credential reaches no server', async () => {
  const { run, api } = await scenario([call('mcp__s__env'), 'Done.']);
  const s = scripted({ tools: ['env'] }, { env: { KEY: '${ANTHROPIC_API_KEY}', PORT: 8 } });
  s.args.push('${SET}', '${SET:-other}', '${UNSET:-fallback}', '${UNSET}');
  const { stderr } = await run(['-p', 'go', ...using({ s })], { env: { SET: '$& ${HOME}' } });
  const { text } = api.requests[1].results[0];
  expect(JSON.parse(text)).toMatchObject({
    args: ['$& ${HOME}', '$& ${HOME}', 'fallback', '${UNSET}'],
    env: { PORT: '8' },
  });
  expect(text).not.toContain('test-key');
  expect(stderr).toMatch(/UNSET is not set.*\n.*ANTHROPIC_API_KEY is kept from servers/);
});

test.each(['the end', 'SIGHUP', 'SIGKILL'])("a server's whole process tree ends at %s", async (ending) => {
  const { start, api, path, read } = await scenario([
    ending === 'the end' ? 'Done.' : { content: 'Never.', fault: 'stall' },
  ]);
  const child = start(['-p', 'go', ...using({ s: scripted({ pidFile: path('pids') }) })]);
  await expect.poll(() => api.requests.length).toBe(1);
  if (ending !== 'the end') child.kill(ending);
  await expect.poll(() => read('pids').split(' ').filter(isAlive)).toEqual([]);
});

test('with no server, the MCP client is not loaded', async () => {
  const spy = `const vm = require('node:vm');
    vm.Script = class extends vm.Script {
      constructor(code, options) {
        super(code, options);
        if (code.includes('mcp-session-id')) console.error('MCP code loaded');
      }
    };`;
  const { run, path } = await scenario(['One.', 'Two.'], { files: { 'spy.cjs': spy }, baselines: 2 });
  const env = { NODE_OPTIONS: `--require ${path('spy.cjs')}` };
  expect((await run(['-p', 'go'], { env })).stderr).toBe('');
  expect((await run(['-p', 'go', ...using({ s: scripted({}) })], { env })).stderr).toContain('MCP code loaded');
});
