import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { REPOSITORY } from '../support/sandbox.ts';
import { call, scenario } from '../support/scenario.ts';

const RUN = ['-p', 'go', '--permission-mode', 'acceptEdits'];
const edit = (file_path, old_string, new_string) => call('Edit', { file_path, old_string, new_string });
const lsp = (operation, filePath, more = {}) => call('LSP', { operation, filePath, ...more });
const typescript = {
  command: join(REPOSITORY, 'node_modules/.bin/tsc'),
  args: ['--lsp', '--stdio'],
  extensionToLanguage: { '.ts': 'typescript' },
};
const pushing = (...args) => ({
  command: 'node',
  args: [join(import.meta.dirname, 'pushing-server.js'), ...args],
  extensionToLanguage: { '.note': 'note' },
});
const userSettings = (server, more = {}) => ({ '~/.claude/settings.json': { lspServers: { test: server }, ...more } });
/** A busy machine may turn a server's answer into a reminder, which a later step carries. */
const pause = (ms) => async () => sleep(ms).then(() => call('Glob', { pattern: 'none' }));
const reported = (api) => api.requests.at(-1).text.match(/(?<=\\n)\w+\.\w+:\d+: [^\\"]*/g) ?? [];

const PROJECT = {
  'tsconfig.json': { compilerOptions: { strict: true } },
  'price.ts': 'export const old: number = "wrong";\nexport function price(count: number) {\n  return count * 2;\n}\n',
  'cart.ts': "import { price } from './price';\nexport function total() {\n  return price(3);\n}\n",
  'secret.ts': "import { price } from './price';\nprice(4242);\n",
};

test("TypeScript's own server finds symbols, and what an edit has broken in another file", async () => {
  const { api, run } = await scenario(
    [
      lsp('goToDefinition', 'cart.ts', { line: 3, query: 'price' }),
      lsp('findReferences', 'price.ts', { line: 2, character: 17 }),
      lsp('hover', 'cart.ts', { line: 3, query: 'price' }),
      lsp('incomingCalls', 'price.ts', { line: 2, query: 'price' }),
      lsp('documentSymbol', 'cart.ts'),
      lsp('workspaceSymbol', 'cart.ts', { query: 'total' }),
      lsp('hover', 'cart.ts', { line: 3, query: 'absent' }),
      lsp('documentSymbol', 'tsconfig.json'),
      edit('price.ts', 'count: number', 'count: number, _tax: number'),
      pause(500),
      pause(0),
      'Done.',
    ],
    { files: { ...PROJECT, ...userSettings(typescript, { permissions: { deny: ['Read(secret.ts)'] } }) } },
  );
  expect(await run(RUN)).toMatchObject({ code: 0, stderr: '' });
  const results = api.requests.slice(1).map(({ results }) => results[0].content);
  expect(results[0]).toBe('price.ts\n2:export function price(count: number) {');
  expect(results[1]).toContain('3:return price(3);');
  expect(results[2]).toContain('price(count: number): number');
  expect(results[3]).toBe('cart.ts\n2:export function total() {');
  expect(results[4]).toContain('2:export function total() {');
  expect(results[5]).toBe('cart.ts\n2:export function total() {');
  expect(results[6]).toContain('needs line');
  expect(results[7]).toContain('No language server is set up');
  expect(reported(api)).toEqual(['cart.ts:3: Expected 2 arguments, but got 1.']);
  expect(api.requests.at(-1).text).not.toContain('4242');
});

test("a plugin's server starts at the first edit, passes on each new error once, and ends with the run", async () => {
  const { api, run, exists, read } = await scenario([], {
    files: {
      'a.note': 'bad before\none\ntwo\n',
      'plugin/.lsp.json': { notes: { ...pushing(), workspaceFolder: '${CLAUDE_PLUGIN_ROOT}' } },
    },
  });
  api.script(
    () => (exists('plugin/server-pids') ? 'Too early.' : edit('a.note', 'bad before', 'top\nbad before')),
    edit('a.note', 'one', 'bad one'),
    edit('a.note', 'two', 'three'),
    call('Bash', { command: 'echo bad outside >> a.note' }),
    edit('a.note', 'three', 'bad three'),
    pause(500),
    'Done.',
  );
  expect((await run([...RUN, '--plugin-dir', 'plugin', '--allowedTools', 'Bash'])).stdout).toBe('Done.\n');
  expect(reported(api)).toEqual(['a.note:3: bad one', 'a.note:4: bad three']);
  expect(() => process.kill(Number(read('plugin/server-pids')), 0)).toThrow();
});

test("a slow server's errors come as a reminder", async () => {
  const steps = [edit('a.note', 'one', 'bad one'), pause(3000), 'Done.'];
  const { api, run } = await scenario(steps, { files: { 'a.note': 'one\n', ...userSettings(pushing('slow')) } });
  await run(RUN);
  expect(api.requests[1].results[0].content).toBe('Edited a.note.');
  expect(reported(api)).toEqual(['a.note:1: bad one']);
});

test.each([
  ['hangs', pushing('hang'), /^$/],
  ['is missing', { ...pushing(), command: 'no-such-server' }, /test is not running: Cannot start no-such-server/],
  ['crashes', pushing('crash'), /test is not running: it ended with code 3/],
])('edits go on when a server %s', async (_name, server, warning) => {
  const steps = [edit('a.note', 'one', 'crash'), pause(500), edit('a.note', 'crash', 'two'), 'Done.'];
  const { api, run, read } = await scenario(steps, { files: { 'a.note': 'one\n', ...userSettings(server) } });
  const { code, stderr } = await run(RUN);
  expect([code, read('a.note'), api.requests[3].results[0].content]).toEqual([0, 'two\n', 'Edited a.note.']);
  expect(stderr).toMatch(warning);
});

test("a project's server, and the LSP tool, wait for trust", async () => {
  const files = { 'a.note': 'one\n', '.claude/settings.json': { lspServers: { test: pushing() } } };
  const steps = [edit('a.note', 'one', 'two'), 'Done.', edit('a.note', 'two', 'one'), pause(500), 'Done.'];
  const { api, run, exists } = await scenario(steps, { files, baselines: 2 });
  const offered = () => api.requests.at(-1).body.tools.some(({ name }) => name === 'LSP');
  expect((await run(RUN)).stderr).toContain('1 language server list');
  expect([exists('server-pids'), offered()]).toEqual([false, false]);
  await run([...RUN, '--trust-project']);
  expect([exists('server-pids'), offered()]).toEqual([true, true]);
});

test("a plugin's options fill its server's entry", async () => {
  const [script] = pushing().args;
  const manifest = {
    userConfig: { program: { default: 'node' }, script: { sensitive: true } },
    lspServers: { notes: { ...pushing(), command: '${user_config.program}', args: ['${user_config.script}'] } },
  };
  const { api, run } = await scenario([edit('a.note', 'one', 'bad one'), pause(1500), 'Done.'], {
    files: { 'a.note': 'one\n', 'plugin/.claude-plugin/plugin.json': manifest },
  });
  await run([...RUN, '--plugin-dir', 'plugin'], { env: { CLAUDE_PLUGIN_OPTION_SCRIPT: script } });
  expect(reported(api)).toEqual(['a.note:1: bad one']);
});
