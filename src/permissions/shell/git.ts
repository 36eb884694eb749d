import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Config } from '../../config/config.ts';
import { foldersDownTo } from '../../host/files.ts';
import { runProcess } from '../../host/process.ts';
import { followLinks, isDirectory, type Policy } from '../paths.ts';
import { below, matchesWildcards } from '../patterns.ts';
import { type Arguments, hasFlag, readArguments } from './options.ts';
import type { Usage } from './programs.ts';
import { literal, type Word } from './script.ts';

const SUMMARY_FLAGS = '--stat --numstat --shortstat --name-only --name-status --no-patch -s --quiet';
const HISTORY_SHORT = '#pusbwzRMCiEFn:S:G:U';
const HISTORY_LONG = `stat numstat shortstat name-only name-status summary patch no-patch quiet exit-code check cached staged
  unified color no-color word-diff color-words diff-filter= ignore-all-space ignore-space-change find-renames no-renames
  no-ext-diff no-textconv merge-base relative oneline graph decorate no-decorate all branches tags remotes format pretty
  abbrev abbrev-commit date= since= until= after= before= author= committer= grep= max-count= skip= reverse follow
  merges no-merges first-parent left-right cherry-pick count regexp-ignore-case`;

/** Each subcommand's short flags, its long ones, and what else must hold for it to only read. */
const SUBCOMMANDS = new Map<string, [string, string, ((found: Arguments) => boolean)?]>(
  Object.entries({
    status: ['sbzuno', 'short branch porcelain long untracked-files ignored'],
    diff: [HISTORY_SHORT, HISTORY_LONG],
    log: [HISTORY_SHORT, HISTORY_LONG],
    show: [HISTORY_SHORT, HISTORY_LONG],
    'rev-list': ['#n:', HISTORY_LONG],
    shortlog: ['#sne', 'summary numbered email all no-merges since='],
    blame: ['wselL:', 'porcelain line-porcelain date='],
    grep: ['#niIlLcwvEFPhe:A:B:C:', 'line-number ignore-case count name-only cached'],
    'ls-files': ['cdmosz', 'cached deleted modified others stage ignored exclude-standard full-name error-unmatch'],
    'ls-tree': ['rdtlz', 'name-only full-tree long'],
    'rev-parse': ['q', 'abbrev-ref short verify quiet show-toplevel show-prefix git-dir is-inside-work-tree'],
    'merge-base': ['a', 'all is-ancestor fork-point'],
    'check-ignore': ['vq', 'verbose'],
    describe: ['', 'tags always long all abbrev'],
    branch: ['arvl', 'all remotes verbose list show-current merged no-merged contains sort= format=', onlyLists],
    tag: ['ln', 'list merged contains points-at sort=', (found) => onlyLists(found) || hasFlag(found, '-l')],
    remote: ['v', 'verbose', ({ operands }) => operands.length === 0],
    stash: ['', '', ({ operands }) => operands.length === 1 && operands[0]?.text === 'list'],
    worktree: ['', 'porcelain', ({ operands }) => operands.length === 1 && operands[0]?.text === 'list'],
  } satisfies Record<string, [string, string, ((found: Arguments) => boolean)?]>),
);

function onlyLists(found: Arguments): boolean {
  return found.operands.length === 0 || hasFlag(found, '--list --contains --merged --no-merged --points-at');
}

export function gitUsage(words: Word[]): Usage | undefined {
  let args = words[0]?.text === '--no-pager' ? words.slice(1) : words;
  const folder = (args[0]?.text === '-C' && args[1]) || literal('.');
  if (args[0]?.text === '-C') args = args.slice(args[2]?.text === '--no-pager' ? 3 : 2);
  const name = args[0]?.text ?? '';
  const [short, long, holds] = SUBCOMMANDS.get(name) ?? [];
  if (short === undefined) return undefined;
  const found = readArguments(args.slice(1), name === 'grep' ? short : `${short}0123456789`, long);
  // `HEAD:file` names a file too. Two paths outside a repository make `git diff` compare them.
  const named = found.operands.flatMap((word) => {
    const file = /^[^:]*:(?:\d:)?(.+)$/s.exec(word.text)?.[1];
    return file ? [word, literal(file)] : [word];
  });
  const inFolder = (word: Word): Word =>
    folder.text === '.' || /^[/~]/.test(word.text)
      ? word
      : { ...word, raw: folder.raw, text: `${folder.text}/${word.text}` };
  const showsPatch = hasFlag(found, '-p -u -U --patch --unified --word-diff --color-words --check');
  const showsContent = /^(diff|show|grep)$/.test(name) && !hasFlag(found, SUMMARY_FLAGS);
  // %G and %(signature) start the program that checks signatures.
  const checksSignature = args.some(({ text }) => /%[-+ ]?G|%\(\*?signature/.test(text));
  return {
    known: found.known && !folder.glob && !checksSignature && (holds?.(found) ?? true),
    reads: [
      folder,
      ...(name === 'check-ignore' ? [] : named.slice(name === 'grep' && !hasFlag(found, '-e') ? 1 : 0)).map(inFolder),
    ],
    git: { folder, shows: showsPatch || showsContent },
  };
}

/** Settings that start no program while git only reads. */
const INERT_SETTINGS = `core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.ignorecase
  core.precomposeunicode core.symlinks core.autocrlf core.eol core.quotepath core.longpaths core.untrackedcache
  core.sparsecheckout* core.hookspath core.sshcommand core.editor remote.url remote.pushurl remote.fetch remote.push
  remote.tagopt remote.prune remote.gh-resolved remote.pushdefault submodule.url submodule.active extensions.objectformat
  extensions.refstorage extensions.worktreeconfig lfs.repositoryformatversion lfs.access lfs.locksverify lfs.url gpg.format
  diff.algorithm diff.renames diff.colormoved user.* branch.* pull.* push.* fetch.* init.* commit.* tag.* merge.* rebase.*
  rerere.* gui.* gc.* color.* advice.* alias.* credential.* http.* maintenance.*`.split(/\s+/);
/** How the index marks a nested repository, whose own configuration `git status` would use. */
const GITLINK_MODE = Buffer.from([0, 0, 0xe0, 0]);

/** Why even a reading git command could run a program that this folder's repository chose, if it could. */
export async function gitHazard(policy: Policy, cwd: string): Promise<string | undefined> {
  const { config, directories, worktree } = policy;
  const root = foldersDownTo(cwd).findLast((folder) => ['.git', 'HEAD'].some((name) => existsSync(join(folder, name))));
  if (!root) return undefined;
  const folders = worktree ? [...directories, worktree] : directories;
  if (folders.every((folder) => below(folder, root) === undefined)) return `the repository is all of ${root}`;
  if (config.options.trustProject && root === config.projectRoot) return undefined;
  try {
    const link = join(root, '.git');
    const gitDir = isDirectory(link) ? link : resolve(root, readFileSync(link, 'utf8').replace('gitdir:', '').trim());
    const commonDir = resolve(gitDir, readIfThere(join(gitDir, 'commondir')).toString().trim());
    // Git passes over a folder that only looks like a repository, and takes another.
    const hasHead = /^(ref: refs\/|[\da-f]{40})/.test(readIfThere(join(gitDir, 'HEAD')).toString());
    if (!hasHead || !['objects', 'refs'].every((name) => isDirectory(join(commonDir, name)))) {
      return `${gitDir} is not a repository`;
    }
    const hookFolders = [join(commonDir, 'hooks')];
    for (const file of [join(commonDir, 'config'), join(gitDir, 'config.worktree')]) {
      for (const [key, value] of settingsIn(readIfThere(file).toString())) {
        if (key === 'core.worktree' && resolve(gitDir, value) === root) continue;
        const isPlainPath = key !== 'core.hookspath' || /^[\w./-]+$/.test(value);
        const isInert = isPlainPath && INERT_SETTINGS.some((inert) => matchesWildcards(inert, key));
        if (!isInert) return `${file} sets ${key}, which may run a program`;
        if (key === 'core.hookspath') hookFolders.push(resolve(root, value));
      }
    }
    const hook = hookFolders.map((folder) => join(folder, 'post-index-change')).find(existsSync);
    if (hook) return `git would run ${hook}`;
    const isSplit = readdirSync(gitDir).some((name) => name.startsWith('sharedindex.'));
    if (!isSplit && !readIfThere(join(gitDir, 'index')).includes(GITLINK_MODE)) return undefined;
    for (const { path, isRepository } of await trackedFiles(config, root)) {
      const isNested = isRepository && existsSync(join(path, '.git')) && below(root, followLinks(path));
      const hazard = isNested && (await gitHazard(policy, path));
      if (hazard) return hazard;
    }
    return undefined;
  } catch {
    return `the repository in ${root} cannot be checked`;
  }
}

function readIfThere(path: string): Buffer {
  return existsSync(path) ? readFileSync(path) : Buffer.alloc(0);
}

/** Keys lose their subsection. A line in any but the plainest form comes back whole, as an unknown key. */
function* settingsIn(text: string): Generator<[string, string]> {
  let section = '';
  for (const line of text.split('\n').map((untrimmed) => untrimmed.trim())) {
    const header = /^\[(\w+)( "[^"\\]*")?\]$/.exec(line);
    const [, name, value = ''] = /^([\w-]+)\s*(?:=(.*))?$/.exec(line) ?? [];
    if (header) section = header[1] as string;
    else if (name && !line.endsWith('\\')) yield [`${section}.${name}`.toLowerCase(), value.trim()];
    else if (!/^([#;]|$)/.test(line)) yield [`"${line}"`, ''];
  }
}

/** What the index holds under `paths`, or else in the whole repository. */
export async function trackedFiles(
  config: Config,
  cwd: string,
  paths: string[] = [],
): Promise<{ path: string; isRepository: boolean }[]> {
  const args = [
    '-c',
    'core.fsmonitor=false',
    'ls-files',
    '--stage',
    '-z',
    '--',
    ...(paths.length > 0 ? paths : [':/']),
  ];
  const { stdout, code } = await runProcess('git', args, {
    cwd,
    env: config.childEnv,
    timeoutMs: 10_000,
    keepBytes: 2 ** 28,
  });
  if (code !== 0) throw new Error('git cannot list the files');
  return stdout
    .split('\0')
    .filter(Boolean)
    .map((line) => ({ path: join(cwd, line.slice(line.indexOf('\t') + 1)), isRepository: line.startsWith('160000') }));
}
