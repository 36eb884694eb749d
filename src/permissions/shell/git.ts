import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Arguments, hasFlag, operandsMatch, readArguments } from './options.ts';
import type { Usage } from './programs.ts';
import { literal, textsOf, type Word } from './script.ts';

export interface GitCall {
  folder: Word;
  subcommand: string;
  args: Word[];
  /** It prints what tracked files hold. */
  shows: boolean;
}

const SUMMARY_FLAGS = '--stat --numstat --shortstat --name-only --name-status --no-patch -s --quiet';
const HISTORY_SHORT = '#pusbwzRMCiEFn:S:G:L:U';
const HISTORY_LONG = `stat numstat shortstat name-only name-status summary patch no-patch quiet exit-code check cached staged
  unified color no-color word-diff color-words diff-filter= ignore-all-space ignore-space-change find-renames no-renames
  no-ext-diff no-textconv merge-base relative oneline graph decorate no-decorate all branches tags remotes format pretty
  abbrev abbrev-commit date= since= until= after= before= author= committer= grep= max-count= skip= reverse follow
  merges no-merges first-parent left-right cherry-pick count regexp-ignore-case`;

const HISTORY: Flags = [HISTORY_SHORT, HISTORY_LONG];
/** Other settings may hold a token. */
const PUBLIC_SETTING = /^(user|core|init|branch|remote)\.\S+$/;

/** A subcommand's short flags, its long ones, and what else must hold for it to only read. */
type Flags = [short: string, long: string, holds?: (found: Arguments) => boolean];

const SUBCOMMANDS = new Map(
  Object.entries<Flags>({
    status: ['sbzunoal', 'short branch porcelain long untracked-files ignored'],
    diff: HISTORY,
    log: HISTORY,
    show: HISTORY,
    'rev-list': ['#n:', HISTORY_LONG],
    shortlog: ['#sne', 'summary numbered email all no-merges since='],
    blame: ['wselL:', 'porcelain line-porcelain date='],
    grep: ['#niIlLcwvEFPhe:A:B:C:', 'line-number ignore-case count name-only cached'],
    'ls-files': ['cdmosz', 'cached deleted modified others stage ignored exclude-standard full-name error-unmatch'],
    'ls-tree': ['rdtlz', 'name-only full-tree long'],
    'rev-parse': [
      'q',
      'abbrev-ref symbolic-full-name short verify quiet show-toplevel show-prefix git-dir is-inside-work-tree',
    ],
    'symbolic-ref': ['q', 'short quiet', (found) => operandsMatch(found, /^\S+$/)],
    'for-each-ref': ['', 'format= sort= count= merged no-merged contains'],
    'cat-file': ['ptse', ''],
    config: ['', 'get local global', (found) => operandsMatch(found, PUBLIC_SETTING)],
    reflog: ['#n:', 'oneline date= all', (found) => operandsMatch(found, /^(show( \S+)?)?$/)],
    'merge-base': ['a', 'all is-ancestor fork-point'],
    'check-ignore': ['vq', 'verbose'],
    describe: ['', 'tags always long all abbrev'],
    branch: ['arvl', 'all remotes verbose list show-current merged no-merged contains sort= format=', onlyLists],
    tag: ['ln', 'list merged contains points-at sort=', (found) => onlyLists(found) || hasFlag(found, '-l')],
    remote: ['v', 'verbose', (found) => operandsMatch(found, /^(get-url \S+)?$/)],
    worktree: ['', 'porcelain', (found) => operandsMatch(found, /^list$/)],
    // With a flag first, it is `stash push`.
    'stash list': ['#', 'oneline stat'],
    'stash show': ['p', 'patch stat name-only name-status'],
  }),
);

function onlyLists(found: Arguments): boolean {
  return found.operands.length === 0 || hasFlag(found, '--list --contains --merged --no-merged --points-at');
}

function splitCall(words: Word[]): Omit<GitCall, 'shows'> {
  let args = words.slice(words[0]?.text === '--no-pager' ? 1 : 0);
  const folder = (args[0]?.text === '-C' && args[1]) || literal('.');
  if (args[0]?.text === '-C') args = args.slice(args[2]?.text === '--no-pager' ? 3 : 2);
  return { folder, subcommand: textsOf(args.splice(0, args[0]?.text === 'stash' ? 2 : 1)).join(' '), args };
}

export function gitUsage(words: Word[]): Usage | undefined {
  const { folder, subcommand: name, args } = splitCall(words);
  const [short, long, holds] = SUBCOMMANDS.get(name) ?? [];
  if (short === undefined) return undefined;
  const found = readArguments(args, name === 'grep' ? short : `${short}0123456789`, long);
  // `HEAD:file` names a file too. Two paths outside a repository make `git diff` compare them.
  const named = found.operands.flatMap((word) => {
    const file = /^[^:]*:(?:\d:)?(.+)$/s.exec(word.text)?.[1];
    return file ? [word, literal(file)] : [word];
  });
  const inFolder = (word: Word): Word =>
    folder.text === '.' || /^[/~]/.test(word.text)
      ? word
      : { ...word, raw: folder.raw, text: `${folder.text}/${word.text}` };

  // %G and %(signature) start the program that checks signatures.
  const checksSignature = args.some(({ text }) => /%[-+ ]?G|%\(\*?signature/.test(text));
  const startsWithPattern = name === 'grep' && !hasFlag(found, '-e');
  const paths = name === 'check-ignore' ? [] : named.slice(startsWithPattern ? 1 : 0);
  return {
    known: found.known && !folder.glob && !checksSignature && (holds?.(found) ?? true),
    reads: [folder, ...paths.map(inFolder)],
    git: { folder, subcommand: name, args, shows: showsContent(name, found) },
  };
}

function showsContent(name: string, found: Arguments): boolean {
  if (name !== 'blame' && hasFlag(found, '-p -u -U -L --patch --unified --word-diff --color-words --check'))
    return true;
  return /^(diff|show|grep|cat-file)$/.test(name) && !hasFlag(found, SUMMARY_FLAGS);
}

/** A revision, a path, or a flag that brings in no other commit or file. */
const PLAIN_ARGUMENT = /^([\w.][\w./~^-]*|--|-[pw]|-U\d+|--(cached|staged|stat|no-color|no-ext-diff))$/;
const NAMES_ONLY = '--name-only -z --no-renames --ignore-submodules=all --no-ext-diff --no-textconv';

const PLAIN_IN_LOG = /^(-n?\d+|--(patch|oneline))$/;

/** `-n 3` becomes `-n3`. */
function withJoinedCount(texts: string[]): string[] {
  const at = texts.indexOf('-n');
  return at < 0 ? texts : texts.toSpliced(at, 2, `-n${texts[at + 1]}`);
}

/** The git command that lists the files in a `git log`, or in a plain `git diff` or `git show`. */
export function changesListing({ subcommand, args }: GitCall, folder: string): string[] | undefined {
  const isLog = subcommand === 'log';
  const texts = isLog ? withJoinedCount(textsOf(args)) : textsOf(args);
  const isPlain = texts.every((text) => PLAIN_ARGUMENT.test(text) || (isLog && PLAIN_IN_LOG.test(text)));
  // A log also shows files that were deleted long ago.
  if (isLog && !isPlain) return ['log', ...NAMES_ONLY.split(' '), '--format=', '-m', '--all'];
  if (!/^(diff|show|log)$/.test(subcommand) || !isPlain) return undefined;
  const end = texts.indexOf('--');
  const given = end < 0 ? texts.filter((text) => !existsSync(resolve(folder, text))) : texts.slice(0, end);
  // A blob or a tree would be listed without its path, so git is made to refuse those.
  const commits = given
    .filter((text) => !text.startsWith('-'))
    .map((range) => range.replace(/(?<=[^.])(?=\.\.|$)/g, '^{commit}'));
  const flags = texts.filter((text) => /^(--cached|--staged|-n?\d+)$/.test(text));
  const ofCommits = subcommand === 'diff' ? [] : ['--format=', '-m'];
  return [subcommand, ...NAMES_ONLY.split(' '), ...flags, ...ofCommits, ...commits];
}
