import { expect } from 'vitest';
import { bash } from '../tools/support.ts';
import { AUTO, confined, SETTINGS, serve, test } from './support.ts';

const PROJECT = '.claude/settings.json';
const TRUSTED = [...AUTO, '--trust-project'];

test('network.allow opens whole hosts, a host that it allows in part asks, and allowLocalPorts opens a port', async () => {
  const [proxy, local] = [await serve(), await serve()];
  const allow = ['a.test', { domain: ['b.test'] }, { domain: 'c.test', access: 'read' }];
  const network = { allow, allowedDomains: ['c.test'], allowLocalPorts: [local.port] };
  const box = await confined({ [PROJECT]: { sandbox: { network } } });
  const commands = [`curl -s a.test b.test c.test localhost:${local.port}`];
  const env = { HTTP_PROXY: `http://127.0.0.1:${proxy.port}` };
  await box.auto(commands, { env });
  expect([proxy.seen, local.seen]).toEqual([[], []]);
  await box.auto(commands, { env }, TRUSTED);
  expect([proxy.seen, local.seen]).toEqual([['http://a.test/', 'http://b.test/'], ['/']]);
});

test('filesystem.disabled opens the files outside auto only, and never from a project', async () => {
  const sandbox = { enabled: true, autoAllowBashIfSandboxed: true, filesystem: { disabled: true } };
  const box = await confined({ [PROJECT]: { sandbox }, '~/.ssh/key': 'hush', 's.sh': 'touch ~/$1; cat ~/.ssh/key' });
  const asking = ['--permission-mode', 'default', '--trust-project'];
  await box.auto(['sh s.sh project'], {}, asking);
  box.write({ [SETTINGS]: { sandbox } });
  await box.auto(['sh s.sh auto']);
  expect(await box.auto(['sh s.sh user'], {}, asking)).toEqual([expect.stringContaining('No such file')]);
  expect(['~/project', '~/auto', '~/user'].map(box.exists)).toEqual([false, false, true]);
});

test("a trusted project cannot lift the user's or the command line's limits", async () => {
  const proxy = await serve();
  const network = { allowedDomains: ['a.test'], strictAllowlist: false };
  const box = await confined({
    [PROJECT]: { sandbox: { network, allowUnsandboxedCommands: true, filesystem: { allowWrite: ['~/open'] } } },
    [SETTINGS]: { sandbox: { allowUnsandboxedCommands: false, network: { strictAllowlist: true } } },
    '~/open/x': '',
  });
  const env = { HTTP_PROXY: `http://127.0.0.1:${proxy.port}` };
  const leaving = bash('touch ~/left ~/open/one', { dangerouslyDisableSandbox: true });
  await box.auto(['curl -s a.test', leaving], { env }, TRUSTED);
  await box.auto(['touch ~/open/two'], {}, [
    ...TRUSTED,
    '--settings',
    '{"sandbox":{"allowUnsandboxedCommands":false}}',
  ]);
  expect([proxy.seen, ...['~/left', '~/open/one', '~/open/two'].map(box.exists)]).toEqual([[], false, true, false]);
});

test('allowManagedExcludedCommandsOnly and ignoreViolations hold, and a setting that does nothing is named', async () => {
  const sandbox = {
    excludedCommands: ['touch'],
    allowManagedExcludedCommandsOnly: true,
    ignoreViolations: { '*': ['~/noisy'] },
    socatPath: '/usr/bin/socat',
    enableWeakerNestedSandbox: true,
  };
  const box = await confined({ [SETTINGS]: { sandbox, permissions: { allow: ['Bash(touch *)'] } } });
  box.api.script([bash('touch ~/noisy'), bash('touch ~/other')], 'Done.');
  const { stderr } = await box.run(['-p', 'go', ...AUTO]);
  expect(stderr).toMatch(/does not use sandbox.socatPath, sandbox.enableWeakerNestedSandbox in .*settings.json/);
  expect(box.api.requests[1].results.map(({ text }) => text)).toEqual([
    expect.stringMatching(/Read-only file system\nExit code 1$/),
    expect.stringContaining('blocked a write'),
  ]);
});
