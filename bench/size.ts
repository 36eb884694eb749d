import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { REPOSITORY } from '../test/support/sandbox.ts';

const output = (cwd, command, ...args) => execFileSync(command, args, { cwd, encoding: 'utf8', stdio: 'pipe' });
const bytesOf = (cwd, paths) =>
  Number.parseInt(
    output(cwd, 'du', '-scb', '--exclude=dist/cache', ...paths)
      .trim()
      .split('\n')
      .at(-1),
    10,
  );

/** Of a package that is installed in `cwd`, with all that it depends on. */
function installedBytes(cwd, name) {
  const found = JSON.parse(output(cwd, 'npm', 'query', '--prefix', cwd, `[name="${name}"], [name="${name}"] *`));
  return bytesOf(
    cwd,
    found.map(({ path }) => path),
  );
}

function ownBytes() {
  const { files } = JSON.parse(readFileSync(join(REPOSITORY, 'package.json')));
  const shipped = files.filter((name) => !name.startsWith('!'));
  return bytesOf(REPOSITORY, ['README.md', ...shipped]) + installedBytes(REPOSITORY, '@vscode/ripgrep');
}

export const INSTALLED_SIZE = {
  name: 'installed size',
  runs: 0,
  files: 0,
  goals: { MB: { most: 35, unit: ' MB' } },
  run: ({ agent }) => [
    (agent.package ? installedBytes(join(dirname(agent.command), '../..'), agent.package) : ownBytes()) / 1e6,
  ],
};
