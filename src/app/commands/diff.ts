import { join, relative } from 'node:path';
import { UsageError } from '../../core/errors.ts';
import { clip, counted } from '../../core/text.ts';
import { displayPath, findRepositoryRoot, isInside } from '../../host/files.ts';
import { readGit } from '../../host/git.ts';
import { describeGaps } from '../../rewind/describe.ts';
import { patchFor } from '../../rewind/patch.ts';
import { hasContent } from '../../rewind/version.ts';
import { asConversation, isPrompt } from '../../session/log.ts';
import { type Invocation, pathNamed } from '../command.ts';
import { journalOf, planRewind } from '../rewind.ts';
import { closeCheckpoints } from './rewind.ts';

const MAX_SHOWN_LENGTH = 200_000;
const MAX_READ_BYTES = 50_000_000;
/** With less room left, no more files are read. */
const MIN_ROOM = 2000;
const MAX_NAMED = 20;

/** Git's patch, and the files that still need one, each with its earlier content. */
interface Changes {
  patch: string;
  files: { path: string; before?: () => Buffer }[];
  notes: string[];
  /** What to say when there are none. */
  none: string;
}

export async function showDiff(invocation: Invocation): Promise<void> {
  const { runtime, args, print } = invocation;
  const { config } = runtime;
  const only = args && pathNamed(invocation);
  const { patch, files, notes, none } =
    (await committedTurn(invocation)) ??
    (await uncommitted(config.cwd, config.childEnv, only)) ??
    (await changesSince(invocation, 0));
  const all = [
    ...patch
      .split(/^(?=diff --git )/m)
      .flatMap((text) => (text ? { name: / "?b\/(.*?)"?\n/.exec(text)?.[1], read: () => text } : [])),
    ...files
      .filter(({ path }) => !only || isInside(only, path))
      .map(({ path, before }) => {
        const name = displayPath(config.projectRoot, path);
        return { name, read: () => patchFor(name, path, before?.()) };
      }),
  ];
  // One huge file, such as a lock file, must not crowd out the others.
  let shown = '';
  const left = all.filter(({ read }) => {
    const room = MAX_SHOWN_LENGTH - shown.length;
    const text = room > MIN_ROOM && read();
    const fits = text !== false && (text.length <= room || all.length === 1);
    if (fits) shown += text;
    return !fits;
  });
  if (shown.length > MAX_SHOWN_LENGTH || patch.length >= MAX_READ_BYTES)
    notes.unshift(`The diff is cut at ${MAX_SHOWN_LENGTH} characters.`);
  if (left.length > 0) {
    const names = left
      .slice(0, MAX_NAMED)
      .map(({ name }) => name)
      .join(', ');
    notes.unshift(
      `Left out for size, and not in the totals: ${counted(left.length, 'file')} (${names}${left.length > MAX_NAMED ? ', …' : ''}). /diff <path> shows one.`,
    );
  }
  if (shown) print(clip(shown, MAX_SHOWN_LENGTH).trimEnd(), 'diff');
  if (all.length === 0) notes.unshift(only ? `No change is at ${args}.` : none);
  if (notes.length > 0) print(notes.join('\n'));
}

/** Undefined without git. */
async function uncommitted(cwd: string, env: Record<string, string>, only: string): Promise<Changes | undefined> {
  const root = findRepositoryRoot(cwd);
  if (!root) return undefined;
  const git = (...args: string[]): Promise<string | undefined> =>
    readGit({ root, env, maxOutput: MAX_READ_BYTES }, args);
  if (only && !isInside(root, only)) throw new UsageError(`${only} is outside this repository.`);
  const paths = only ? [`:(literal)${relative(root, only) || '.'}`] : [];
  const hasCommit = await git('rev-parse', '--verify', 'HEAD');
  const [patch, newFiles] = await Promise.all([
    // Unlike `git diff`, this never refreshes the user's index.
    hasCommit
      ? git(
          'diff-index',
          '-p',
          '-M',
          '--no-ext-diff',
          '--no-textconv',
          '--ignore-submodules=all',
          'HEAD',
          '--',
          ...paths,
        )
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

/** A commit must not hide the latest turn's work. Undefined if that made none. */
async function committedTurn(invocation: Invocation): Promise<Changes | undefined> {
  const { log, checkpoints } = invocation.runtime.agent;
  const since = Date.parse(log.chain.findLast(isPrompt)?.time ?? '');
  if (!since || (await checkpoints.summarize(since)).commits === 0) return undefined;
  const changes = await changesSince(invocation, since);
  if (changes.files.length === 0) return undefined;
  return { ...changes, notes: ["These are the latest turn's changes, committed or not.", ...changes.notes] };
}

async function changesSince({ runtime: { config, agent } }: Invocation, time: number): Promise<Changes> {
  if (!agent.log.path) throw new Error('Outside git, /diff needs checkpoints, and this conversation is not stored.');
  await closeCheckpoints(agent);
  const plan = await planRewind(config, asConversation(agent.log), { time });
  if (plan.checkpoints.length > 0) await agent.checkpoints.endTurn(true);
  const journal = journalOf(agent.log.path);
  const files = plan.steps.flatMap(({ path, now, to }) => {
    if (hasContent(to)) return { path, before: () => journal.contents.read(to.hash) };
    return hasContent(now) ? { path } : [];
  });
  return { patch: '', files, notes: describeGaps(config.cwd, plan), none: 'This conversation has changed no file.' };
}
