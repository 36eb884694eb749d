import { existsSync, lstatSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { attempt, isDirectory, isInside, readText, realPath } from '../files.ts';
import { readGit } from '../git.ts';

export interface GitFolders {
  /** The `.git` in the checkout, which may be a file that points elsewhere. */
  entry: string;
  own: string;
  /** Holds the history. It differs from `own` in a worktree. */
  common: string;
}

/** Through these, a later git command would run a program. */
export const GIT_GUARDED = ['config', 'config.worktree', 'commondir', 'hooks'];

function pathIn(file: string, pattern = /^(.+)$/m): string | undefined {
  const named = attempt(() => pattern.exec(readText(file))?.[1]);
  return named && realPath(resolve(dirname(file), named.trim()));
}

export function gitFoldersOf(entry: string): GitFolders | undefined {
  const own = isDirectory(entry) ? realPath(entry) : pathIn(entry, /^gitdir:(.+)$/m);
  if (!own || !isDirectory(own)) return undefined;
  const isWorktree = /\/worktrees\/[^/]+$/.test(own) && !isDirectory(entry);
  return { entry, own, common: (isWorktree && pathIn(join(own, 'commondir'))) || own };
}

/** A command can write a `.git` that points anywhere, so a folder outside counts only if it points back. */
export function belongsTo({ entry, own, common }: GitFolders, folders: string[]): boolean {
  if ([own, common].every((path) => folders.some((folder) => isInside(folder, path)))) return true;
  if (own !== common) return dirname(dirname(own)) === common && pathIn(join(own, 'gitdir')) === entry;
  return pathIn(join(own, 'config'), /^\s*worktree\s*=(.+)$/m) === dirname(entry);
}

/** A folder that is bound on itself cannot be moved away for another to take its place. */
export function gitMounts({ entry, own, common }: GitFolders): { writable: string[]; readOnly: string[] } {
  const guarded = [own, common].flatMap((folder) => GIT_GUARDED.map((name) => join(folder, name)));
  const pointers = [...(entry === own ? [] : [entry]), join(own, 'gitdir'), join(common, 'worktrees')];
  const isPlain = (path: string): boolean => attempt(() => !lstatSync(path).isSymbolicLink()) ?? false;
  return {
    writable: [...new Set([common, own, join(common, 'objects')])].filter(isPlain),
    readOnly: [
      ...new Set([...guarded, join(common, 'objects/pack')].map(realPath)),
      ...pointers.filter(isPlain),
    ].filter((path) => existsSync(path)),
  };
}

/** The hook folders and further settings files that a repository's settings name. */
export function namedByGit(entry: string): string[] {
  const common = gitFoldersOf(entry)?.common;
  if (!common) return [];
  const config = attempt(() => readText(join(common, 'config'))) ?? '';
  return [...config.matchAll(/^\s*(hookspath|path|fsmonitor)\s*=\s*"?([^"\n]+)/gim)].map(([, key, path = '']) =>
    resolve(key === 'path' ? common : dirname(entry), path.trim()),
  );
}

/** Git enters each repository that its index lists, also one in a folder that no snapshot looks into. */
export async function stagedRepositories({ entry, own }: GitFolders): Promise<string[]> {
  // The mode 160000, as the index stores it. Most hold none, which spares a process.
  if (!attempt(() => readFileSync(join(own, 'index')).includes(Buffer.from([0, 0, 0xe0, 0])))) return [];
  const root = dirname(entry);
  const listed = await readGit({ root, env: { PATH: process.env.PATH } }, ['ls-files', '--stage', '-z']);
  return (listed ?? '').split('\0').flatMap((line) => {
    const path = /^160000 .*?\t(.*)/s.exec(line)?.[1];
    return path ? join(root, path, '.git') : [];
  });
}

const HARMLESS_SETTING =
  /^(core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|eol|worktree|sparsecheckout\w*)|user\.(name|email)|(remote|submodule)\.(url|pushurl|fetch|push|tagopt|active|promisor|partialclonefilter|gh-resolved)|branch\.[\w-]+|extensions\.(objectformat|refstorage)|(pull|push|init|gc|color|advice)\.\w+|(commit|tag)\.gpgsign|lfs\.repositoryformatversion)$/i;

/** A config file's lines. Those that may make git run a program have a `risk`, which names them. */
export function configLines(text: string): { line: string; risk?: string }[] {
  let section = '';
  return text.split('\n').map((line) => {
    const header = /^\s*\[([\w-]+)(?: "[^"\\]*")?\]\s*$/.exec(line)?.[1];
    section = header ?? section;
    const key = /^\s*([\w-]+)\s*(=[^\\\r]*)?$/.exec(line)?.[1];
    const isHarmless = header ?? (/^\s*([#;].*)?$/.test(line) || HARMLESS_SETTING.test(`${section}.${key}`));
    return isHarmless ? { line } : { line, risk: `${section} ${line.trim()}` };
  });
}
