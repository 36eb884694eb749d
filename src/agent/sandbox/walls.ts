import { join } from 'node:path';
import type { Confinement } from '../../core/sandbox.ts';
import { isInsideAny } from '../../host/files.ts';
import { type GitFolders } from '../../host/git-folders.ts';
import { deniedForGit } from '../../host/sandbox/denied.ts';
import { isOpen, repositoriesAt, withRepositories } from '../../host/sandbox/repositories.ts';
import { readOnlyConfinement } from '../../host/sandbox/view.ts';
import { listPaths } from '../../host/sandbox/watch.ts';
import type { Gap } from '../../rewind/gaps.ts';
import type { Agent } from '../agent.ts';
import { type Searches, withToolCaches } from './search.ts';

/** What one command may see and change, as the files are now. */
export interface Walls {
  /** As the gate has it. */
  policy: Confinement;
  /** With what git and the build tools need. */
  confinement: Confinement;
  /** All in the working folders, for a command that may change them. */
  paths: string[];
  repositories: GitFolders[];
  /** Read-only because a rewind could not restore them. */
  unsaved: string[];
  /** Read-only for their hard links. */
  shared: string[];
}

interface Needs {
  readOnly: boolean;
  gaps: Gap[];
  /** A writable folder can lie in a read-only one. With srt, it would open the whole of that. */
  nests: boolean;
}

/** A checkpoint has just listed them, except in a subagent's worktree or a conversation that is not stored. */
export async function pathsFor({ checkpoints, gate, workspace }: Agent): Promise<string[]> {
  const paths = (await checkpoints.paths()) ?? listPaths(gate.directories);
  return gate.directories.includes(workspace.projectRoot) ? paths : [...paths, ...listPaths([workspace.projectRoot])];
}

export async function wallsFor(agent: Agent, searches: Searches, { readOnly, gaps, nests }: Needs): Promise<Walls> {
  const paths = readOnly ? [] : await pathsFor(agent);
  const listed = async (): Promise<string[]> => (readOnly ? pathsFor(agent) : paths);
  const search = agent.gate.search();
  const entries = gaps.flatMap(({ path }) => (path.endsWith('/.git') ? path : []));
  const unsaved = gaps.flatMap(({ path }) => (entries.includes(path) ? [] : path));
  const known = repositoriesAt([...search.tops.map((folder) => join(folder, '.git')), ...entries], search.folders);
  // The gate knows each secret file that a read-only command can print.
  const secrets = readOnly && !search.unreadable ? [] : await searches.refresh(search);
  const [matches, shared] = await Promise.all([
    searches.matches(readOnly ? { ...search, unwritable: undefined } : search, listed),
    readOnly ? [] : searches.shared(search, listed, unsaved, known),
  ]);
  const found = { ...matches, shared };
  const policy = agent.gate.confinement(paths, unsaved, found);
  const repositories = known.filter(({ entry }) => isOpen(entry, policy));
  const confinement = {
    ...withRepositories(nests ? withToolCaches(policy, found, search) : policy, repositories),
    ...(await deniedForGit(policy.denied, repositories)),
    secretFiles: [...policy.secretFiles, ...secrets],
  };
  return { policy, confinement, paths, repositories, unsaved, shared };
}

/** For a program that only reads, and runs apart from the commands. */
export async function readOnlyWalls({ gate }: Agent, searches: Searches): Promise<Confinement> {
  const [paths, search] = [listPaths(gate.directories), gate.search()];
  await searches.refresh(search);
  return readOnlyConfinement(gate.confinement(paths, [], await searches.matches(search, async () => paths)));
}

interface Extras {
  /** It runs nothing but git, which keeps each branch's name and upstream there. */
  opensGitConfig: boolean;
  /** More that must stay as it is. */
  kept: string[];
  /** More that it must see, also in a hidden folder. */
  seen: string[];
}

export function withExtras({ confinement, repositories }: Walls, { opensGitConfig, kept, seen }: Extras): Confinement {
  const { readOnly, fixed, visible, hidden } = confinement;
  const configs = opensGitConfig ? repositories.map(({ common }) => join(common, 'config')) : [];
  return {
    ...confinement,
    readOnly: [...readOnly.filter((path) => !configs.includes(path)), ...kept],
    fixed: [...fixed, ...kept],
    visible: [...visible, ...seen.filter((path) => isInsideAny(hidden, path))],
  };
}
