import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { call } from '../support/scenario.ts';

export const ALLOW = ['--dangerously-skip-permissions'];

export const bash = (command) => call('Bash', { command });

/** The paths of the stored conversations. */
export function logsIn({ path, exists }) {
  const projects = path('~/.mini-agent/projects');
  return (exists(projects) ? readdirSync(projects) : []).flatMap((project) =>
    readdirSync(join(projects, project)).flatMap((name) =>
      name.endsWith('.jsonl') ? join(projects, project, name) : [],
    ),
  );
}

export const linesOf = (path) => readFileSync(path, 'utf8').split('\n').slice(0, -1);

/** Every path under `folder`, with its kind, mode and bytes. */
export function treeOf(folder, prefix = '') {
  const tree = {};
  for (const name of readdirSync(folder)) {
    const path = join(folder, name);
    const stats = lstatSync(path);
    const mode = stats.mode.toString(8);
    if (stats.isSymbolicLink()) tree[prefix + name] = `link to ${readlinkSync(path)}`;
    else if (stats.isDirectory()) Object.assign(tree, { [prefix + name]: mode }, treeOf(path, `${prefix}${name}/`));
    else tree[prefix + name] = `${mode} ${readFileSync(path, 'latin1')}`;
  }
  return tree;
}

/** Whole numbers below a limit, the same ones for the same seed. */
export function seeded(seed) {
  let state = seed * 7919 + 1;
  return (limit) => {
    state = (state * 48271) % 2147483647;
    return Math.floor((state / 2147483647) * limit);
  };
}

/** A request's messages without the cache markers, which move. */
export const messagesOf = ({ body }) =>
  JSON.parse(JSON.stringify(body.messages, (key, value) => (key === 'cache_control' ? undefined : value)));
