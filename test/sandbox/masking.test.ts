import { expect } from 'vitest';
import { call } from '../support/fake-api.ts';
import { withMaskNote } from '../tools/support.ts';
import { confined, test } from './support.ts';

const ENV = `DATABASE_URL=postgres://app:hushpw987@localhost/shop
ENCODED=mysql://app:hush%40two%21@db/shop?sslmode=require&api_key=hush%2Fthree
RAW=redis://:hush@four@cache
GO=app:hushfive@tcp(db:3306)/shop
ADO="Server=db;User Id=app;Password=hushsix;Encrypt=true"
JSON='{"user":"reader","client_secret":"hush seven"}'
HEADER="Bearer husheight"
PLAIN=postgres://postgres:postgres@db/shop
SIGNING="-----BEGIN PRIVATE KEY-----
hushFirstLine
hushLast==
-----END PRIVATE KEY-----"
ONE_LINE_KEY="hushUpper\\nhushLower"
API_TOKEN=hushnine
`;

test('the secret parts of a value are masked by themselves, and its other parts are not', async () => {
  const box = await confined({
    '.env': ENV,
    'show.js': `const { env } = process;
      for (const url of [env.DATABASE_URL, env.ENCODED, env.RAW].map((text) => new URL(text)))
        console.log(url, decodeURIComponent(url.password));
      console.log(env.GO.split(/[:@]/), env.ADO.split(/[;=]/), JSON.parse(env.JSON), env.HEADER.split(' '));
      console.log(env.SIGNING, { key: env.SIGNING }, env.ONE_LINE_KEY);`,
  });
  const [shown] = await box.auto(['node --env-file=.env show.js']);
  expect(shown).not.toMatch(/hush/);
  expect(shown).toMatch(/'postgres:'[^]*password: '\[masked\]'[^]*'require'[^]*'reader'[^]*BEGIN PRIVATE KEY/);
});

test('a later line of a value is masked, ordinary words are not, and a mask in other text is explained', async () => {
  const compose = 'image: postgres:16\nurl: http://localhost:3000\nsignIn: github\nby: Somebody';
  const box = await confined({
    '.env': `POSTGRES_PASSWORD=postgres\nAUTH_URL=http://localhost:3000\nAUTH_PROVIDER=github\nAUTHOR=Somebody
      WORDS="hush one\nhush two"\nHOOK_URL=https://a.test/hook/hush0123456789abcdefgh\nDB_PASSWORD=hushword\n`,
    'compose.yml': compose,
  });
  const [plain, file, used] = await box.auto(['cat compose.yml', 'cat .env', '. ./.env; echo $HOOK_URL $DB_PASSWORD']);
  expect(plain).toBe(compose);
  expect(file).not.toContain('hush');
  expect(used).toMatch(/^https:\/\/a.test\/hook\/\[masked\] \[masked\]\n.*have the real text/);
});

test('a value is masked however its line ends, unless a public file beside it has it', async () => {
  const box = await confined({
    '.env': `A_KEY="hushone" # the "prod" one\nB_KEY='hushtwo'\t# x\nC_KEY="hush\\$three"; export C_KEY\nD_KEY=hushfour;
      E_KEY=dev-only\nF_KEY=changeme\n`,
    '.env.example': 'E_KEY: dev-only',
  });
  const [shown, written] = await box.auto([
    '. ./.env; echo $A_KEY $B_KEY $C_KEY $D_KEY $E_KEY $F_KEY',
    "cat > .env <<'END'\nA_KEY=[masked]\nEND",
  ]);
  expect(shown).toMatch(/^(\[masked\] ){4}dev-only changeme\n/);
  expect([written, box.read('.env')]).toEqual([
    expect.stringContaining('stands for a secret'),
    expect.stringContaining('hushone'),
  ]);
});

test('what follows a value on its line is masked too, and a template stays as it is', async () => {
  const box = await confined({
    '.env': 'A_KEY=hushone # old: hush\nB_KEY="hush #hushtwo" # x\n# was sk-hush0123456789abcdefgh once\nPORT=3000\n',
    '.env.example': 'A_KEY=\nPORT=3000',
  });
  const [secret, template] = await box.auto(['cat .env', 'cat .env.example']);
  expect(secret).not.toContain('hush');
  expect(template).toBe('A_KEY=\nPORT=3000');
});

test('credential stores are hidden also where a variable has moved them', async () => {
  const stores = ['~/.boto', '~/.mozilla/logins.json', '~/xdg/gh/hosts.yml', '~/work/cluster', '~/docker/config.json'];
  const box = await confined({ ...Object.fromEntries(stores.map((name) => [name, 'hush'])), '~/work/notes': 'open' });
  const env = {
    XDG_CONFIG_HOME: box.path('~/xdg'),
    KUBECONFIG: `/dev/null:${box.path('~/work/cluster')}`,
    DOCKER_CONFIG: box.path('~/docker'),
    GNUPGHOME: box.path('~/'),
  };
  const [shown] = await box.auto([`sh -c 'cat ${stores.join(' ')} ~/work/notes'`], { env });
  expect(shown).toContain('open');
  expect(shown).not.toContain('hush');
});

test('Grep gives the matching lines of a masked file, and cannot probe its values', async () => {
  const box = await confined({ '.env': ENV });
  const grep = (pattern) => call('Grep', { pattern, path: '.env', output_mode: 'content' });
  const [named, probed] = await box.auto([grep('TOKEN'), grep('hush')]);
  expect(named).toMatch(/^\.env\n14:API_TOKEN=\[masked\]\n\[The values are masked.*$/);
  expect(probed).toMatch(/^No .*\n\[The values are masked.*$/);
});

const KEY = '-----BEGIN RSA PRIVATE KEY-----\nhushKeyBody\n-----END RSA PRIVATE KEY-----\n';
const SECRET_FILES = {
  id_rsa: KEY,
  'certs/server.key': KEY.replace('Body', 'Other'),
  '.netrc': 'machine a.test login u password hushNetrc\n',
  '.pypirc': '[pypi]\nusername = someone\npassword = pypi-hushPypi\n',
  '.pgpass': 'localhost:5432:shop:app:hushPg\n',
  '.git-credentials': 'https://app:hushGit@a.test\n',
  '.vault-token': 'hushVault\n',
  'credentials.json': '{\n  "type": "account",\n  "client_secret": "hushJson"\n}\n',
  'pkg/.npmrc': 'fund=false\n//a.test/:_authToken=npm_hushNpm\n',
};

test("each of the project's secret files is masked, and their ordinary settings are not", async () => {
  const box = await confined(SECRET_FILES);
  const results = await box.auto([
    `cat ${Object.keys(SECRET_FILES).join(' ')}`,
    'grep -rn password . --exclude-dir=.git',
  ]);
  expect(results.join()).not.toContain('hush');
  expect(results[0]).toMatch(/BEGIN RSA[^]*username = someone[^]*"type": "account"[^]*fund=false/);
});

test('an .npmrc is secret only if it holds a token', async () => {
  const box = await confined({ ...SECRET_FILES, '.npmrc': '//a.test/:_authToken=$' + '{NPM_TOKEN}\n' });
  const reads = ['pkg/.npmrc', '.npmrc'].map((file_path) => call('Read', { file_path }));
  const [secret, plain, ...others] = await box.auto([...reads, 'cat pkg/.npmrc', 'grep -rn a.test pkg'], {}, [
    '--permission-mode',
    'default',
  ]);
  expect(plain).toContain('NPM_TOKEN');
  for (const result of [secret, ...others]) expect(result).toContain('usually holds secrets');
  expect(
    await box.auto([reads[0]], {}, ['--permission-mode', 'default', '--allowedTools', 'Read(pkg/.npmrc)']),
  ).toEqual([expect.stringContaining('hushNpm')]);
});

test.for(['cat ~/other/.env', 'grep -rh TOKEN ~/other', 'source ~/other/.env; echo TOKEN=$TOKEN'])(
  'a secret file outside the project is masked for %s',
  async (command) => {
    const box = await confined({ '~/other/.env': 'TOKEN=hushhush\n' });
    expect(await box.auto([command])).toEqual([withMaskNote('TOKEN=[masked]')]);
  },
);

test('.env is masked beside many keys, and a secret file that is too large to mask asks', async () => {
  const keys = Object.fromEntries(Array.from({ length: 60 }, (_, at) => [`a/${at}.key`, KEY]));
  const large = `{"password": "hushState"${' '.repeat(70_000)}}`;
  const box = await confined({ ...keys, 'z/z/.env': 'TOKEN=hushhush\n', show: 'cat z/z/.env', 'a.tfstate': large });
  expect(await box.auto(['sh show', 'cat a.tfstate'])).toEqual([
    withMaskNote('TOKEN=[masked]'),
    expect.stringContaining('usually holds secrets'),
  ]);
});

test('a secret stays masked when its file has been moved, and a setting does not', async () => {
  const box = await confined({ '.env': 'PORT=3000\nAPI_TOKEN=hushone\n' });
  const [, moved] = await box.auto(['mv .env old.txt', 'cat old.txt']);
  expect(moved).toBe(withMaskNote('PORT=3000\nAPI_TOKEN=[masked]'));
});

test.for([
  'git stash show -p -u',
  'git -c color.ui=always -c diff.noprefix=true stash show -p -u',
  'git stash show -p -u | while IFS= read -r line; do printf %.4s "$line"; sleep 0.01; echo "${line:4}"; done',
  'git log -p --all --oneline -m -U0',
])('values that only a stash or a commit has are masked in the output of %s', async (command) => {
  const box = await confined({ '.env': 'A_TOKEN=hushone\n\n\n\n\n\nB_TOKEN=hushtwo\n' });
  box.write({
    '.env': 'A_TOKEN=hushone\n\n\n\n\n\nB_TOKEN=hushthree\n',
    'über all/id_rsa': 'hush/key+line\r\n',
    'z.txt': 'C_TOKEN=in the open\n',
  });
  box.git('stash', '-u');
  box.git('rm', '-q', '.env');
  const [shown] = await box.auto([command]);
  expect(shown).not.toContain('hush');
  expect(shown).toMatch(/B_TOKEN=\[masked\][^]*C_TOKEN=in the open/);
});
