import { join } from 'node:path';
import { clip, counted } from '../../core/text.ts';
import { displayPath, findRepositoryRoot } from '../../host/files.ts';
import { readGit } from '../../host/git.ts';
import { describeGaps } from '../../rewind/describe.ts';
import { patchFor } from '../../rewind/patch.ts';
import { hasContent } from '../../rewind/version.ts';
import { asConversation } from '../../session/log.ts';
import type { Invocation } from '../command.ts';
import { journalOf, planRewind } from '../rewind.ts';
import { settleCheckpoints } from './rewind.ts';

const MAX_SHOWN_LENGTH = 200_000;

/** A patch, and the files that still need one, each with its earlier content. */
interface Changes {
  patch: string;
  files: { path: string; before?: () => Buffer }[];
  notes: string[];
  /** What to say when there are none. */
  none: string;
}

export async function showDiff(invocation: Invocation): Promise<void> {
  const { runtime, print } = invocation;
  const { config } = runtime;
  const { patch, files, notes, none } =
    (await uncommitted(config.cwd, config.childEnv)) ?? (await sinceFirstPrompt(invocation));
  let shown = patch;
  for (const [index, { path, before }] of files.entries()) {
    if (shown.length > MAX_SHOWN_LENGTH) {
      notes.push(`Not shown: ${counted(files.length - index, 'more file')}.`);
      break;
    }
    shown += patchFor(displayPath(config.projectRoot, path), path, before?.());
  }
  if (shown.length > MAX_SHOWN_LENGTH) notes.unshift(`The diff is cut at ${MAX_SHOWN_LENGTH} characters.`);
  if (shown) print(clip(shown, MAX_SHOWN_LENGTH).trimEnd(), 'diff');
  else notes.unshift(none);
  if (notes.length > 0) print(notes.join('\n'));
}

/** Undefined without git. */
async function uncommitted(cwd: string, env: Record<string, string>): Promise<Changes | undefined> {
  const root = findRepositoryRoot(cwd);
  if (!root) return undefined;
  const git = (...args: string[]): Promise<string | undefined> =>
    readGit({ root, env, maxOutput: MAX_SHOWN_LENGTH + 1 }, args);
  const hasCommit = await git('rev-parse', '--verify', 'HEAD');
  const [patch, newFiles] = await Promise.all([
    // Unlike `git diff`, this never refreshes the user's index.
    hasCommit
      ? git('diff-index', '-p', '-M', '--no-ext-diff', '--no-textconv', '--ignore-submodules=all', 'HEAD', '--')
      : '',
    git('ls-files', '-z', '--others', '--exclude-standard', ...(hasCommit ? [] : ['--cached'])),
  ]);
  if (patch === undefined || newFiles === undefined) return undefined;
  const names = newFiles.split('\0').slice(0, -1);
  return {
    patch,
    files: names.map((name) => ({ path: join(root, name) })),
    notes: [],
    none: 'Nothing has changed since the last commit.',
  };
}

async function sinceFirstPrompt({ runtime: { config, agent } }: Invocation): Promise<Changes> {
  if (!agent.log.path) throw new Error('Outside git, /diff needs checkpoints, and this conversation is not stored.');
  await settleCheckpoints(agent);
  const plan = await planRewind(config, asConversation(agent.log), 0);
  const journal = journalOf(agent.log.path);
  const files = plan.steps.flatMap(({ path, now, to }) => {
    if (hasContent(to)) return { path, before: () => journal.content(to.hash) };
    return hasContent(now) ? { path } : [];
  });
  return { patch: '', files, notes: describeGaps(config.cwd, plan), none: 'This conversation has changed no file.' };
}
