import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { TrustItem } from '../../config/trust.ts';
import { messageOf } from '../../core/errors.ts';
import { displayPath, foldersDownTo, isDirectory, isInside } from '../../host/files.ts';
import { gitlinksIn, readGit } from '../../host/git.ts';
import { configLines } from '../../host/git-config.ts';
import { commonFolderOf, gitFolderOf } from '../../host/git-folders.ts';
import type { GateConfig } from '../configured.ts';
import { followLinks, type Policy } from '../paths.ts';
import { below, matchesWildcards } from '../patterns.ts';

// Even a git command that only reads runs the programs that the repository's own files name.

/** Settings that start no program while git only reads, as `key` or `key=value`. */
const INERT_SETTINGS = `core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.ignorecase
  core.precomposeunicode core.symlinks core.autocrlf core.safecrlf core.eol core.quotepath core.longpaths core.untrackedcache
  core.sparsecheckout* core.sshcommand core.editor core.excludesfile core.commentchar core.whitespace core.abbrev
  core.fsmonitor=true core.fsmonitor=false remote.url remote.pushurl remote.fetch remote.push remote.tagopt remote.prune
  remote.gh-resolved remote.pushdefault submodule.url submodule.active submodule.recurse extensions.objectformat
  extensions.refstorage extensions.worktreeconfig lfs.repositoryformatversion lfs.access lfs.locksverify lfs.url gpg.format
  diff.algorithm diff.renames diff.colormoved blame.ignorerevsfile log.date user.* branch.* pull.* push.* fetch.* init.*
  commit.* tag.* merge.* rebase.* rerere.* gui.* gc.* color.* advice.* alias.* credential.* http.* url.* maintenance.*
  feature.* index.* pack.* gitflow.*`.split(/\s+/);
/** The only hook that a reading command fires. */
const READING_HOOKS = ['post-index-change'];
const WORKTREE_HOOKS = [...READING_HOOKS, 'post-checkout', 'reference-transaction'];

/** Why a reading git command in this folder needs approval, if it does. */
export async function gitHazard({ config, directories, worktree }: Policy, cwd: string): Promise<string | undefined> {
  const root = foldersDownTo(cwd).findLast((folder) => ['.git', 'HEAD'].some((name) => existsSync(join(folder, name))));
  if (!root) return undefined;
  const folders = worktree ? [...directories, worktree] : directories;
  if (!folders.some((folder) => isInside(folder, root))) return `the repository is all of ${root}`;
  try {
    const [first] = untrusted(config, await programsIn(config, root, READING_HOOKS));
    if (!first) return undefined;
    const remedy = isProjects(config, first) ? ' until `mini-agent trust`' : '';
    return `${displayPath(config.cwd, first.origin)} ${first.description}, which may run a program, so git asks${remedy}`;
  } catch (error) {
    return `the repository in ${root} cannot be checked: ${messageOf(error)}`;
  }
}

/** Whether the user trusts all that making a worktree of the project could run. `trust` lists the rest. */
export function trustsRepository(config: GateConfig): Promise<boolean> {
  return programsIn(config, config.projectRoot, WORKTREE_HOOKS).then(
    (items) => untrusted(config, items).length === 0,
    () => false,
  );
}

function isProjects({ projectRoot, mainRoot }: GateConfig, { origin }: TrustItem): boolean {
  return isInside(projectRoot, origin) || isInside(mainRoot, origin);
}

function untrusted(config: GateConfig, items: TrustItem[]): TrustItem[] {
  return items.filter((item) => !isProjects(config, item) || !config.trust.allows(item));
}

async function programsIn(config: GateConfig, root: string, hooks: string[]): Promise<TrustItem[]> {
  const [gitDir, commonDir] = [gitFolderOf(root), commonFolderOf(root)];
  // Git passes over a folder that only looks like a repository, and takes another.
  const hasHead = /^(ref: refs\/|[\da-f]{40})/.test(readIfThere(gitDir, 'HEAD').toString());
  if (gitDir === root || !hasHead || !['objects', 'refs'].every((name) => isDirectory(join(commonDir, name)))) {
    throw new Error('it has no usable .git');
  }
  const items = programsNamedIn(root, gitDir, commonDir, hooks);
  // `git status` would use their own configuration.
  const entries = await gitlinksIn({ root, env: config.childEnv }, gitDir);
  if (!entries) throw new Error('git cannot list its files');
  for (const path of entries.filter((entry) => existsSync(join(entry, '.git')))) {
    if (below(root, followLinks(path))) items.push(...(await programsIn(config, path, hooks)));
  }
  return items;
}

function programsNamedIn(root: string, gitDir: string, commonDir: string, hooks: string[]): TrustItem[] {
  const items: TrustItem[] = [];
  const hookFolders = [join(commonDir, 'hooks')];
  for (const origin of [join(commonDir, 'config'), join(gitDir, 'config.worktree')]) {
    for (const { key, value } of configLines(readIfThere(origin).toString())) {
      if (!key) continue;
      if (key === 'core.hookspath' && /^[^~%"\\#;]+$/.test(value)) hookFolders.push(resolve(root, value));
      else if (!isInert(key, value) && !(key === 'core.worktree' && resolve(gitDir, value) === root)) {
        items.push({ kind: 'git setting', origin, description: `sets ${key}`, content: [key, value] });
      }
    }
  }
  for (const origin of hookFolders.flatMap((folder) => hooks.map((hook) => join(folder, hook))).filter(existsSync)) {
    items.push({ kind: 'git hook', origin, description: 'is a git hook', content: readFileSync(origin, 'utf8') });
  }
  return items;
}

function isInert(key: string, value: string): boolean {
  return INERT_SETTINGS.some((inert) => inert === `${key}=${value}` || matchesWildcards(inert, key));
}

function readIfThere(...names: string[]): Buffer {
  return existsSync(join(...names)) ? readFileSync(join(...names)) : Buffer.alloc(0);
}

/** The paths that a git command prints with `-z`. Undefined when git fails. */
export async function listFiles(config: GateConfig, root: string, args: string[]): Promise<string[] | undefined> {
  const listing = await readGit({ root, env: config.childEnv, maxOutput: 2 ** 28 }, args);
  const names = listing?.split('\0').filter(Boolean);
  return names && [...new Set(names)].map((name) => join(root, name));
}
