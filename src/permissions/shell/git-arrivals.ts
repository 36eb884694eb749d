import { findRepositoryRoot } from '../../host/files.ts';
import { readGit } from '../../host/git.ts';
import type { GateConfig } from '../configured.ts';
import { followLinks } from '../paths.ts';
import { gitCallIn, subcommandIn } from './git.ts';
import { filesSwept } from './git-changes.ts';
import { type Arguments, hasFlag, readArguments, valuesOf } from './options.ts';
import { listFiles } from './repository.ts';
import { type Part, pathOf, textsOf, type Word } from './script.ts';

// A merge or a checkout writes the files that other commits hold, over ignored ones too.

/** Commits that are not here yet could hold any of the repository's files. */
export type Replaceable = Record<'tracked' | 'untracked', string[] | undefined>;

interface Source {
  /** Absent when they cannot be named. */
  revisions?: string[];
  /** The git command that lists what a commit brings. */
  listing?(commit: string): string[];
  pathspecs?: Word[];
}

const NAMES = '--name-only -z --no-renames --ignore-submodules=all'.split(' ');
const VALUE_FLAGS = 'message= file= source= onto= strategy= strategy-option= exec= mainline= create= orphan=';
const RESUMES = '--continue --abort --skip --quit --edit-todo';
/** After these, a name may stand for other commits than it does now. */
const MAKES_NAMES = /^(fetch|pull|remote|branch|tag|-)$/;
const UNKNOWN = (): Source => ({});

const difference = (commit: string): string[] => ['diff', ...NAMES, 'HEAD', commit];
const theirSide = (commit: string): string[] => ['diff', ...NAMES, `HEAD...${commit}`];
const ownChanges = (commit: string): string[] => ['show', ...NAMES, '--format=', '-m', commit];
const stashed = (commit: string): string[] => ['stash', 'show', '--include-untracked', ...NAMES, commit];

function merge(found: Arguments, hasMoved: boolean): Source {
  const revisions = [...textsOf(found.operands), ...valuesOf(found, '--onto')];
  const listing = hasMoved || revisions.length > 1 ? difference : theirSide;
  return { revisions: revisions.length > 0 ? revisions : ['@{upstream}'], listing };
}

function checkout({ operands: [first, ...pathspecs], afterDashes }: Arguments): Source {
  return { revisions: first && !afterDashes?.includes(first) ? [first.text] : [], listing: difference, pathspecs };
}

const pick = ({ operands }: Arguments): Source => ({ revisions: textsOf(operands), listing: ownChanges });

function stash({ operands }: Arguments): Source | false {
  const [action = '', ...rest] = textsOf(operands);
  const name = rest[action === 'branch' ? 1 : 0] ?? '0';
  return /^(pop|apply|branch)$/.test(action) && { revisions: [name.replace(/^\d+$/, 'stash@{$&}')], listing: stashed };
}

/** Each subcommand's short flags that take a value, and where its files come from. */
const SUBCOMMANDS = new Map(
  Object.entries<[short: string, read: (found: Arguments, hasMoved: boolean) => Source | false]>({
    merge: ['m:F:s:X:', merge],
    rebase: ['s:X:x:', merge],
    checkout: ['b:B:', checkout],
    switch: ['c:C:', checkout],
    reset: ['', (found) => hasFlag(found, '--hard --merge --keep') && checkout(found)],
    restore: [
      's:',
      (found) => ({ revisions: valuesOf(found, '-s --source'), listing: difference, pathspecs: found.operands }),
    ],
    'cherry-pick': ['m:X:', pick],
    revert: ['m:X:', pick],
    stash: ['m:', stash],
    pull: ['', UNKNOWN],
    bisect: ['', UNKNOWN],
    'read-tree': ['', (found) => hasFlag(found, '-u') && {}],
  }),
);

function sourceOf(part: Part, earlier: Part[]): Source | false {
  if (/^gh (pr checkout|co)\b/.test(textsOf(part.words).join(' '))) return {};
  const [subcommand = '', args = []] = subcommandIn(part, SUBCOMMANDS);
  const [short, read] = SUBCOMMANDS.get(subcommand) ?? ['', () => false as const];
  const found = readArguments(args, short, VALUE_FLAGS);
  const before = earlier.flatMap((one) => gitCallIn(one) ?? []).filter(({ onlyReads }) => !onlyReads);
  const source = !hasFlag(found, RESUMES) && read(found, before.length > 0);
  if (!source || source.revisions?.length === 0) return false;
  const isNamedLater = part.getsArguments || source.revisions?.some((name) => /[$`]/.test(name));
  return isNamedLater || before.some((git) => MAKES_NAMES.test(git.subcommand)) ? {} : source;
}

/** Undefined for a command that brings none. `earlier` are the parts before it. */
export async function gitArrivals(
  config: GateConfig,
  part: Part,
  cwd: string,
  earlier: Part[],
): Promise<{ files: string[] } | Replaceable | undefined> {
  const source = sourceOf(part, earlier);
  const folder = gitCallIn(part)?.folder;
  const root = source && findRepositoryRoot(followLinks(folder ? pathOf(folder, cwd, config.home) : cwd));
  if (!source || !root) return undefined;
  const { revisions = [], listing, pathspecs = [] } = source;
  if (listing) {
    const commits = (await Promise.all(revisions.map((name) => commitsNamed(config, root, name)))).flat();
    const sweep = { access: 'write' as const, listings: commits.map(listing), pathspecs };
    const files = await filesSwept(config, { ...part, cwds: [cwd] }, sweep);
    if (files) return { files };
  }
  const [tracked, untracked] = await Promise.all([
    listFiles(config, root, ['ls-files', '-z']),
    listFiles(config, root, ['ls-files', '-z', '--others', '--exclude=node_modules/']),
  ]);
  return { tracked, untracked };
}

/** None for a path or a slip. A checkout also takes a remote's branch by its short name. */
async function commitsNamed({ childEnv: env }: GateConfig, root: string, given: string): Promise<string[]> {
  const name = given === '-' ? '@{-1}' : given;
  if (/[^./]\.\.|\.\.[^./]/.test(name)) return [name];
  const ids =
    (await readGit({ root, env }, ['rev-parse', '--verify', '--quiet', name])) ??
    (await readGit({ root, env }, ['rev-parse', `--remotes=*/${name}`]));
  return ids?.match(/\w+/g) ?? [];
}
