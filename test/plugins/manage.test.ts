import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { strToU8, zipSync } from 'fflate';
import { create } from 'tar';
import { expect, onTestFinished, test } from 'vitest';
import { configIn, hook } from '../config/support.ts';
import { scenario } from '../support/scenario.ts';

const CATALOG = '~/shop/.claude-plugin/marketplace.json';
const OPS = {
  '~/shop/ops/.claude-plugin/plugin.json': { name: 'ops', version: '1.0.0' },
  '~/shop/ops/commands/up.md': 'Up: !`uptime`',
  '~/shop/ops/hooks/hooks.json': { hooks: { Stop: hook('echo stop') } },
};

async function shop(plugins = [{ name: 'ops', source: './ops' }], files = OPS) {
  const box = await scenario([], { files: { ...files, [CATALOG]: { name: 'shop', plugins } } });
  // GitHub is the scratch home.
  box.write({ '~/.gitconfig': `[url "file://${box.home}/"]\n\tinsteadOf = https://github.com/acme/\n` });
  const plugin = (...args) => box.run(['plugin', ...args]);
  return {
    ...box,
    plugin,
    async ok(...args) {
      const { code, stdout, stderr } = await plugin(...args);
      expect(code, stderr).toBe(0);
      return stdout;
    },
    commit() {
      for (const args of [['init'], ['add', '-A'], ['commit', '-m', 'Change']])
        box.git('-C', box.path('~/shop'), ...args);
      if (!box.exists('~/shop.git')) symlinkSync('shop', box.path('~/shop.git'));
      return box.git('-C', box.path('~/shop'), 'rev-parse', 'HEAD').trim();
    },
    skills: (options) =>
      configIn(box, options)
        .catalog.skills()
        .map(({ name }) => name),
  };
}

async function serve(files) {
  const server = createServer(({ url }, response) => response.writeHead(files[url] ? 200 : 404).end(files[url]));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

const zip = (files) =>
  Buffer.from(zipSync(Object.fromEntries(Object.entries(files).map(([name, text]) => [name, strToU8(text)]))));

test('a plugin is installed from git, switched, updated and removed, all in our own folder', async () => {
  const box = await shop();
  box.commit();
  expect(await box.ok('marketplace', 'add', 'acme/shop')).toContain('shop, with 1 plugin');
  expect(await box.ok('install', 'ops')).toMatch(
    /hook at Stop: echo stop\n.*\/ops:up runs: uptime\nInstalled ops@shop/,
  );
  expect(box.skills()).toEqual(['ops:up']);
  await box.ok('disable', 'ops');
  expect(JSON.parse(await box.ok('list', '--json'))).toMatchObject([
    { id: 'ops@shop', version: '1.0.0', enabled: false },
  ]);
  expect(box.skills()).toEqual([]);
  await box.ok('enable', 'ops@shop');

  box.write({
    '~/shop/ops/.claude-plugin/plugin.json': { version: '2.0.0' },
    '~/shop/ops/commands/down.md': '!`halt`',
  });
  box.commit();
  expect(await box.ok('update', 'ops')).toMatch(/runs: halt.*from 1.0.0 to 2.0.0/s);
  expect(readdirSync(box.path('~/.mini-agent/plugins/cache/shop/ops'))).toEqual(['2.0.0']);
  expect(box.skills()).toEqual(['ops:down', 'ops:up']);

  expect(await box.ok('marketplace', 'remove', 'shop')).toContain('Uninstalled ops@shop');
  expect(configIn(box)).toMatchObject({ plugins: [], notices: [] });
  expect(box.exists('~/.claude')).toBe(false);
  expect((await box.plugin('install', 'ops')).code).toBe(1);
});

test('each kind of source installs', async () => {
  const files = {};
  const url = await serve(files);
  const box = await shop([], {
    ...OPS,
    '~/package/package.json': { name: 'ops', version: '1.0.0', scripts: { prepare: 'exit 1' } },
    '~/package/commands/up.md': 'Up.',
  });
  const sha = box.commit();
  box.write({ '~/shop/ops/commands/later.md': 'Later.' });
  box.commit();
  create({ sync: true, gzip: true, cwd: box.home, file: box.path('~/ops.tgz') }, ['package']);
  const release = { name: 'ops', version: '1.0.0', dist: { tarball: `${url}/ops.tgz` } };
  files['/ops.tgz'] = readFileSync(box.path('~/ops.tgz'));
  files['/ops.zip'] = zip({ 'ops-main/commands/up.md': 'Up.' });
  files['/ops'] = JSON.stringify({ name: 'ops', 'dist-tags': { latest: '1.0.0' }, versions: { '1.0.0': release } });
  const sources = {
    subdir: { source: 'git-subdir', url: `file://${box.home}/shop`, path: 'ops', sha },
    zip: {
      source: 'archive',
      url: `${url}/ops.zip`,
      sha256: createHash('sha256').update(files['/ops.zip']).digest('hex'),
    },
    tar: { source: 'archive', url: `${url}/ops.tgz` },
    npm: { source: 'npm', package: 'ops', registry: url },
    made: { source: 'command', command: 'echo working; echo ~/package' },
  };
  files['/catalog.json'] = JSON.stringify({
    name: 'web',
    plugins: Object.entries(sources).map(([name, source]) => ({ name, source })),
  });
  await box.ok('marketplace', 'add', `${url}/catalog.json`);
  expect(await box.plugin('install', 'made')).toMatchObject({ code: 1, stderr: expect.stringMatching(/--yes/) });
  box.write({ '~/.npmrc': `registry=${url}\nupdate-notifier=false\n` });
  for (const name of Object.keys(sources)) await box.ok('install', `${name}@web`, '--yes');
  expect(box.skills()).toEqual(['made:up', 'npm:up', 'ops:up', 'tar:up', 'zip:up']);
}, 60_000);

test('a path, link, name or archive that leads out of its folder is refused', async () => {
  const files = { '/out.zip': zip({ '../../../out.txt': 'x' }), '/ok.zip': zip({ 'commands/a.md': 'a' }) };
  const url = await serve(files);
  const archive = (name, more) => ({ source: 'archive', url: `${url}/${name}`, ...more });
  const refusals = [
    [{ name: 'path', source: '../other' }, 'leads out'],
    [{ name: 'link', source: './ops' }, 'leads out'],
    [{ name: '../name', source: './ops' }, 'cannot name a plugin'],
    [{ name: 'zip', source: archive('out.zip') }, 'leads out'],
    [{ name: 'tar', source: archive('out.tar') }, 'leads out'],
    [{ name: 'sum', source: archive('ok.zip', { sha256: '00' }) }, 'SHA-256'],
    [{ name: 'flag', source: { source: 'url', url: '--upload-pack=true' } }, 'not the URL'],
  ];
  const box = await shop(
    refusals.map(([entry]) => entry),
    { ...OPS, '~/other/commands/x.md': 'x' },
  );
  files['/out.tar'] = execFileSync('tar', ['-cPf', '-', '../other'], { cwd: box.path('~/shop') });
  symlinkSync(box.path('~/other/commands/x.md'), box.path('~/shop/ops/commands/x.md'));
  box.commit();
  await box.ok('marketplace', 'add', 'acme/shop');
  for (const [{ name }, cause] of refusals) expect((await box.plugin('install', name)).stderr).toContain(cause);
  expect(readdirSync(box.path('~/.mini-agent/plugins')).sort()).toEqual(['known_marketplaces.json', 'marketplaces']);
});

test("a folder's plugin runs from there, a project install is trusted, and uninstalling leaves the folder", async () => {
  const box = await shop();
  await box.ok('marketplace', 'add', box.path('~/shop'));
  await box.ok('install', 'ops@shop', '--scope', 'project');
  expect(JSON.parse(box.read('.claude/settings.json'))).toEqual({ enabledPlugins: { 'ops@shop': true } });
  box.write({ '~/shop/ops/commands/new.md': 'New.' });
  expect(box.skills()).toEqual(['ops:new', 'ops:up']);
  await box.ok('uninstall', 'ops');
  expect([box.skills(), box.exists('~/shop/ops/commands/up.md')]).toEqual([[], true]);
});

test("/plugin installs from a marketplace that the settings name, and an administrator's list holds", async () => {
  const box = await shop();
  box.commit();
  box.write({
    '~/.claude/settings.json': {
      extraKnownMarketplaces: { shop: { source: { source: 'github', repo: 'acme/shop' } } },
    },
  });
  const env = { MINI_AGENT_MANAGED_DIR: box.path('~/managed') };
  for (const policy of [
    { strictKnownMarketplaces: [] },
    { blockedMarketplaces: [{ source: 'git', url: 'git@github.com:acme/shop.git' }] },
  ]) {
    box.write({ '~/managed/managed-settings.json': policy });
    expect((await box.run(['plugin', 'install', 'ops@shop'], { env })).stderr).toContain(Object.keys(policy)[0]);
  }
  expect((await box.run(['-p', '/plugin install ops@shop'])).stdout).toContain('Installed ops@shop');
  expect((await box.run(['-p', '/plugin'])).stdout).toMatch(/ops@shop +1.0.0 +user +enabled/);
});

test('what a plugin depends on comes with it, also in a circle, and a running agent takes it up in silence', async () => {
  const box = await shop(
    [
      { name: 'ops', source: './ops' },
      { name: 'a', source: './a', dependencies: ['b'] },
      { name: 'b', source: './b', dependencies: [{ name: 'a' }] },
    ],
    { ...OPS, '~/shop/a/commands/x.md': 'x', '~/shop/b/commands/y.md': 'y' },
  );
  await box.ok('marketplace', 'add', box.path('~/shop'));
  await box.ok('install', 'ops');
  expect(await box.run(['-p', '/plugin install a'])).toMatchObject({ code: 0, stderr: '' });
  expect(box.skills()).toEqual(['a:x', 'b:y', 'ops:up']);
});

test('a dependency of another version than the one asked for stops the install, and an update brings new ones', async () => {
  const needing = (dependencies) => [
    { name: 'ops', source: './ops' },
    { name: 'a', source: './a', dependencies },
    { name: 'b', source: './b' },
  ];
  const box = await shop(needing([{ name: 'ops', version: '^2.0' }]), {
    ...OPS,
    '~/shop/a/commands/x.md': 'x',
    '~/shop/b/commands/y.md': 'y',
  });
  await box.ok('marketplace', 'add', box.path('~/shop'));
  const refused = await box.plugin('install', 'a');
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/a@shop was not installed.*--yes/) });
  expect(refused.stdout).toContain('asks for ops@shop ^2.0, and the version here is 1.0.0');
  expect(box.skills()).toEqual(['ops:up']);
  await box.ok('install', 'a', '--yes');

  box.write({ [CATALOG]: { name: 'shop', plugins: needing([{ name: 'ops', version: '~1.0' }, 'b']) } });
  await box.ok('update', 'a');
  expect(box.skills()).toEqual(['a:x', 'b:y', 'ops:up']);
});

test("a plugin's submodules come with it, and one that cannot be fetched is named", async () => {
  const box = await shop(undefined, { ...OPS, '~/shared/lint/SKILL.md': '---\ndescription: Lints\n---\nLint.' });
  box.write({ '~/.gitconfig': `${box.read('~/.gitconfig')}[protocol "file"]\n\tallow = always\n` });
  for (const args of [['init'], ['add', '-A'], ['commit', '-m', 'Start']]) box.git('-C', box.path('~/shared'), ...args);
  box.commit();
  box.git('-C', box.path('~/shop'), 'submodule', 'add', '../shared', 'ops/skills');
  box.commit();
  await box.ok('marketplace', 'add', 'acme/shop');
  await box.ok('install', 'ops');
  expect(box.skills().sort()).toEqual(['ops:lint', 'ops:up']);

  rmSync(box.path('~/shared'), { recursive: true });
  expect(await box.ok('marketplace', 'update')).toMatch(/A submodule of \S+ is left out[^]*Updated the marketplace/);
});
