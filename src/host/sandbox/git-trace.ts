import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { attempt, readText, statOf } from '../files.ts';
import { CLOCK_SLACK_MS } from './activity.ts';

/** One git process that may have changed a working tree. */
export interface GitRun {
  root: string;
  /** Such as `merge`. */
  name: string;
  from: number;
  to: number;
  /** The files that it could not write or remove. */
  blocked: string[];
  /** It gave up with other files changed, and the index as it was. */
  hasStopped: boolean;
}

/** Runs git in the sandbox, and resolves to its output. */
type ConfinedGit = (args: string[], input?: string) => Promise<string>;

type TraceEvent = Partial<Record<'event' | 'sid' | 'time' | 'name' | 'worktree' | 'msg', string>> & { code?: number };

const CHECKS_OUT = /^(checkout(-index)?|switch|restore|merge|rebase|reset|stash|cherry-pick|revert|am|read-tree)$/;
/** These write the index although a file has failed. */
const GOES_ON = /^(checkout(-index)?|switch|restore)$/;
const DIED = 128;
const NAMES_AT_ONCE = 500;
/** Git translates none of these. The last is only a warning. */
const BLOCKED =
  /^(unable to (?:unlink old|create file|create symlink)|cannot create directory at|unable to unlink) '?(.+?)'?: [^:]+$/s;
const WANTED_EVENT = /^\{"event":"(def_repo|cmd_name|error|exit)".*/gm;

/** Git's own lines about those files get a note of their own. */
export function withoutBlocked(output: string): string {
  return output.replace(/^(?:error|warning|fatal): (.*)/gm, (line, message: string) =>
    BLOCKED.test(message) ? '' : line,
  );
}

/** Reads and removes the file that `GIT_TRACE2_EVENT` named. Unlike the output, a script does not silence it. */
export function takeTrace(file: string): GitRun[] {
  if (!statOf(file)?.isFile()) return [];
  const processes = new Map<string | undefined, TraceEvent[]>();
  for (const line of attempt(() => readText(file).match(WANTED_EVENT)) ?? []) {
    const event = attempt(() => JSON.parse(line) as TraceEvent);
    if (event && !processes.get(event.sid)?.push(event)) processes.set(event.sid, [event]);
  }
  attempt(() => rmSync(file));
  // Any command can write there.
  return [...processes.values()].flatMap((events) => attempt(() => runOf(events)) ?? []);
}

function runOf(events: TraceEvent[]): GitRun | undefined {
  const first = (kind: string): TraceEvent => events.find(({ event }) => event === kind) ?? {};
  const [{ worktree: root }, { name = '', time = '' }, exit] = [first('def_repo'), first('cmd_name'), first('exit')];
  if (!root || !CHECKS_OUT.test(name)) return undefined;
  const errors = events.flatMap(({ msg = '' }) => {
    const [, what, path] = BLOCKED.exec(msg) ?? [];
    return path ? { path: join(root, path), isWarning: what === 'unable to unlink' } : [];
  });
  return {
    root,
    name,
    from: Date.parse(time),
    to: Date.parse(exit.time ?? '') || Date.now(),
    blocked: errors.flatMap(({ path }) => (path.includes('/.git/') ? [] : path)),
    hasStopped: errors.some(({ isWarning }) => !isWarning) && (exit.code === DIED || !GOES_ON.test(name)),
  };
}

/**
 * Takes back what a git that stopped halfway has written, so that the files agree with the index again. It leaves a
 * file whose content git does not hold. `earlier` are the paths from before the command.
 */
export async function takeBack(run: GitRun, git: ConfinedGit, earlier: ReadonlySet<string>): Promise<void> {
  const list = async (...flags: string[]): Promise<string[]> => {
    const names = (await git(['ls-files', '-z', ...flags])).split('\0');
    return names.filter((name) => name && !run.blocked.includes(join(run.root, name)));
  };
  const isWritten = (name: string): boolean => {
    const stats = statOf(join(run.root, name));
    const at = stats?.isFile() && !/^"|\n/.test(name) ? stats.ctimeMs : 0;
    return at >= run.from - CLOCK_SLACK_MS && at <= run.to + 1;
  };
  const [changed, untracked] = [await list('--modified'), await list('--others', '--exclude-standard')];
  const written = [...changed, ...untracked].filter(isWritten);
  const ids = await git(['hash-object', '--stdin-paths'], written.map((name) => `${name}\n`).join(''));
  const kinds = (await git(['cat-file', '--batch-check=%(objecttype)'], ids)).split('\n');
  const held = new Set(written.filter((_, at) => kinds[at] === 'blob'));
  const isRemoved = (name: string): boolean => !statOf(join(run.root, name)) && earlier.has(join(run.root, name));
  const tracked = changed.filter((name) => held.has(name) || isRemoved(name));
  await git(['checkout-index', '--force', '--index', '-z', '--stdin'], tracked.map((name) => `${name}\0`).join(''));
  const added = untracked.filter((name) => held.has(name));
  for (let at = 0; at < added.length; at += NAMES_AT_ONCE)
    await git(['--literal-pathspecs', 'clean', '-qf', '--', ...added.slice(at, at + NAMES_AT_ONCE)]);
}
