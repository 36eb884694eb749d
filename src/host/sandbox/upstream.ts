import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { isPlainFile, readIfOrdinary } from '../files.ts';
import { gitFoldersOf } from '../git-folders.ts';
import { gitIn } from './git-index.ts';

/** A command can choose these names, and they go into the config as they are. */
const PLAIN_NAME = /^[\p{L}\p{N}_./@+-]+$/u;

const sectionOf = (branch: string): string => `[branch "${branch}"]`;

/**
 * Records the upstream of the branch that a checkout has just made, which git could not in its read-only config. Git
 * itself would replace that file, and so take it from under its mount. Resolves to the branch, if it did.
 */
export async function recordUpstream(root: string): Promise<string | undefined> {
  const git = gitFoldersOf(join(root, '.git'));
  const branch = git && /^ref: refs\/heads\/(.+)/.exec(readIfOrdinary(join(git.own, 'HEAD')) ?? '')?.[1];
  if (!git || !branch || !PLAIN_NAME.test(branch)) return undefined;
  const [config, section] = [join(git.common, 'config'), sectionOf(branch)];
  const upstream = await startOf(root, branch);
  if (!upstream?.every((name) => PLAIN_NAME.test(name))) return undefined;
  if (!isPlainFile(config) || readIfOrdinary(config)?.includes(section)) return undefined;
  appendFileSync(config, `\n${section}\n\tremote = ${upstream[0]}\n\tmerge = refs/heads/${upstream[1]}\n`);
  return branch;
}

/** Once the command has ended. A later branch of the same name would inherit the settings. Resolves to the branches. */
export async function forgetDeleted(root: string, words: string[]): Promise<string[]> {
  const forgotten: string[] = [];
  const config = readIfOrdinary(join(gitFoldersOf(join(root, '.git'))?.common ?? root, 'config')) ?? '';
  // Git tries to write the config also for a branch that has no settings there.
  const deletes = words.some((word) => /^(--delete|-[a-z]*d[a-z]*)$/i.test(word));
  for (const name of words.slice(words.indexOf('branch') + 1).filter((word) => !word.startsWith('-'))) {
    const hasSettings = config.includes(sectionOf(name));
    if (!(hasSettings || deletes) || (await gitIn(root, ['for-each-ref', `refs/heads/${name}`])) !== '') continue;
    if (!hasSettings || (await gitIn(root, ['config', '--remove-section', `branch.${name}`])) !== undefined)
      forgotten.push(name);
  }
  return forgotten;
}

async function startOf(root: string, branch: string): Promise<[remote: string, branch: string] | undefined> {
  const made = await gitIn(root, ['log', '--walk-reflogs', '-1', '--format=%gs', `refs/heads/${branch}`]);
  const start = /^branch: (?:Created from|Reset to) ([^-].*)/.exec(made ?? '')?.[1];
  const name = start && (await gitIn(root, ['rev-parse', '--symbolic-full-name', start]))?.trim();
  if (!name || name === `refs/heads/${branch}`) return undefined;
  if (name.startsWith('refs/heads/')) return ['.', name.slice('refs/heads/'.length)];
  const remote = (await gitIn(root, ['remote']))
    ?.split('\n')
    .findLast((one) => name.startsWith(`refs/remotes/${one}/`));
  return remote ? [remote, name.slice(`refs/remotes/${remote}/`.length)] : undefined;
}
