import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '../../core/errors.ts';
import { readBytes, statOf } from '../files.ts';

/** One git process that may have changed a working tree. */
export interface GitRun {
  id: string;
  root: string;
  /** Such as `merge`. */
  name: string;
  from: number;
  to: number;
  hasEnded: boolean;
  /** The files that it could not write or remove. */
  blocked: string[];
  /** It gave up with other files changed, and the index as it was. */
  hasStopped: boolean;
  /** It has made a branch, and could not record its upstream. */
  lacksUpstream: boolean;
  /** A later git has staged or committed files. */
  isRecorded: boolean;
  /** It overwrites uncommitted changes, which the index then cannot bring back. */
  discards: boolean;
  appliesStash: boolean;
  /** The commit that it names in full, as git does to apply an autostash. */
  commit?: string;
  /** It has put the uncommitted changes in a commit, as an autostash or a hook does before it resets the files. */
  createsStash: boolean;
  /** Another git has started it. */
  isChild: boolean;
}

interface TraceEvent
  extends Partial<Record<'event' | 'sid' | 'time' | 'name' | 'hierarchy' | 'worktree' | 'msg', string>> {
  argv?: string[];
  code?: number;
}

export const CHECKS_OUT =
  'checkout checkout-index switch restore merge rebase reset stash cherry-pick revert am read-tree'.split(' ');
/** These write the index although a file has failed. */
const GOES_ON = /^(checkout(-index)?|switch|restore)$/;
const DISCARDING = /^(reset|--(abort|skip|force|reset|discard-changes)|-[a-z]*f[a-z]*)$/;
const DIED = 128;
/** Git translates only the first of these. The last is only a warning. */
const BLOCKED =
  /^(failed to remove|unable to (?:unlink old|create file|create symlink)|cannot create directory at|unable to unlink) '?(.+?)'?: [^:]+$/s;
const CONFIG_BLOCKED = /\bconfig: [^:]+$/;
const WANTED_EVENT = /^\{"event":"(start|def_repo|cmd_name|error|exit)".*/gm;

const lacksConfig = (events: TraceEvent[]): boolean => events.some(({ msg = '' }) => CONFIG_BLOCKED.test(msg));

/** Git's own lines about those files get a note of their own. */
export function withoutBlocked(output: string, isConfigMended: boolean): string {
  return output.replace(/^(?:error|warning|fatal): (.*)/gm, (line, message: string) =>
    BLOCKED.test(message) || (isConfigMended && CONFIG_BLOCKED.test(message)) ? '' : line,
  );
}

/** The file that `GIT_TRACE2_EVENT` names. Unlike the output, a script does not silence it. */
export class GitTrace {
  readonly #processes = new Map<string, TraceEvent[]>();
  #offset = 0;

  constructor(
    readonly file: string,
    /** Git also fails at a file for reasons of its own, such as a folder's mode. */
    readonly isProtected: (path: string) => boolean,
  ) {}

  /** All so far. */
  runs(): GitRun[] {
    for (const line of attempt(() => this.#newLines().match(WANTED_EVENT)) ?? []) {
      const event = attempt(() => JSON.parse(line) as TraceEvent);
      if (event?.sid && !this.#processes.get(event.sid)?.push(event)) this.#processes.set(event.sid, [event]);
    }
    const all = [...this.#processes];
    const lastRecord = all.findLastIndex(([, events]) =>
      events.some(({ hierarchy }) => hierarchy === 'add' || hierarchy === 'commit'),
    );
    // Any command can write there.
    return all.flatMap(([id, events], at) => attempt(() => runOf(id, events, at < lastRecord, this.isProtected)) ?? []);
  }

  /** The words of each `git branch` that could not change the config, such as to forget a branch that it deleted. */
  branchEdits(): { root: string; words: string[] }[] {
    return [...this.#processes.values()].flatMap((events) => {
      const root = events.find(({ worktree }) => worktree)?.worktree;
      const words = events.find(({ argv }) => Array.isArray(argv))?.argv?.map(String) ?? [];
      return root && events.some(({ name }) => name === 'branch') && lacksConfig(events) ? { root, words } : [];
    });
  }

  remove(): void {
    attempt(() => rmSync(this.file, { force: true }));
  }

  #newLines(): string {
    const stats = statOf(this.file);
    if (!stats?.isFile()) return '';
    const bytes = readBytes(this.file, this.#offset, stats.size - this.#offset);
    const end = bytes.lastIndexOf('\n') + 1;
    this.#offset += end;
    return bytes.toString('utf8', 0, end);
  }
}

function runOf(
  id: string,
  events: TraceEvent[],
  isRecorded: boolean,
  isProtected: (path: string) => boolean,
): GitRun | undefined {
  const first = (kind: string): TraceEvent => events.find(({ event }) => event === kind) ?? {};
  const [{ worktree: root }, { argv = [] }, exit] = [first('def_repo'), first('start'), first('exit')];
  const { name = '', hierarchy = '', time = '' } = first('cmd_name');
  const shownName = /stash\/(reset|clean)$/.test(hierarchy) ? 'stash' : name;
  if (!root || !CHECKS_OUT.includes(shownName)) return undefined;
  const errors = events.flatMap(({ msg = '' }) => {
    const [, what, path] = BLOCKED.exec(msg) ?? [];
    return path && isProtected(join(root, path))
      ? { path: join(root, path), isWarning: what === 'unable to unlink' }
      : [];
  });
  return {
    id,
    root,
    name: shownName,
    discards: [name, ...argv].some((word) => DISCARDING.test(word)),
    appliesStash: name === 'stash' && argv.some((word) => /^(apply|pop|branch)$/.test(word)),
    createsStash: name === 'stash' && argv.includes('create'),
    commit: argv.find((word) => /^[\da-f]{40,64}$/.test(word)),
    isRecorded,
    lacksUpstream: /^(checkout|switch)$/.test(name) && lacksConfig(events),
    isChild: hierarchy.includes('/'),
    from: Date.parse(time),
    to: Date.parse(exit.time ?? '') || Date.now(),
    hasEnded: Boolean(exit.time),
    blocked: errors.flatMap(({ path }) => (path.includes('/.git/') ? [] : path)),
    hasStopped: errors.some(({ isWarning }) => !isWarning) && (exit.code === DIED || !GOES_ON.test(name)),
  };
}
