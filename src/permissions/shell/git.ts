import { isHarmlessKey } from '../../host/git-config.ts';
import { type Arguments, hasFlag, operandsMatch, readArguments } from './options.ts';
import type { Usage } from './programs.ts';
import { literal, type Part, programOf, textsOf, type Word } from './script.ts';

export interface GitCall {
  folder: Word;
  /** `-` where it stands among the operands, behind an option that is not known. */
  subcommand: string;
  /** A search's pattern is not among its operands. */
  found: Arguments;
  onlyReads: boolean;
  /** It prints what files hold. */
  shows: boolean;
}

const SUMMARY_FLAGS = '--stat --numstat --shortstat --name-only --name-status --no-patch -s --quiet';
const PATCH_FLAGS = `-p -u -U -L -c -W --patch --unified --word-diff --color-words --check --cc --dd --binary --diff-merges
  --patch-with-stat --patch-with-raw --function-context --remerge-diff`;
const PRINTS_FILES = /^(diff(-tree|-index|-files)?|show|grep|cat-file|format-patch|range-diff|archive|fast-export)$/;
const PRINTS_PATCHES = /^(log|whatchanged|reflog|stash( .*)?)$/;
const HISTORY_SHORT = '#pusbwzRMCiEFn:S:G:L:U';
const HISTORY_LONG = `stat numstat shortstat name-only name-status summary patch no-patch quiet exit-code check cached staged
  unified color no-color word-diff color-words diff-filter= ignore-all-space ignore-space-change find-renames no-renames
  no-ext-diff no-textconv merge-base relative oneline graph decorate no-decorate all branches tags remotes format pretty
  abbrev abbrev-commit date= since= until= after= before= author= committer= grep= max-count= skip= reverse follow
  merges no-merges first-parent left-right cherry-pick count regexp-ignore-case`;

const HISTORY: Flags = [HISTORY_SHORT, HISTORY_LONG];
/** Other settings may hold a token. */
const PUBLIC_SETTING = /^(user|core|init|branch|remote)\.\S+$/;

/** How scripts keep git from waiting for a person. */
const UNATTENDED = /^core\.(pager=cat|editor=true)$/i;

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

function splitCall(words: Word[]): { folder: Word; subcommand: string; args: Word[] } {
  let args = words.slice(words[0]?.text === '--no-pager' ? 1 : 0);
  const folder = (args[0]?.text === '-C' && args[1]) || literal('.');
  if (args[0]?.text === '-C') args = args.slice(args[2]?.text === '--no-pager' ? 3 : 2);
  const [first = ''] = textsOf(args);
  const subcommand = first.startsWith('-') ? '-' : textsOf(args.splice(0, first === 'stash' ? 2 : 1)).join(' ');
  return { folder, subcommand, args };
}

function readCall(words: Word[]): GitCall {
  const { folder, subcommand, args } = splitCall(words);
  const [short, long, holds] = SUBCOMMANDS.get(subcommand) ?? ['', '', () => false];
  const found = readArguments(args, subcommand === 'grep' ? short : `${short}0123456789`, long);
  // %G and %(signature) start the program that checks signatures.
  const checksSignature = args.some(({ text }) => /%[-+ ]?G|%\(\*?signature/.test(text));
  const onlyReads = found.known && !folder.glob && !checksSignature && (holds?.(found) ?? true);
  if (subcommand === 'grep' && !hasFlag(found, '-e')) found.operands.shift();
  const shows = (subcommand === '-' ? textsOf(found.operands) : [subcommand]).some((name) => showsContent(name, found));
  return { folder, subcommand, found, onlyReads, shows };
}

export function gitCallIn({ words }: Part): GitCall | undefined {
  return programOf(words) === 'git' ? readCall(words.slice(1)) : undefined;
}

/** Its subcommand and the words after that, if it is one of `names`. It may stand behind options that are not known. */
export function subcommandIn(part: Part, names: { has(name: string): boolean }): [string, Word[]] | [] {
  const git = gitCallIn(part);
  if (!git || (git.subcommand !== '-' && !names.has(git.subcommand.split(' ')[0] ?? ''))) return [];
  const [first, ...args] = part.words.slice(
    part.words.findIndex((word) => word !== git.folder && names.has(word.text)),
  );
  return first && names.has(first.text) ? [first.text, args] : [];
}

/** The first setting that it makes, with `config` or `-c`, which could name a program for git to start. */
export function riskySettingIn(part: Part): string | undefined {
  const texts = gitCallIn(part)?.subcommand === '-' ? textsOf(part.words) : [];
  const passed = texts.filter((text, at) => /^(-c|--config-env)$/.test(texts[at - 1] ?? '') && text.includes('='));
  const [, args = []] = subcommandIn(part, new Set(['config']));
  const [key, value] = textsOf(args).filter((text) => !/^(-.*|set)$/.test(text));
  const writes = value !== undefined && !args.some(({ text }) => /^(--get.*|get|unset|--unset.*)$/.test(text));
  const keys = passed.flatMap((setting) => (UNATTENDED.test(setting) ? [] : setting.split('=', 1)));
  return [...keys, ...(writes && key ? [key] : [])].find((one) => !isHarmlessKey(one));
}

export function gitUsage(words: Word[]): Usage | undefined {
  const git = readCall(words);
  const { folder, subcommand, found, onlyReads } = git;
  if (!SUBCOMMANDS.has(subcommand)) return undefined;
  // `HEAD:file` names a file too. Two paths outside a repository make `git diff` compare them.
  const named = (subcommand === 'check-ignore' ? [] : found.operands).flatMap((word) => {
    const file = /^[^:]*:(?:\d:)?(.+)$/s.exec(word.text)?.[1];
    return file ? [word, literal(file)] : [word];
  });
  const inFolder = (word: Word): Word =>
    folder.text === '.' || /^[/~]/.test(word.text)
      ? word
      : { ...word, raw: folder.raw, text: `${folder.text}/${word.text}` };
  return { known: onlyReads, reads: [folder, ...named.map(inFolder)], git };
}

function showsContent(name: string, found: Arguments): boolean {
  if (name === 'status') return hasFlag(found, '-v --verbose');
  if (/^(add|checkout|restore|reset|commit)$/.test(name)) return hasFlag(found, '-p --patch');
  if (PRINTS_FILES.test(name)) return hasFlag(found, PATCH_FLAGS) || !hasFlag(found, SUMMARY_FLAGS);
  return name === 'stash -p' || (PRINTS_PATCHES.test(name) && hasFlag(found, PATCH_FLAGS));
}
