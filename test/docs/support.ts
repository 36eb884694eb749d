import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { REPOSITORY } from '../support/sandbox.ts';

export const MANUAL = [
  'README.md',
  ...readdirSync(join(REPOSITORY, 'docs')).flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : [])),
];

export const textOf = (page) => readFileSync(join(REPOSITORY, page), 'utf8');

export const blocksOf = (page, language) =>
  [...textOf(page).matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, 'gms'))].map(([, block]) => block);

/** Runs a line as a reader would, with the built command on the PATH. */
export const typeIn = (box, line, { env, cwd } = {}) =>
  box.run(['-o', 'pipefail', '-c', line], {
    command: 'bash',
    cwd,
    env: { ...env, PATH: `${join(REPOSITORY, 'bin')}:${box.env.PATH}` },
  });
