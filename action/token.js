import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { git } from './patch.js';

/** Unless told not to, actions/checkout leaves the job's token in git's settings. Returns the way to put it back. */
export function hideToken(root) {
  const submodules = git(root, ['ls-files', '-z', '--stage']).match(/(?<=(^|\0)160000 \w+ \d\t)[^\0]+/g) ?? [];
  const inner = submodules.map((path) => resolve(root, path)).filter((path) => existsSync(resolve(path, '.git')));
  const settings = git(root, ['config', '--local', '--includes', '--list', '--show-origin', '-z']);
  const headers = [...settings.matchAll(/file:([^\0]+)\0(http\.(?:[^\0\n]+\.)?extraheader)\n([^\0]*)/g)];
  const change = (file, ...args) => git(root, ['config', '--file', file, ...args]);
  for (const [, file, key] of headers) change(file, '--replace-all', key, '');
  const restoreInner = inner.map(hideToken);
  return () => {
    for (const [, file, key, value] of headers) change(file, '--replace-all', key, value, '^$');
    for (const restore of restoreInner) restore();
  };
}
