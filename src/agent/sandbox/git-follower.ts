import { randomUUID } from 'node:crypto';
import { dirname, join } from 'node:path';
import say from '../../../prompts/sandbox.md';
import { oneAtATime } from '../../core/one-at-a-time.ts';
import type { Launch } from '../../core/sandbox.ts';
import { isInside, isInsideAny } from '../../host/files.ts';
import { pendingAutostash } from '../../host/git-folders.ts';
import { runProcess } from '../../host/process.ts';
import type { Backend } from '../../host/sandbox/backend.ts';
import type { View } from '../../host/sandbox/bubblewrap.ts';
import { answerPauses } from '../../host/sandbox/git-pause.ts';
import { type GitRun, GitTrace, withoutBlocked } from '../../host/sandbox/git-trace.ts';
import { takeBack } from '../../host/sandbox/take-back.ts';
import { forgetDeleted, recordUpstream } from '../../host/sandbox/upstream.ts';
import type { Agent } from '../agent.ts';
import { type Checkouts, shown } from './checkouts.ts';
import type { Walls } from './walls.ts';

// Git cannot write a protected file in the sandbox. A checkout then goes on without it, and a merge stops halfway.

interface Command {
  agent: Agent;
  walls: Walls;
  backend: Backend;
  view: View;
  env: Launch['env'];
  remedy: string;
  /** Moves away the protected files that git has made. Returns all that has gone since the command's start. */
  sweep(): string[];
}

const GIT_TIMEOUT_MS = 60_000;

const blockedIn = (runs: GitRun[]): string[] => [...new Set(runs.flatMap(({ blocked }) => blocked))];
const wentOn = (runs: GitRun[]): GitRun[] => runs.filter(({ hasStopped }) => !hasStopped);

/** Follows what git does during one command that may change files. */
export class GitFollower {
  /** Of what has been moved away. */
  readonly madeByGit = new Set<string>();
  /** Those whose settings were changed for git. */
  readonly #branches: string[] = [];
  readonly #trace: GitTrace;
  readonly #roots: string[];
  readonly #handled = new Set<string>();
  readonly #notes: string[] = [];
  readonly #inOrder = oneAtATime();
  #runs: GitRun[] = [];
  /** Each root's, from before the runs that are not handled yet. */
  #indexes: (Buffer | undefined)[] = [];
  #autostashes = new Map<string, string | undefined>();
  #wereStale: string[] = [];
  /** Git has staged or committed these before they were marked, as it can where it does not pause. */
  #recorded: string[] = [];
  #stopAnswering = (): void => {};

  constructor(
    readonly checkouts: Checkouts,
    readonly command: Command,
  ) {
    const { readOnly, denied, hidden, isGuarded } = command.view.confinement;
    this.#trace = new GitTrace(
      join(command.view.temp, `.git-trace-${randomUUID()}`),
      (path) => isGuarded(path) || isInsideAny([...readOnly, ...denied, ...hidden], path),
    );
    this.#roots = command.walls.repositories.map(({ entry }) => dirname(entry));
  }

  /** For the command. */
  get env(): Launch['env'] {
    return { ...this.command.env, GIT_TRACE2_EVENT: this.#trace.file };
  }

  /** Whether git may have changed a working tree. */
  get #hasCheckedOut(): boolean {
    return this.#runs.length > 0;
  }

  /** Git's lines about what has been dealt with here are no sign of a block. */
  withoutHandled(output: string): string {
    return this.#hasCheckedOut || this.#branches.length > 0
      ? withoutBlocked(output, this.#branches.length > 0)
      : output;
  }

  async start(): Promise<void> {
    this.#wereStale = await this.checkouts.stalePaths();
    await this.#catchUp(false);
    this.#stopAnswering = answerPauses(
      this.#trace.file,
      () => this.#inOrder(() => this.#catchUp(false)),
      () => this.checkouts.stale.removed.length > 0,
    );
  }

  async end(): Promise<void> {
    this.#stopAnswering();
    await this.#inOrder(() => this.#catchUp(true));
    this.#trace.remove();
    for (const { root, words } of this.#trace.branchEdits())
      if (this.#roots.includes(root)) this.#branches.push(...(await forgetDeleted(root, words)));
  }

  /** After the end. Asks the user about what git could not change, and resolves to the notes for the model. */
  async settle(): Promise<string[]> {
    const upstreams = this.#branches.map((branch) => say('git-upstream', { branch }));
    if (!this.#hasCheckedOut) return upstreams;
    const { agent } = this.command;
    const [blocked, stale] = [blockedIn(wentOn(this.#runs)), await this.checkouts.stalePaths()];
    const offered = await this.checkouts.offer(agent, [...blocked, ...this.madeByGit]);
    const recorded = this.#recorded.filter((path) => !stale.includes(path));
    const rest = blocked.filter((path) => !stale.includes(path) && !recorded.includes(path));
    if (recorded.length > 0)
      agent.notify(
        'warning',
        `Git could not change ${shown(agent, recorded)}, and the same command then staged or committed. Check what it recorded.`,
      );
    const groups = [
      ['git-recorded', recorded],
      ['git-current', rest.filter((path) => this.#wereStale.includes(path))],
      ['git-blocked', rest.filter((path) => !this.#wereStale.includes(path))],
    ] as const;
    const others = groups.flatMap(([note, paths]) =>
      paths.length > 0 ? say(note, { paths: shown(agent, paths) }) : [],
    );
    return [...upstreams, ...this.#notes, ...offered, ...others];
  }

  /** Takes back what stopped halfway, and keeps what git could not change out of commits. */
  async #catchUp(isLast: boolean): Promise<void> {
    const { stale } = this.checkouts;
    this.#runs = this.#trace.runs().filter(({ root }) => this.#roots.includes(root));
    const due = this.#runs.filter(({ id }) => !this.#handled.has(id));
    for (const run of due.filter(({ hasEnded }) => hasEnded || isLast)) {
      this.#handled.add(run.id);
      if (run.hasStopped) this.#notes.push(await this.#undo(run));
      const branch = run.lacksUpstream && (await recordUpstream(run.root));
      if (branch) this.#branches.push(branch);
    }
    if (due.length > 0) {
      const [blocked, swept] = [blockedIn(wentOn(due)), this.command.sweep()];
      for (const [at, root] of this.#roots.entries())
        if (due.some((run) => run.root === root)) await stale.add(root, { blocked, swept, index: this.#indexes[at] });
      const paths = await this.checkouts.stalePaths();
      for (const one of swept) if (paths.some((path) => isInside(one, path))) this.madeByGit.add(one);
    } else await stale.unstageRemoved();
    if (isLast) this.#recorded = blockedIn(due.filter(({ isRecorded }) => isRecorded));
    else {
      this.#indexes = this.#roots.map((root) => stale.indexNow(root));
      this.#autostashes = new Map(this.#roots.map((root) => [root, pendingAutostash(root)]));
    }
  }

  /** Resolves to the note for the model. Inside, git has the project's filters, and no link leads it out. */
  async #undo(run: GitRun): Promise<string> {
    const { agent, walls, backend, view, env, remedy } = this.command;
    const git = async (words: string[], input?: string): Promise<string> => {
      const { file, args, ...rest } = await backend.wrap(view, { file: 'git', args: words, cwd: run.root, env }, false);
      return (await runProcess(file, args, { ...rest, input, timeoutMs: GIT_TIMEOUT_MS })).stdout;
    };
    const earlier = { paths: new Set(walls.paths), autostash: this.#autostashes.get(run.root) };
    const state = say(`git-${await takeBack(run, this.#runs, git, earlier)}`);
    return say('git-stopped', { name: run.name, paths: shown(agent, run.blocked), state, remedy });
  }
}
