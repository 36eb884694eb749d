import { join } from 'node:path';
import { findRepositoryRoot } from '../../host/files.ts';
import { hasHook } from '../../host/sandbox/repositories.ts';
import { allows, unsafeAssignments } from './allow.ts';
import { type Usage, usageOf } from './programs.ts';
import { type Part, readScript } from './script.ts';

const ON_BRANCH = ['reference-transaction'];
const ON_INDEX = ['post-index-change'];
const ON_CHECKOUT = [...ON_BRANCH, ...ON_INDEX, 'post-checkout'];
const ON_COMMIT = [
  ...ON_BRANCH,
  ...ON_INDEX,
  ...'pre-commit prepare-commit-msg commit-msg post-commit post-rewrite'.split(' '),
];
/** Each with the hooks that it would run. They write nothing to git's config but a branch's name and upstream. */
const COMMANDS = Object.entries({
  'cd *': [],
  'cat *': [],
  'echo *': [],
  'git log *': [],
  'git branch *': ON_BRANCH,
  'git status *': ON_INDEX,
  'git add *': ON_INDEX,
  'git commit *': ON_COMMIT,
  'git checkout *': ON_CHECKOUT,
  'git switch *': ON_CHECKOUT,
  'git worktree *': ON_CHECKOUT,
});

/** The hooks that a part would run. Undefined where it could write to git's config by itself. */
function hooksOf(part: Part): string[] | undefined {
  const [, hooks] = COMMANDS.find(([pattern]) => allows(pattern, part)) ?? [];
  if (hooks) return hooks;
  const [program, ...args] = part.words;
  const usage: Usage | undefined = program ? usageOf(program.text, args) : { known: true };
  const onlyReads = usage?.known && !usage.writes?.length && !usage.destination;
  // A word that is not known yet could be a flag.
  const isPlain = unsafeAssignments(part).length === 0 && !part.words.some(({ dynamic, glob }) => dynamic || glob);
  if (!onlyReads || !isPlain) return undefined;
  return usage.git ? ON_INDEX : [];
}

/** Whether git's config may be writable for a command, since no program but git could write to it. */
export async function mayOpenGitConfig(command: string, cwd: string, home: string): Promise<boolean> {
  if (!/\bgit (branch|checkout|switch|worktree)\b/.test(command)) return false;
  const { parts, doubt, hidden } = await readScript(command.trim(), [cwd], home);
  return (
    !(doubt ?? hidden) &&
    parts.every((part) => {
      const hooks = hooksOf(part);
      const runsHook = (folder: string): boolean =>
        hasHook(join(findRepositoryRoot(folder) ?? folder, '.git'), hooks ?? []);
      const writes = part.redirects.some(({ access, target }) => access === 'write' && target.raw !== '/dev/null');
      return hooks && !writes && !part.cwds.some(runsHook);
    })
  );
}
