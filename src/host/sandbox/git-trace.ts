import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '../../core/errors.ts';
import { readText, statOf } from '../files.ts';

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
  /** A later git has staged or committed files. */
  isRecorded: boolean;
  appliesStash: boolean;
  /** Another git has started it. */
  isChild: boolean;
}

interface TraceEvent
  extends Partial<Record<'event' | 'sid' | 'time' | 'name' | 'hierarchy' | 'worktree' | 'msg', string>> {
  argv?: string[];
  code?: number;
}

const CHECKS_OUT = /^(checkout(-index)?|switch|restore|merge|rebase|reset|stash|cherry-pick|revert|am|read-tree)$/;
/** These write the index although a file has failed. */
const GOES_ON = /^(checkout(-index)?|switch|restore)$/;
const DIED = 128;
/** Git translates none of these. The last is only a warning. */
const BLOCKED =
  /^(unable to (?:unlink old|create file|create symlink)|cannot create directory at|unable to unlink) '?(.+?)'?: [^:]+$/s;
const WANTED_EVENT = /^\{"event":"(start|def_repo|cmd_name|error|exit)".*/gm;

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
  const all = [...processes.values()];
  const lastRecord = all.findLastIndex((events) =>
    events.some(({ hierarchy }) => hierarchy === 'add' || hierarchy === 'commit'),
  );
  // Any command can write there.
  return all.flatMap((events, at) => attempt(() => runOf(events, at < lastRecord)) ?? []);
}

function runOf(events: TraceEvent[], isRecorded: boolean): GitRun | undefined {
  const first = (kind: string): TraceEvent => events.find(({ event }) => event === kind) ?? {};
  const [{ worktree: root }, { argv = [] }, exit] = [first('def_repo'), first('start'), first('exit')];
  const { name = '', hierarchy = '', time = '' } = first('cmd_name');
  if (!root || !CHECKS_OUT.test(name)) return undefined;
  const errors = events.flatMap(({ msg = '' }) => {
    const [, what, path] = BLOCKED.exec(msg) ?? [];
    return path ? { path: join(root, path), isWarning: what === 'unable to unlink' } : [];
  });
  return {
    root,
    name: hierarchy.endsWith('stash/reset') ? 'stash' : name,
    appliesStash: name === 'stash' && argv.some((word) => /^(apply|pop|branch)$/.test(word)),
    isRecorded,
    isChild: hierarchy.includes('/'),
    from: Date.parse(time),
    to: Date.parse(exit.time ?? '') || Date.now(),
    blocked: errors.flatMap(({ path }) => (path.includes('/.git/') ? [] : path)),
    hasStopped: errors.some(({ isWarning }) => !isWarning) && (exit.code === DIED || !GOES_ON.test(name)),
  };
}
