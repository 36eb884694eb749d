import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { call } from '../support/fake-api.ts';
import { bash, edit, read, write } from '../tools/support.ts';
import { AUTO, confined, test } from './support.ts';

const EDITS = ['--permission-mode', 'acceptEdits'];
const CONFIG = 'const port = 1;\nconst key = "hush-of-the-api";\n';
const FILES = { 'api/.env': 'API_KEY=hush-of-the-api\nDB_PASS=hush\n', 'config.js': CONFIG, copy: 'DB_PASS=hush\n' };
const LOOKS = [read('config.js'), call('Grep', { pattern: 'key', output_mode: 'content' }), 'cat config.js'];

function logsOf(box, ending = '.jsonl') {
  const home = box.path('~/.mini-agent');
  const names = readdirSync(home, { recursive: true }).filter((name) => name.endsWith(ending));
  return names.map((name) => readFileSync(join(home, name), 'utf8')).join('\n');
}

test.for(['default', 'plan', 'auto'])('a secret in an ordinary file is masked for each tool in %s', async (mode) => {
  const box = await confined(FILES);
  const results = await box.auto([...LOOKS, read('copy')], {}, ['--permission-mode', mode]);
  for (const result of results) expect(result).toMatch(/(key = "|DB_PASS=)\[masked\][^]*have the real text/);
  expect(logsOf(box)).not.toContain('hush');
});

test.for(['acceptEdits --allowedTools Read(api/.env)', 'auto --allowedTools Read(api/.env)', 'bypassPermissions'])(
  'a secret shows with %j',
  async (mode) => {
    const flags = ['--permission-mode', ...mode.split(' ')];
    const box = await confined({ ...FILES, '.env.local': 'API_KEY=hush-of-the-api\n' });
    for (const result of await box.auto([...LOOKS, read('api/.env')], {}, flags))
      expect(result).toContain('hush-of-the-api');
  },
);

test('a change cannot lose a masked value or write the mask, and an edit beside it works', async () => {
  const box = await confined(FILES);
  const seen = CONFIG.replace('hush-of-the-api', '[masked]');
  const [, ...results] = await box.auto(
    [
      read('config.js'),
      write('config.js', seen),
      write('new.js', seen),
      write('config.js', 'const port = 2;\n'),
      edit('config.js', 'key = "[masked]"', 'token = "[masked]"'),
      edit('config.js', 'let key =', 'var key ='),
      edit('config.js', 'port = 1', 'port = 2'),
    ],
    {},
    EDITS,
  );
  const expected = [
    /^Nothing was/,
    /^Nothing was/,
    /would change or lose it/,
    /before or after it/,
    /nearest lines:\n.*masked/,
    /^Edited config.js.$/,
  ];
  expect(results).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
  expect([box.read('config.js'), box.exists('new.js')]).toEqual([CONFIG.replace('1', '2'), false]);
  expect(logsOf(box)).not.toContain('hush');
});

test('an edit that fails before the question shows no secret', async () => {
  const box = await confined(FILES);
  box.api.script([edit('config.js', 'let key =', 'var key =')], 'Done.');
  const asking = '-p --input-format=stream-json --output-format=stream-json --verbose --permission-prompt-tool=stdio';
  const child = box.start(asking.split(' '), { stdin: 'pipe' });
  child.stdin.write(`${JSON.stringify({ type: 'user', message: { role: 'user', content: 'go' } })}\n`);
  await expect.poll(() => box.api.requests.length).toBe(2);
  child.stdin.end();
  expect(box.api.requests[1].results[0].text).toMatch(/^(?![^]*hush)[^]*const key = "\[masked\]"/);
});

test('the word [masked] can be written where it has stood for no secret', async () => {
  const box = await confined(FILES);
  await box.auto([write('redact.js', 'export default "[masked]";\n')], {}, EDITS);
  expect(box.read('redact.js')).toContain('[masked]');
});

test.for([
  'git show HEAD~1:.env',
  'git log -p | grep KEY',
  'git grep KEY HEAD~1',
  'git diff | tail -n 3',
  'git diff --cached | tail -n 3',
  'git diff --word-diff HEAD~1',
  'git cat-file -p $(git rev-parse HEAD~1:.env)',
  'sh -c "git show HEAD~1:.env"',
  'git -C inner show HEAD:.env',
  'git show BLOB',
  'git cat-file -p BLOB',
  'git blame HEAD~1 .env',
])('values that only git has are masked in the output of %s', async (command) => {
  const box = await confined({ '.env': 'API_KEY=hush-first\n', '.gitignore': 'inner' });
  const save = (name, value) => box.write({ [name]: `API_KEY=hush-${value}\n` });
  save('.env', 'second');
  box.git('commit', '-qam', 'second');
  save('.env', 'staged');
  box.git('add', '.env');
  save('.env', 'now');
  save('inner/.env', 'inner');
  for (const args of [
    ['init', '-q'],
    ['add', '.env'],
    ['commit', '-qm', 'inner'],
    ['rm', '-q', '.env'],
  ])
    box.git('-C', 'inner', ...args);
  const [shown] = await box.auto([command.replace('BLOB', box.git('rev-parse', 'HEAD~1:.env').trim())]);
  expect(shown).toMatch(/^(?![^]*hush)[^]*API_KEY=\[masked\]/);
});

test('ordinary settings show in other files, and are masked in the secret file', async () => {
  const settings = [
    'NODE_ENV=production',
    'PORT=3000',
    'MODEL=claude-sonnet-4-5-20250929',
    'MAX_TOKENS=100000',
    'KEYCLOAK_REALM=master',
    'POSTGRES_PASSWORD=postgres',
    'DATABASE_URL=postgres://shop:shop@localhost:5432/shop',
  ];
  const text = settings.join('\n');
  const box = await confined({ '.env': `${text}\nAPI_KEY=hushhush\n`, 'README.md': text, Dockerfile: 'ENV PORT=3000' });
  const [printed, scripted, page, found, own] = await box.auto([
    'cat README.md',
    'touch a.txt; cat README.md',
    read('README.md'),
    'grep -rn PORT . --exclude-dir=.git | sort',
    'cat .env',
  ]);
  expect([printed, scripted, page.replace(/^\d→/gm, '')]).toEqual([text, text, text]);
  expect(found.split('\n')).toEqual(
    expect.arrayContaining(['./.env:2:PORT=[masked]', './Dockerfile:1:ENV PORT=3000', './README.md:2:PORT=3000']),
  );
  expect(own).toMatch(/^(\w+=\[masked\]\n){8}.*real text/);
});

test.for([
  ['mv .env settings.bak', 'settings.bak'],
  ['cp .env one, rm .env, sh move', 'deep/two'],
  ['mv .env /tmp/kept', '/tmp/kept'],
])('a secret file stays masked in the next run after %s', async ([commands, path]) => {
  const box = await confined({ '.env': 'API_KEY=hushhush\r\n', move: 'mkdir deep; mv one deep/two' });
  await box.auto(commands.split(', '));
  const results = await box.auto([`cat ${path}`, read(path)], {}, [...AUTO, '-c']);
  for (const result of results) expect(result).toContain('API_KEY=[masked]');
  expect(logsOf(box)).not.toContain('hush');
});

test('of an unfinished line, only what could start a secret is held back', async () => {
  const waitFor = (name) => `until [ -e ${name} ]; do sleep 0.05; done`;
  const server = `printf 'Listening... hush'; ${waitFor('go')}; printf 'hush, up'; ${waitFor('end')}`;
  const box = await confined({ '.env': 'API_KEY=hushhush\n', server });
  const running = box.auto([bash('sh server', { run_in_background: true }), waitFor('end')]);
  await expect.poll(() => logsOf(box, '.log')).toBe('Listening... ');
  box.write({ go: '' });
  await expect.poll(() => logsOf(box, '.log')).toBe('Listening... [masked], up');
  box.write({ end: '' });
  await running;
});

test("a password that is the name of the project's framework is masked only where it is assigned", async () => {
  const files = { 'composer.json': '{"require": {"laravel/framework": "^11"}}', 'app.php': '// built on laravel\n' };
  const box = await confined({ ...files, '.env': 'DB_PASSWORD=laravel\n', copy: 'DB_PASSWORD=laravel\n' });
  const [source, copy] = await box.auto([read('app.php'), read('copy')]);
  expect([source, copy]).toEqual(['1→// built on laravel', expect.stringContaining('DB_PASSWORD=[masked]')]);
});

const KEY = 'sk_test_51MadeUpZyXwVu9876543210';
const WITH_KEY = { '.env': `STRIPE_KEY=${KEY}\nDB_PW=Gh7Kd1Lm9Xq4Zt\n`, 'app.log': `key ${KEY} Gh7Kd1Lm9Xq4Zt\n` };

test('a real value stays masked when it is copied into .env.example', async () => {
  const box = await confined({ ...WITH_KEY, '.env.example': WITH_KEY['.env'] });
  expect((await box.auto(['cat .env', read('app.log'), read('.env.example')])).join()).not.toMatch(/MadeUp|Gh7K/);
});

test('replace_all changes nothing inside a masked value', async () => {
  const text = `const test = "${KEY}"; use(test);\n`;
  const box = await confined({ ...WITH_KEY, 'a.js': text });
  const [result] = await box.auto([edit('a.js', 'test', 'key', { replace_all: true })]);
  expect([result, box.read('a.js')]).toEqual([expect.stringContaining('would change or lose it'), text]);
});

test("a hook's words are masked", async () => {
  const hooks = { PostToolUse: [{ hooks: [{ type: 'command', command: 'cat app.log >&2; exit 2' }] }] };
  const box = await confined({ ...WITH_KEY, '~/.claude/settings.json': { hooks } });
  await box.auto([read('a.txt')]);
  expect(box.api.requests.at(-1).text).toContain('key [masked] [masked]');
});

test('what the cut of a long line leaves of a secret is masked', async () => {
  const lines = {
    read: `${'z'.repeat(3980)}${KEY}${'y'.repeat(99)}`,
    grep: `${'z'.repeat(480)}${KEY}${'y'.repeat(99)}`,
  };
  const box = await confined({ ...WITH_KEY, ...lines });
  const grep = call('Grep', { pattern: 'zzz', path: 'grep', output_mode: 'content' });
  for (const result of await box.auto([read('read'), grep])) expect(result).toContain('z[masked]…');
});

test('names that code uses are no secrets', async () => {
  const env = `POSTGRES_DB=library\nPOSTGRES_PASSWORD=library\nADMIN_PASSWORD=bookstore\nSEED_PASSWORD=12345678
AUTH_TOKEN_KEY=accessToken\nAPI_KEY_HEADER=x-client\nRESET_TOKEN_TABLE=password_resets\n`;
  const line = 'library bookstore 0123456789 accessToken x-client password_resets';
  const box = await confined({ '.env': env, 'bookstore/models.py': line });
  expect(await box.auto([read('bookstore/models.py')])).toEqual([`1→${line}`]);
});

test.for(['secrets/db_password.txt', '.envs/.production/.postgres'])('%s is a secret file', async (name) => {
  const box = await confined({ [name]: name.endsWith('.txt') ? KEY : `DB_PASSWORD=${KEY}`, 'app.log': KEY });
  const results = await box.auto([read(name), read('app.log')], {}, ['--permission-mode', 'default']);
  expect(results).toEqual([expect.not.stringContaining(KEY), expect.stringContaining('[masked]')]);
});

test('no more than half of a key shows when a script prints its start or its end', async () => {
  const box = await confined(WITH_KEY);
  const [shown] = await box.auto(['. ./.env; echo ${STRIPE_KEY:0:20}... ${STRIPE_KEY: -20}; cut -c1-32 .env']);
  expect(shown).toMatch(/^\[masked\]ZyXw\.\.\. deUp\[masked\]\nSTRIPE_KEY=\[masked\]ZyXwV\n/);
});

test("an example's password shows in the source", async () => {
  const source = "login('password123', 'mysecretpassword', 'keyboard cat');";
  const env = 'DB_PASSWORD=password123\nPG_PASSWORD=mysecretpassword\nSESSION_SECRET="keyboard cat"\n';
  const box = await confined({ '.env': env, 'a.js': source });
  expect(await box.auto([read('a.js')])).toEqual([`1→${source}`]);
});
