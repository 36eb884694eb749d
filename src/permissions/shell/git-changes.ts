import { isAbsolute, join, relative } from 'node:path';
import { findRepositoryRoot } from '../../host/files.ts';
import type { GateConfig } from '../configured.ts';
import { type Access, followLinks } from '../paths.ts';
import { expandGlob, filesBelow } from './files.ts';
import { gitCallIn, subcommandIn } from './git.ts';
import { type Arguments, hasFlag, readArguments, valuesOf } from './options.ts';
import { listFiles } from './repository.ts';
import { literal, type Part, pathOf, type Word } from './script.ts';

// Git stages, removes and overwrites files that its arguments do not name. It is asked to list them first.

/** What a git command does to files in the working tree. */
export interface Sweep {
  /** Staging is reading. */
  access: Access;
  /** Git commands that list the files, given the pathspecs. */
  listings: string[][];
  /** None stands for the whole repository. */
  pathspecs: Word[];
  /** It removes the repositories among them too. */
  entersRepositories?: boolean;
  wayRound?: (name: string) => string;
}

const LIST = ['ls-files', '-z'];
const IGNORES = '--exclude-standard';
const MODIFIED = [...LIST, '--modified'];
const STAGED = 'diff --cached --name-only -z --no-renames --ignore-submodules=all'.split(' ');
const UNCOMMITTED = [MODIFIED, STAGED];
const EVERY_CHANGE: Sweep = { access: 'write', listings: UNCOMMITTED, pathspecs: [] };
const LONG_VALUE_FLAGS = 'message= file= author= date= fixup= squash= trailer= exclude= source= pathspec-from-file=';

const untracked = (withIgnored: boolean): string[] => [...LIST, '--others', ...(withIgnored ? [] : [IGNORES])];
const byPathspec = (name: string): string => `the pathspec ':!*${name}'`;

function clean(found: Arguments): Sweep {
  const { operands } = found;
  const entersFolders = hasFlag(found, '-d -X') || operands.length > 0;
  const listing = [
    ...untracked(hasFlag(found, '-x')),
    ...(hasFlag(found, '-X') ? ['--ignored'] : []),
    ...(entersFolders ? [] : ['--directory']),
    ...valuesOf(found, '-e --exclude').map((pattern) => `--exclude=${pattern}`),
  ];
  return {
    access: 'write',
    listings: [listing],
    pathspecs: operands.length > 0 ? operands : [literal('.')],
    entersRepositories: entersFolders && valuesOf(found, '-f --force').length > 1,
    wayRound: (name) => (hasFlag(found, '-X') ? `-e '!${name}'` : `-e ${name}`),
  };
}

function stash(found: Arguments): Sweep | undefined {
  const [first, ...rest] = found.operands;
  const action = first && !found.afterDashes?.includes(first) ? first.text : undefined;
  if (action && action !== 'push' && action !== 'save') return undefined;
  const withIgnored = hasFlag(found, '-a --all');
  const others = withIgnored || hasFlag(found, '-u --include-untracked') ? [untracked(withIgnored)] : [];
  const pathspecs = action === 'save' ? [] : action ? rest : found.operands;
  return { access: 'write', listings: [...UNCOMMITTED, ...others], pathspecs, wayRound: byPathspec };
}

function named(access: Access, listings: string[][], { operands }: Arguments): Sweep {
  return { access, listings, pathspecs: operands, wayRound: byPathspec };
}

const hasPaths = (found: Arguments): boolean => found.operands.length > 0 || hasFlag(found, '--pathspec-from-file');
const isForced = (found: Arguments): boolean => hasFlag(found, '-f --force --discard-changes');
const add = (found: Arguments): Sweep =>
  named('read', hasFlag(found, '-u --update') ? [MODIFIED] : [MODIFIED, untracked(isForced(found))], found);

/** Each subcommand's short flags that take a value, and what it does, if anything. */
const SUBCOMMANDS = new Map(
  Object.entries<[short: string, read: (found: Arguments) => Sweep | false | undefined]>({
    add: ['', add],
    stage: ['', add],
    commit: [
      'm:F:C:c:t:',
      (found) => (hasFlag(found, '-a --all') || hasPaths(found)) && named('read', [MODIFIED], found),
    ],
    clean: ['e:', clean],
    stash: ['m:', stash],
    reset: ['', (found) => hasFlag(found, '--hard') && EVERY_CHANGE],
    switch: ['', (found) => isForced(found) && EVERY_CHANGE],
    // A branch's name, taken for a path, matches nothing.
    checkout: [
      'b:B:',
      (found) =>
        isForced(found) && !found.afterDashes?.length
          ? EVERY_CHANGE
          : hasPaths(found) && named('write', UNCOMMITTED, found),
    ],
    restore: [
      's:',
      (found) =>
        (!hasFlag(found, '-S --staged') || hasFlag(found, '-W --worktree')) && named('write', UNCOMMITTED, found),
    ],
    rm: ['', (found) => !hasFlag(found, '--cached') && named('write', [LIST], found)],
  }),
);

export function gitSweepIn(part: Part): Sweep | undefined {
  const [subcommand = '', args = []] = subcommandIn(part, SUBCOMMANDS);
  const [short = '', read] = SUBCOMMANDS.get(subcommand) ?? [];
  const found = readArguments(args, short, LONG_VALUE_FLAGS);
  const isDryRun = hasFlag(found, subcommand === 'commit' ? '--dry-run' : '-n --dry-run');
  return (!isDryRun && read?.(found)) || undefined;
}

/** After `git reset --hard` has taken back a change to .gitignore, `git clean` removes what was ignored. */
export async function sweepAfter(config: GateConfig, earlier: Part[], sweep: Sweep): Promise<Sweep> {
  const heedsIgnores = (listing: string[]): boolean => listing.includes(IGNORES) && !listing.includes('--ignored');
  for (const part of sweep.listings.some(heedsIgnores) ? earlier : []) {
    const other = gitSweepIn(part);
    const files = other?.access === 'write' ? await filesSwept(config, part, other) : [];
    if (files?.some((path) => path.endsWith('/.gitignore')))
      return { ...sweep, listings: sweep.listings.map((listing) => listing.filter((flag) => flag !== IGNORES)) };
  }
  return sweep;
}

/** The same pathspec for a git that runs in the root, and not in `folder`. */
function fromRoot(folder: string, pathspec: string): string {
  const [, magic = '', path = ''] = /^(:\([^)]*\)|:[!^/]*)?(.*)$/s.exec(pathspec) ?? [];
  return /\/|top/.test(magic) || isAbsolute(path) ? pathspec : magic + join(folder, path);
}

/** Undefined when they cannot be listed. */
export async function filesSwept(config: GateConfig, part: Part, sweep: Sweep): Promise<string[] | undefined> {
  const git = gitCallIn(part);
  if (!git || (git.subcommand === '-' && hasFlag(git.found, '-C --git-dir --work-tree'))) return undefined;
  const areKnown = !part.getsArguments && !sweep.pathspecs.some(({ dynamic }) => dynamic);
  const lists = await Promise.all(
    part.cwds.flatMap((cwd) => {
      const folder = followLinks(pathOf(git.folder, cwd, config.home));
      const root = findRepositoryRoot(folder);
      if (!root) return [];
      const pathspecs = (areKnown ? sweep.pathspecs : []).flatMap((word) => {
        const matches = word.glob ? expandGlob(word, cwd, config.home) : undefined;
        if (matches?.length) return matches;
        return word.raw.startsWith('~/') ? pathOf(word, cwd, config.home) : fromRoot(relative(root, folder), word.text);
      });
      return sweep.listings.map((listing) => listFiles(config, root, [...listing, '--', ...pathspecs]));
    }),
  );
  if (!lists.every((list) => list !== undefined)) return undefined;
  // Git lists a folder that it does not enter with a slash.
  const files = lists.flat().filter((path) => !path.endsWith('/'));
  const inner = filesBelow(sweep.entersRepositories ? lists.flat() : [], () => true);
  return inner && [...files, ...inner];
}
