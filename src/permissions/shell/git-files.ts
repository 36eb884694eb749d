import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { findRepositoryRoot, isInside } from '../../host/files.ts';
import { readGit } from '../../host/git.ts';
import type { GateConfig } from '../configured.ts';
import { followLinks } from '../paths.ts';
import { filesBelow, filesNamedBy } from './files.ts';
import { type GitCall, gitCallIn } from './git.ts';
import { filesSwept, gitSweepIn } from './git-changes.ts';
import { hasFlag } from './options.ts';
import { listFiles } from './repository.ts';
import { type Part, pathOf, textsOf, type Word } from './script.ts';

// Git prints files that its arguments do not name, and files that only its history still holds.

const NAMES_ONLY = '--name-only -z --no-renames --ignore-submodules=all --no-ext-diff --no-textconv'.split(' ');
const OF_COMMITS = ['--format=', '-m'];
/** Flags that only change how the same commits and files are printed. */
const STYLE =
  /^-([pubwU]|-(patch|unified|stat|oneline|format|pretty|(no-)?color|word-diff|color-words|no-ext-diff|no-textconv))$/;
const COUNT = /^(-n|-\d+|--max-count)$/;
const REVISION_AND_PATH = /^(?!:\/)[^:{]*:(?:\d:)?(.+)$/s;

/**
 * The files whose content a git command could print, or undefined when that cannot be told. What `git add` stages
 * counts too, if one of the command's `calls` shows files.
 */
export async function filesGitMayShow(config: GateConfig, part: Part, calls: GitCall[]): Promise<string[] | undefined> {
  const git = gitCallIn(part);
  if (!git) return [];
  const staging = git.subcommand === 'add' && calls.some(({ shows }) => shows) && gitSweepIn(part);
  if (staging) return filesSwept(config, part, staging);
  if (!git.shows) return [];
  // It reads another repository, or objects that no argument names.
  if (git.subcommand === '-' ? hasFlag(git.found, '-C --git-dir') : git.subcommand === 'cat-file' && !git.found.known)
    return undefined;
  // A commit or a checkout gives names such as HEAD another meaning than they have now.
  const mayMove = calls.some(({ onlyReads, shows, subcommand }) => !onlyReads && !shows && subcommand !== 'add');
  const inFolder = async (cwd: string): Promise<string[] | undefined> => {
    const folder = followLinks(pathOf(git.folder, cwd, config.home));
    const root = findRepositoryRoot(folder);
    if (!root) return [];
    const call = { config, root, folder, git, ...sortOperands(git, folder, root, config.home) };
    return namedObjects(call) ?? (mayMove ? undefined : await changedFiles(call)) ?? everyFile(call);
  };
  const lists = [...(await Promise.all(part.cwds.map(inFolder))), untrackedFiles(config, part, git)];
  return lists.every((list) => list !== undefined) ? [...new Set(lists.flat())] : undefined;
}

interface Call {
  config: GateConfig;
  root: string;
  folder: string;
  git: GitCall;
  revisions: Word[];
  /** It prints nothing outside these paths. Empty where it may. */
  limits: string[];
}

/** What stands before `--` is a revision, even where a folder has its name. */
function sortOperands(git: GitCall, folder: string, root: string, home: string): Pick<Call, 'revisions' | 'limits'> {
  const { operands, afterDashes, known } = git.found;
  const isPath = (word: Word): boolean =>
    afterDashes ? afterDashes.includes(word) : !word.dynamic && existsSync(pathOf(word, folder, home));
  const paths = operands.filter(isPath);
  const limits = paths.map((word) => resolve(pathOf(word, folder, home)));
  const isPlain = (word: Word): boolean => !word.dynamic && !/^:|[*?[]/.test(word.text);
  // The value of a flag that is not known would pass for a path.
  const areSure = (afterDashes ? paths : operands).every(isPlain) && (known || afterDashes);
  const holds = areSure && !hasFlag(git.found, '--follow --full-diff') && limits.every((path) => isInside(root, path));
  return { revisions: operands.filter((word) => !isPath(word)), limits: holds ? limits : [] };
}

/** `git show HEAD:file` prints that file alone. */
function namedObjects({ root, folder, git: { subcommand, found } }: Call): string[] | undefined {
  const names = found.operands.map(({ text, dynamic, glob }) => !dynamic && !glob && REVISION_AND_PATH.exec(text)?.[1]);
  if (!/^(show|cat-file)$/.test(subcommand) || !found.known || names.length === 0) return undefined;
  if (!names.every((name) => typeof name === 'string')) return undefined;
  return names.map((name) => join(/^\.\.?\//.test(name) ? folder : root, name));
}

/** Has git list the same changes by name. Undefined where the arguments do not allow that. */
async function changedFiles({ config, root, git, revisions, limits }: Call): Promise<string[] | undefined> {
  const { subcommand, found } = git;
  if (!/^(diff|show|log|stash show)$/.test(subcommand) || !found.known) return undefined;
  if (revisions.some(({ text, dynamic, glob }) => dynamic || glob || text.includes(':'))) return undefined;
  // A blob or a tree would be listed without its path, so git is made to refuse those.
  const commits = textsOf(revisions).map((range) => range.replace(/(?<=[^.])(?=\.\.|$)/g, '^{commit}'));
  const flags = [...found.flags.keys()];
  if (subcommand === 'stash show') return listFiles(config, root, ['stash', 'show', ...NAMES_ONLY, ...commits]);
  // A diff's other flags only leave files out.
  const compared = flags.filter((flag) => /^--(cached|staged|merge-base)$/.test(flag));
  if (subcommand === 'diff')
    return listFiles(config, root, ['diff', ...NAMES_ONLY, ...compared, ...commits, '--', ...limits]);
  if (!flags.every((flag) => STYLE.test(flag) || COUNT.test(flag))) return undefined;
  const counts = [...found.flags].flatMap(([flag, values]) =>
    COUNT.test(flag) ? values.map((value) => Number(value || flag.slice(1))) : [],
  );
  if (counts.length > 1) return undefined;
  const count = counts.map((number) => `--max-count=${number}`);
  return listFiles(config, root, [subcommand, ...NAMES_ONLY, ...OF_COMMITS, ...count, ...commits, '--', ...limits]);
}

/** The tracked files and, unless it reads only those, all that the history has ever held. */
async function everyFile({ config, root, git, revisions, limits }: Call): Promise<string[] | undefined> {
  const tracked = await listFiles(config, root, ['ls-files', '-z', '--', ...limits]);
  if (!tracked || (git.subcommand === 'grep' && revisions.length === 0)) return tracked;
  const given = textsOf(revisions.filter(({ text, dynamic }) => !dynamic && !text.startsWith('-')));
  const objects = new Set(given.flatMap((text) => text.replace(/:.*/s, '').split(/\.{2,3}/)).filter(Boolean));
  const commits: string[] = [];
  for (const object of objects) {
    const name = `${object}^{}`;
    const type = (await readGit({ root, env: config.childEnv }, ['cat-file', '-t', name]))?.trim();
    // Nothing says which file a blob was, or which folder a tree.
    if (type === 'blob' || type === 'tree') return undefined;
    if (type === 'commit') commits.push(name);
  }
  const history = ['log', ...NAMES_ONLY, ...OF_COMMITS, '--all', '--reflog', '--full-history', ...commits];
  const past = await listFiles(config, root, [...history, '--', ...limits]);
  return past && [...tracked, ...past];
}

/** With these flags git reads folders as they are on disk. */
function untrackedFiles(config: GateConfig, part: Part, git: GitCall): string[] | undefined {
  if (!hasFlag(git.found, '--no-index --untracked --recurse-submodules --submodule')) return [];
  const named = filesNamedBy(config, part);
  const here = named.length > 0 ? [] : part.cwds.map((cwd) => pathOf(git.folder, cwd, config.home));
  return filesBelow([...named, ...here], (name) => name !== '.git');
}
