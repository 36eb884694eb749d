import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { gateFor } from './gate-for.ts';

// These subcommands read or write by their arguments alone. At worst they change the scratch repository.
const SUBCOMMANDS = 'config symbolic-ref reflog remote stash branch tag worktree'.split(' ');
const WORDS =
  'user.name HEAD x list show expire get-url -1 -l -v -q -n -- --get --local --list --all --sort --contains *';

test('no git command that is judged read-only changes the repository', async () => {
  const { bash, git, project, env, read } = gateFor({ git: true });
  git('add', '.');
  git('commit', '-qm', 'one');
  const state = () => [git('for-each-ref'), ...['config', 'HEAD', 'logs/HEAD'].map((name) => read(`.git/${name}`))];
  const before = state();
  const words = ['', ...WORDS.split(' ')];
  for (const subcommand of SUBCOMMANDS) {
    const reading = [];
    for (const command of words.flatMap((first) => words.map((second) => `git ${subcommand} ${first} ${second}`))) {
      if ((await bash(command)).readOnly) reading.push(command);
    }
    expect(reading.length, subcommand).toBeGreaterThan(0);
    spawnSync('bash', ['--norc', '-c', reading.join('\n')], { cwd: project, env, stdio: 'ignore' });
    expect(state(), subcommand).toEqual(before);
  }
});
