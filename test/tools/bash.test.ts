import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { call } from '../support/fake-api.ts';
import { finished } from '../support/sandbox.ts';
import { bash, failures, project, texts, UNATTENDED } from './support.ts';

const isAlive = (pid) => /^[^Z]/.test(spawnSync('ps', ['-o', 'stat=', '-p', pid], { encoding: 'utf8' }).stdout.trim());
const living = ({ read }) => read('pids').trim().split('\n').filter(isAlive);
const waitFor = (condition) => `until ${condition}; do sleep 0.02; done`;

/** A plain child, one that ignores SIGTERM, and one in a process group of its own. */
const TREE = `sleep 100 & echo $! >> pids
(trap '' TERM; exec sleep 100) & echo $! >> pids
set -m; sleep 100 & echo $! >> pids; set +m; touch started`;

test('output keeps its order, and a failure has its exit code', async () => {
  const { use } = await project();
  const results = await use([
    bash('echo a; echo b >&2; echo c > /dev/stderr; echo d | tee /dev/stdout; exit 3'),
    bash('if'),
    bash('kill -9 $$'),
    bash(`cat <<'END' | wc -c\n${'x'.repeat(200_000)}\nEND`),
    bash('set -x; true'),
  ]);
  expect(failures(results)).toEqual([
    'a\nb\nc\nd\nd\nExit code 3',
    expect.stringContaining('syntax error'),
    'Exit code 137',
  ]);
  expect(texts(results).slice(3)).toEqual([expect.stringMatching(/^ *200001$/), '++ true']);
});

test('the working directory persists, and a deleted one never moves a command elsewhere', async () => {
  const { use, path, api, run, exists, project: root } = await project({ 'sub/a': '', 'gone/a': '' });
  const results = await use([
    bash('cd sub; X=1; false'),
    bash('echo "$PWD $X"'),
    bash('cd ../gone; rm -r ../gone'),
    bash('pwd'),
  ]);
  expect(texts(results)).toEqual([
    `Exit code 1\n[The shell is now in ${path('sub')}]`,
    `${path('sub')} `,
    expect.stringContaining('no longer exists'),
    root,
  ]);

  const removeThenTouch = () => {
    spawnSync('rm', ['-r', path('sub')]);
    return bash('touch marker');
  };
  api.script(bash('cd sub'), removeThenTouch, 'Done.');
  await run(UNATTENDED);
  expect(api.requests.at(-1).results[0].text).toContain('was not run');
  expect(exists('marker')).toBe(false);
});

test('nothing waits for input, and no start-up file is read', async () => {
  const { use, git } = await project({ a: '', '~/.bashrc': 'echo from-rc; alias cd=z' });
  git('init');
  git('add', 'a');
  const commit = 'git -c user.name=T -c user.email=t@example.com commit';
  const results = await use([bash('cat; echo end'), bash(commit), bash('read x < /dev/tty')], [], {
    env: { GIT_EDITOR: 'sleep 100 #' },
  });
  expect(texts(results)).toEqual([
    'end',
    expect.stringContaining('empty commit message'),
    expect.stringContaining('/dev/tty'),
  ]);
});

test('a child left running does not hold up the call, goes on, and ends with the agent', async () => {
  const box = await project();
  const [quiet, chatty, later] = await box.use([
    bash('sleep 100 & echo $! >> pids; echo ok'),
    bash('while echo noise; do sleep 0.01; done & echo $! >> pids'),
    bash('sleep 0.2; kill -0 $(cat pids) && ps -o stat= -p "$(tail -1 pids)" | grep -vc Z'),
  ]);
  expect(quiet.text).toMatch(/^ok\n\[It left processes running/);
  expect(chatty.is_error).toBeUndefined();
  expect(later.text).toBe('1');
  await expect.poll(() => living(box)).toEqual([]);
});

test('a command past its timeout goes on in the background, where it can be waited for or stopped', async () => {
  const box = await project();
  const { api } = box;
  const idOf = (index) => /task (\w+)/.exec(api.requests[1].results[index].text)[1];
  api.script(
    [
      bash(`${TREE}; echo early; wait`, { timeout: 1500 }),
      bash(`${waitFor('[ -e go ]')}; echo $((6 * 7))x; exit 4`, { timeout: 10 }),
    ],
    () => [
      bash(`wait ${idOf(1)}`, { timeout: 10 }),
      bash('kill -0 $(cat pids) && (sleep 0.5; touch go)', { run_in_background: true }),
      bash(`wait ${idOf(1)}`),
      call('TaskStop', { task_id: idOf(0) }),
      bash(`${waitFor('! ps -o stat= -p "$(paste -sd, pids)" | grep -qv Z')}; wc -l < pids`),
    ],
    'Done.',
  );
  await box.run(UNATTENDED);
  expect(api.requests[1].results[0].text).toMatch(/^early\n\[Still running after 1.5 s.*\n.*task b\w+/);
  const { text, results } = api.requests[2];
  expect(results[0].text).toContain('Still running');
  expect(text.match(/has ended\. Exit code 4.{0,200}42x/g)).toHaveLength(1);
  expect(results[4].text.trim()).toBe('3');
});

test.each(['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGKILL'])('nothing outlives an agent that gets %s', async (signal) => {
  const box = await project();
  box.api.script([bash('echo $$ >> pids; touch ready; sleep 100', { run_in_background: true }), bash(`${TREE}; wait`)]);
  const agent = box.start(UNATTENDED);
  await expect.poll(() => box.exists('started') && box.exists('ready')).toBe(true);
  expect(living(box)).toHaveLength(4);
  agent.kill(signal);
  await finished(agent);
  await expect.poll(() => living(box)).toEqual([]);
});

test('an interrupted command that is slow to end still hands in its output', async () => {
  const box = await project();
  box.api.script(bash("trap '' TERM; echo $((6 * 7))x; touch started; sleep 100"));
  const agent = box.start(UNATTENDED);
  await expect.poll(() => box.exists('started')).toBe(true);
  agent.kill('SIGINT');
  await finished(agent);
  await box.use([bash('true')], ['--continue']);
  expect(box.api.requests.at(-1).text).toContain('42x\\n[Interrupted');
});

test('huge output keeps its head and tail, with a capped file for the rest', async () => {
  const { use } = await project();
  const [long, endless, emoji] = texts(
    await use([bash('seq 100000'), bash('yes'), bash(`printf a; yes 😀 | head -20000 | tr -d '\\n'; printf z`)]),
  );
  const fileOf = (text) => statSync(/ in (\S+\.log)/.exec(text)[1]);
  expect(long).toMatch(/^1\n2\n[^]*All of it is in [^]*\n100000$/);
  expect(fileOf(long)).toMatchObject({ size: 588_895, mode: 0o100600 });
  expect(endless).toMatch(/The first 64 MB are in [^]*Killed after 1024 MB/);
  expect(fileOf(endless).size).toBeLessThan(65 * 2 ** 20);
  expect(Math.max(long.length, endless.length)).toBeLessThan(30_500);
  expect(emoji).toMatch(/^a(😀)+\n\[.*\]\n(😀)+z$/u);
});

test('a background command reports its end once, and TaskStop ends another', async () => {
  const box = await project();
  const { api } = box;
  const background = { run_in_background: true };
  const hasEnded = ({ text }) => text.includes('has ended');
  const idOf = (index) => /task (\w+)/.exec(api.requests[1].results[index].text)[1];
  const stopWhenTold = (request) => {
    if (hasEnded(request)) api.script('Done.');
    else api.script(stopWhenTold);
    return hasEnded(request)
      ? [0, 1].map((index) => call('TaskStop', { task_id: idOf(index) }))
      : bash('touch go; sleep 0.05');
  };
  api.script(
    [
      bash(`cat; ${waitFor('[ -e go -a -e pids ]')}; echo $((6 * 7))x; exit 4`, background),
      bash('echo $$ > pids; sleep 100', background),
    ],
    stopWhenTold,
  );
  await box.run(UNATTENDED);
  const { text, results } = api.requests.at(-1);
  expect(text.match(/has ended\. Exit code 4.{0,200}42x/g)).toHaveLength(1);
  expect(text.match(/has ended/g)).toHaveLength(1);
  expect(texts(results)).toEqual([`No task "${idOf(0)}" is running. Running: ${idOf(1)}.`, `Stopped ${idOf(1)}.`]);
  expect(living(box)).toEqual([]);
});
