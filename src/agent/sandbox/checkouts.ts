import { randomUUID } from 'node:crypto';
import { dirname, join } from 'node:path';
import say from '../../../prompts/sandbox.md';
import { messageOf } from '../../core/errors.ts';
import type { Confinement, Launch } from '../../core/sandbox.ts';
import { isInside, realPath, statOf } from '../../host/files.ts';
import { runProcess } from '../../host/process.ts';
import type { Backend } from '../../host/sandbox/backend.ts';
import type { View } from '../../host/sandbox/bubblewrap.ts';
import { type GitRun, takeTrace } from '../../host/sandbox/git-trace.ts';
import { bytesOf, type Stale, type StaleFiles } from '../../host/sandbox/stale.ts';
import { takeBack } from '../../host/sandbox/take-back.ts';
import type { Watch } from '../../host/sandbox/watch.ts';
import { listPaths } from '../../rewind/describe.ts';
import { patchFor } from '../../rewind/patch.ts';
import type { Agent } from '../agent.ts';
import type { Walls } from './walls.ts';

// Git cannot write a protected file in the sandbox. A checkout then goes on without it, and a merge stops halfway.

interface Command {
  agent: Agent;
  walls: Walls;
  backend: Backend;
  view: View;
  env: Launch['env'];
  mayLeave: boolean;
}

/** What git does during one command. */
export interface Followed {
  /** For the command. */
  env: Launch['env'];
  /** Once it has ended. Resolves to whether git may have changed a working tree. */
  undoStopped(): Promise<boolean>;
  /** After the sweep. Resolves to the notes for the model, and to those of `swept` that git made. */
  settle(swept: string[]): Promise<{ notes: string[]; madeByGit: string[] }>;
}

const GIT_TIMEOUT_MS = 60_000;
const OPTIONS = [
  { value: 'yes', label: 'Yes' },
  { value: 'no', label: 'No, keep mine and leave it out of commits' },
];

const pathsOf = (files: Stale[]): string[] => files.map(({ path }) => path);
const shown = ({ workspace }: Agent, paths: string[]): string => listPaths(workspace.cwd, paths);

/** Keeps the working trees from silently disagreeing with what git has checked out. */
export class Checkouts {
  constructor(
    readonly stale: StaleFiles,
    readonly watch: Watch,
  ) {}

  /** Commands see git's version of a stale file, or git would refuse to leave the branch. */
  async standIns({ denied, hidden }: Confinement): Promise<Map<string, string>> {
    const isFile = (path: string): boolean => Boolean(statOf(path)?.isFile()) && realPath(path) === path;
    const isSeen = (path: string): boolean => ![...denied, ...hidden].some((one) => isInside(one, path));
    const pairs = (await this.stale.current()).map(({ path, wanted }) => [path, wanted?.copy ?? ''] as const);
    return new Map(pairs.filter(([path, copy]) => isSeen(path) && isFile(path) && isFile(copy)));
  }

  /** Just before a command that may change files. */
  follow(command: Command): Followed {
    const { agent, walls, view, env } = command;
    const trace = join(view.temp, `.git-trace-${randomUUID()}`);
    const roots = walls.repositories.map(({ entry }) => dirname(entry));
    const before = new Map(roots.map((root) => [root, this.stale.before(root)]));
    const notes: string[] = [];
    let runs: GitRun[] = [];
    return {
      env: { ...env, GIT_TRACE2_EVENT: trace },
      async undoStopped() {
        runs = takeTrace(trace).filter(({ root }) => before.has(root));
        for (const run of runs.filter(({ hasStopped }) => hasStopped)) notes.push(await undo(run, runs, command));
        return runs.length > 0;
      },
      settle: async (swept) => {
        const blocked = [...new Set(runs.flatMap((run) => (run.hasStopped ? [] : run.blocked)))];
        const found: Stale[] = [];
        for (const [root, { index }] of before)
          if (runs.some((run) => run.root === root))
            found.push(...(await this.stale.add(root, { blocked, swept, index })));
        const fresh = found.filter(({ path }) => [...blocked, ...swept].some((one) => isInside(one, path)));
        if (fresh.length > 0) notes.push(...(await this.#offer(agent, fresh)));
        const wereStale = [...before.values()].flatMap(({ stale }) => stale);
        notes.push(...notesOnOthers(agent, runs, pathsOf(found), wereStale));
        return { notes, madeByGit: swept.filter((one) => fresh.some(({ path }) => isInside(one, path))) };
      },
    };
  }

  /** Gives git's version to the stale files at or under `path`, or else puts back what was moved away from there. */
  async restore(path: string): Promise<void> {
    const stale = (await this.stale.current()).filter((one) => isInside(path, one.path));
    return stale.length > 0 ? this.#finish(stale) : this.watch.restore(path);
  }

  #finish(files: Stale[]): Promise<void> {
    return this.stale.finish(files, (paths, write) => this.watch.writeForUser(paths, write));
  }

  /** Resolves to the notes for the model. */
  async #offer(agent: Agent, files: Stale[]): Promise<string[]> {
    if (await isAllowed(agent, files))
      await this.#finish(files).catch((error: unknown) => agent.notify('warning', messageOf(error)));
    const still = pathsOf(await this.stale.current());
    const left = pathsOf(files).filter((path) => still.includes(path));
    if (left.length === 0) return [say('git-finished', { paths: shown(agent, pathsOf(files)) })];
    const remedy = `/sandbox restore ${left.length === 1 ? shown(agent, left) : '<file or folder>'}`;
    agent.notify(
      'warning',
      `The sandbox kept git from changing ${shown(agent, left)}. Git's status and commits ignore what is stale there, until ${remedy} brings it up to date.`,
    );
    return [say('git-stale', { paths: shown(agent, left) })];
  }
}

/** On the files that git could not change, and that are not stale now. */
function notesOnOthers(agent: Agent, runs: GitRun[], stale: string[], wereStale: string[]): string[] {
  const blockedIn = (some: GitRun[]): string[] =>
    [...new Set(some.flatMap(({ blocked }) => blocked))].filter((path) => !stale.includes(path));
  const recorded = blockedIn(runs.filter(({ isRecorded }) => isRecorded));
  const rest = blockedIn(runs.filter(({ hasStopped }) => !hasStopped)).filter((path) => !recorded.includes(path));
  if (recorded.length > 0)
    agent.notify(
      'warning',
      `Git could not change ${shown(agent, recorded)}, and the same command then staged or committed. Check what it recorded.`,
    );
  const groups = [
    ['git-recorded', recorded],
    ['git-current', rest.filter((path) => wereStale.includes(path))],
    ['git-blocked', rest.filter((path) => !wereStale.includes(path))],
  ] as const;
  return groups.flatMap(([note, paths]) => (paths.length > 0 ? say(note, { paths: shown(agent, paths) }) : []));
}

/** Resolves to the note for the model. Inside, git has the project's filters, and no link leads it out. */
async function undo(
  run: GitRun,
  runs: GitRun[],
  { agent, walls, backend, view, env, mayLeave }: Command,
): Promise<string> {
  const git = async (words: string[], input?: string): Promise<string> => {
    const { file, args, ...rest } = await backend.wrap(view, { file: 'git', args: words, cwd: run.root, env }, false);
    return (await runProcess(file, args, { ...rest, input, timeoutMs: GIT_TIMEOUT_MS })).stdout;
  };
  const state = say((await takeBack(run, runs, git, new Set(walls.paths))) ? 'git-taken-back' : 'git-halfway');
  const remedy = say(mayLeave ? 'leave' : 'stay');
  return say('git-stopped', { name: run.name, paths: shown(agent, run.blocked), state, remedy });
}

async function isAllowed(agent: Agent, files: Stale[]): Promise<boolean> {
  if (!agent.run.ask || !agent.gate.mayAsk) return false;
  const title = `Let git change ${shown(agent, pathsOf(files))}?`;
  void agent.hook('Notification', { message: title, notification_type: 'permission_prompt' });
  const body = 'Git has checked this out, but the sandbox protects it, since a command can put anything in a commit.';
  const patch = files
    .map(({ path, wanted }) => patchFor(shown(agent, [path]), path, wanted && bytesOf(wanted.copy), 'back'))
    .join('');
  return (await agent.run.ask({ kind: 'choice', title, body, patch, options: OPTIONS }))?.[0] === 'yes';
}
