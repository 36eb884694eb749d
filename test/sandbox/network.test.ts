import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished } from 'vitest';
import { KEYS, openTerminal } from '../support/terminal.ts';
import { bash } from '../tools/support.ts';
import { AUTO, confined, freePort, SETTINGS, serve, test } from './support.ts';

const allowing = (...allowedDomains) => ({ sandbox: { network: { allowedDomains } } });

/** Stands for the user's own proxy, so that no name needs to resolve. */
async function upstream() {
  const proxy = await serve();
  proxy.server.on('connect', (request, client) => {
    proxy.seen.push(`CONNECT ${request.url} ${request.headers['proxy-authorization']}`);
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    client.pipe(connect(proxy.port, '127.0.0.1')).pipe(client);
  });
  return { ...proxy, env: { HTTP_PROXY: `http://me:pw@127.0.0.1:${proxy.port}` } };
}

test("only allowed hosts are reached, through the user's own proxy", async () => {
  const { seen, env } = await upstream();
  const sandbox = { network: { allowedDomains: ['*.good.test'], deniedDomains: ['bad.good.test'] } };
  const box = await confined({ [SETTINGS]: { sandbox, permissions: { allow: ['WebFetch(domain:docs.test)'] } } });
  const tries = ['http://a.good.test/x', '-p http://docs.test/y', 'http://bad.good.test/', 'https://new.test/'];
  const results = await box.auto([...tries.map((words) => `curl -sS ${words}`), 'env | grep -c me:pw'], { env });
  expect(results).toEqual([
    'served',
    'served',
    expect.stringMatching(/\[The sandbox refused bad.good.test: .*deniedDomains/),
    expect.stringMatching(/\[The sandbox refused new.test: .*nobody to ask/),
    expect.stringMatching(/^0/),
  ]);
  expect(seen).toEqual(['http://a.good.test/x', `CONNECT docs.test:80 Basic ${btoa('me:pw')}`, '/y']);
});

test("a service on the host's localhost is reached only once its port is allowed", async () => {
  const [open, closed] = [await serve(), await serve()];
  const box = await confined({ [SETTINGS]: allowing('*', `localhost:${open.port}`) });
  const results = await box.auto([
    `exec 3<>/dev/tcp/127.0.0.1/${open.port}; printf 'GET /raw HTTP/1.0\\r\\n\\r\\n' >&3; tail -1 <&3`,
    `curl -sS --noproxy '' http://127.0.0.1:${open.port}/proxied`,
    `curl -sS http://localhost:${closed.port}/`,
    `curl -sS --noproxy '' http://127.0.0.1:${closed.port}/ 'http://[::ffff:127.0.0.1]:${closed.port}/'`,
  ]);
  expect(results).toEqual([
    'served',
    'served',
    expect.stringContaining(`add "localhost:${closed.port}"`),
    expect.stringContaining('it leads to this machine'),
  ]);
  expect(closed.seen).toEqual([]);
});

test('a server answers later commands and the user, and a later command can stop it', async () => {
  const port = await freePort();
  const box = await confined({ 'server.js': `require('http').createServer((_, r) => r.end('up')).listen(${port})` });
  const ask = `curl -s --retry 20 --retry-connrefused --retry-delay 1 localhost:${port}`;
  box.api.script(
    [bash('node server.js & echo $! > /tmp/pid'), bash(ask)],
    [
      bash(
        `until [ -e seen ]; do sleep 0.05; done; kill $(cat /tmp/pid); sleep 0.3; curl -s localhost:${port} || echo down`,
      ),
    ],
    'Done.',
  );
  const running = box.run(['-p', 'go', ...AUTO]);
  await expect.poll(() => fetch(`http://localhost:${port}`).then((answer) => answer.text(), String)).toBe('up');
  box.write({ seen: '' });
  await running;
  expect(box.api.requests.slice(1).map(({ results }) => results.at(-1).text)).toEqual(['up', 'down']);
});

test('the REPL starts in auto, asks once about a host while the command waits, and remembers it', async () => {
  const { env } = await upstream();
  const box = await confined();
  box.api.script([bash('curl -s http://registry.test/a http://registry.test/b > got.txt')], 'Fetched.');
  const terminal = openTerminal(box, [], { env, auto: true, columns: 120, rows: 40 });
  await terminal.ready();
  await expect.poll(terminal.screen).toMatch('auto mode');
  await terminal.submit('fetch it');
  await terminal.answer('Let commands reach registry.test?', '3');
  await terminal.waitFor('1 file changed (+1 -0), reached registry.test');
  expect(box.read('got.txt')).toBe('servedserved');
  await terminal.submit('/sandbox');
  await terminal.waitFor(/The sandbox works[^]*Allowed hosts: registry.test/);
  terminal.type(KEYS.shiftTab);
  await expect.poll(terminal.screen).toMatch('default mode');
  expect(await box.auto(['curl -s http://registry.test/c'], { env })).toEqual(['served']);
});

test('a port that is taken on the host is named, and nothing outlives the run', async () => {
  const { port } = await serve();
  const box = await confined({ 'server.js': `require('http').createServer((_, r) => r.end('inner')).listen(${port})` });
  const results = await box.auto([
    `setsid sh -c 'while :; do echo x >> beats; sleep 0.05; done' >/dev/null 2>&1 &`,
    `node server.js & until curl -s localhost:${port}; do sleep 0.01; done`,
  ]);
  expect(results[1]).toMatch(/^inner/);
  expect(results[1]).toContain(`Port ${port} is taken`);
  await sleep(200);
  const beats = box.read('beats');
  await sleep(200);
  expect(box.read('beats')).toBe(beats);
});

test('after /cd, a host that is allowed in this project is saved for the new one, and holds in no other', async () => {
  const { env } = await upstream();
  const box = await confined({ '../other/b.txt': 'two\n' });
  box.api.script([bash('curl -s http://registry.test/a > got.txt')], 'Fetched.');
  const terminal = openTerminal(box, [], { env, auto: true, columns: 120, rows: 40 });
  await terminal.ready();
  await terminal.submit('/cd ../other');
  await terminal.waitFor('Now in');
  await terminal.submit('fetch it');
  await terminal.answer('Let commands reach registry.test?', '2');
  await terminal.waitFor('Fetched.');
  expect((await box.run(['--show-config'], { cwd: '../other' })).stdout).toContain('registry.test');
  expect((await box.run(['--show-config'])).stdout).not.toContain('registry.test');

  box.api.script([bash('curl -s http://registry.test/b')], 'Refused.');
  await terminal.submit('/cd ../project');
  await terminal.waitFor(/Now in.*project/);
  await terminal.submit('fetch more');
  await terminal.answer('Let commands reach registry.test?', '4');
  await terminal.waitFor('Refused.');
  expect(box.api.requests.at(-1).text).toContain('the user did not allow it');
});

test("the user's proxy may speak SOCKS, and looks the names up", async () => {
  const [site, wanted] = [await serve(), []];
  const greet = async (socket) => {
    await once(
      socket.on('error', () => {}),
      'data',
    );
    socket.write(Buffer.from([5, 0]));
    const [request] = await once(socket, 'data');
    wanted.push(request.toString('latin1', 5, 5 + request[4]));
    socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
    socket.pipe(connect(site.port, '127.0.0.1').on('error', () => {})).pipe(socket);
  };
  const proxy = createServer((socket) => void greet(socket));
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  const { port } = proxy.address();
  const box = await confined({ [SETTINGS]: allowing('*.good.test') });
  const tries = ['curl -sS http://a.good.test/', 'curl -sS -p http://b.good.test/', 'curl -sS http://bad.test/'];
  const results = await box.auto(tries, { env: { ALL_PROXY: `socks5h://127.0.0.1:${port}` } });
  expect(results).toEqual(['served', 'served', expect.stringContaining('refused bad.test')]);
  box.write({ [SETTINGS]: { sandbox: { network: { allowedDomains: ['c.test'], socksProxyPort: port } } } });
  expect(await box.auto(['curl -sS http://c.test/'])).toEqual(['served']);
  expect(wanted).toEqual(['a.good.test', 'b.good.test', 'c.test']);
});

test('/diff shows the work of a turn that committed it', async () => {
  const box = await confined();
  box.api.script([bash('echo added-$((1+1)) >> a.txt; git commit -qam second')], 'Done.');
  const terminal = openTerminal(box, [], { auto: true, columns: 120, rows: 40 });
  await terminal.ready();
  await terminal.submit('go on');
  await terminal.waitFor('1 commit · /diff shows it');
  await terminal.submit('/diff');
  await terminal.waitFor(/added-2[^]*latest turn's changes/);
});
