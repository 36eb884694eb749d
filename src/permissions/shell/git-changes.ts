import { isAbsolute, join, relative } from 'node:path';
import { findRepositoryRoot } from '../../host/files.ts';
import type { GateConfig } from '../configured.ts';
import { type Access, followLinks } from '../paths.ts';
import { expandGlob, filesBelow } from './files.ts';
import { gitCallIn } from './git.ts';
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
const MODIFIED = [...LIST, '--modified'];
const STAGED = 'diff --cached --name-only -z --no-renames --ignore-submodules=all'.split(' ');
const UNCOMMITTED = [MODIFIED, STAGED];
const SWEEPS = /^(add|stage|commit|clean|stash|reset|checkout|switch|restore|rm)$/;
const VALUE_FLAGS = new Map([
  ['commit', 'm:F:C:c:t:'],
  ['clean', 'e:'],
  ['stash', 'm:'],
  ['checkout', 'b:B:'],
  ['restore', 's:'],
]);
const LONG_VALUE_FLAGS = 'message= file= author= date= fixup= squash= trailer= exclude= source= pathspec-from-file=';

const untracked = (withIgnored: boolean): string[] => [
  ...LIST,
  '--others',
  ...(withIgnored ? [] : ['--exclude-standard']),
];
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

function sweepOf(subcommand: string, found: Arguments): Sweep | undefined {
  const { operands } = found;
  const isForced = hasFlag(found, '-f --force --discard-changes');
  const hasPaths = operands.length > 0 || hasFlag(found, '--pathspec-from-file');
  const named = (access: Access, listings: string[][]): Sweep => ({
    access,
    listings,
    pathspecs: operands,
    wayRound: byPathspec,
  });
  const everything: Sweep = { access: 'write', listings: UNCOMMITTED, pathspecs: [] };
  if (hasFlag(found, subcommand === 'commit' ? '--dry-run' : '-n --dry-run')) return undefined;
  switch (subcommand) {
    case 'clean':
      return clean(found);
    case 'stash':
      return stash(found);
    case 'commit':
      if (hasFlag(found, '-a --all')) return { ...everything, access: 'read', listings: [MODIFIED] };
      return hasPaths ? named('read', [MODIFIED]) : undefined;
    case 'reset':
      return hasFlag(found, '--hard') ? everything : undefined;
    case 'switch':
      return isForced ? everything : undefined;
    case 'checkout':
      if (isForced && !found.afterDashes?.length) return everything;
      // A branch's name, taken for a path, matches nothing.
      return hasPaths ? named('write', UNCOMMITTED) : undefined;
    case 'restore':
      return hasFlag(found, '-S --staged') && !hasFlag(found, '-W --worktree')
        ? undefined
        : named('write', UNCOMMITTED);
    case 'rm':
      return hasFlag(found, '--cached') ? undefined : named('write', [LIST]);
    default:
      return named('read', hasFlag(found, '-u --update') ? [MODIFIED] : [MODIFIED, untracked(isForced)]);
  }
}

export function gitSweepIn(part: Part): Sweep | undefined {
  const git = gitCallIn(part);
  if (!git || (git.subcommand !== '-' && !SWEEPS.test(git.subcommand.split(' ')[0] ?? ''))) return undefined;
  const at = part.words.findIndex((word) => word !== git.folder && SWEEPS.test(word.text));
  const subcommand = part.words[at]?.text;
  if (!subcommand) return undefined;
  return sweepOf(
    subcommand,
    readArguments(part.words.slice(at + 1), VALUE_FLAGS.get(subcommand) ?? '', LONG_VALUE_FLAGS),
  );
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
