import say from '../../../prompts/sandbox.md';
import { messageOf } from '../../core/errors.ts';
import type { Launch } from '../../core/sandbox.ts';
import { isInside, isInsideAny, isPlainFile } from '../../host/files.ts';
import type { View } from '../../host/sandbox/bubblewrap.ts';
import { pausingGit } from '../../host/sandbox/git-pause.ts';
import { bytesOf, type Stale, type StaleFiles } from '../../host/sandbox/stale.ts';
import type { Watch } from '../../host/sandbox/watch.ts';
import { listPaths } from '../../rewind/describe.ts';
import { patchFor } from '../../rewind/patch.ts';
import type { Agent } from '../agent.ts';

const OPTIONS = [
  { value: 'yes', label: 'Yes' },
  { value: 'no', label: 'No, keep mine and leave it out of commits' },
];

const pathsOf = (files: Stale[]): string[] => files.map(({ path }) => path);
export const shown = ({ workspace }: Agent, paths: string[]): string => listPaths(workspace.cwd, paths);

/** Keeps the working trees from silently disagreeing with what git has checked out. */
export class Checkouts {
  constructor(
    readonly stale: StaleFiles,
    readonly watch: Watch,
  ) {}

  /** Commands see git's version of a stale file, or git would refuse to leave the branch. */
  async withStandIns(view: View, env: Launch['env'], readOnly: boolean): Promise<View> {
    const { denied, hidden } = view.confinement;
    const isSeen = (path: string): boolean => !isInsideAny([...denied, ...hidden], path);
    const copies = (await this.stale.current())
      .map(({ path, wanted }): [string, string] => [path, wanted?.copy ?? ''])
      .filter(([path, copy]) => isSeen(path) && isPlainFile(path) && isPlainFile(copy));
    return { ...view, standIns: [...copies, ...(readOnly ? [] : pausingGit(view, env.PATH))] };
  }

  async stalePaths(): Promise<string[]> {
    return pathsOf(await this.stale.current());
  }

  /** Gives git's version to the stale files at or under `path`, or else puts back what was moved away from there. */
  async restore(path: string): Promise<void> {
    const stale = (await this.stale.current()).filter((one) => isInside(path, one.path));
    return stale.length > 0 ? this.#finish(stale) : this.watch.restore(path);
  }

  #finish(files: Stale[]): Promise<void> {
    return this.stale.finish(files, (paths, write) => this.watch.writeForUser(paths, write));
  }

  /** Asks about the stale files at or under `paths`. Resolves to the notes for the model. */
  async offer(agent: Agent, paths: string[]): Promise<string[]> {
    const files = (await this.stale.current()).filter(({ path }) => isInsideAny(paths, path));
    if (files.length === 0) return [];
    if (await isAllowed(agent, files))
      await this.#finish(files).catch((error: unknown) => agent.notify('warning', messageOf(error)));
    const still = await this.stalePaths();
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

async function isAllowed(agent: Agent, files: Stale[]): Promise<boolean> {
  if (!agent.run.ask || !agent.gate.mayAsk) return false;
  const title = `Let git change ${shown(agent, pathsOf(files))}?`;
  agent.announceQuestion(title);
  const body = 'Git has checked this out, but the sandbox protects it, since a command can put anything in a commit.';
  const patch = files
    .map(({ path, wanted }) => patchFor(shown(agent, [path]), path, wanted && bytesOf(wanted.copy), 'back'))
    .join('');
  return (await agent.run.ask({ kind: 'choice', title, body, patch, options: OPTIONS }))?.[0] === 'yes';
}
