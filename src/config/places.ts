import { statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import type { Options } from '../core/options.ts';
import { displayPath, findRepositoryRoot, foldersDownTo, readText, realPath } from '../host/files.ts';
import { gitFolderOf } from '../host/git-folders.ts';
import { shortHash } from '../host/hash.ts';
import { findCredentialStores } from './credential-stores.ts';

export interface Places {
  cwd: string;
  projectRoot: string;
  /** The project's root, or in a git worktree that of its main checkout. Worktrees share trust and memory. */
  mainRoot: string;
  home: string;
  /** `~/.claude`, or `CLAUDE_CONFIG_DIR`. Only ever read. */
  claudeDir: string;
  /** `~/.mini-agent`, or `MINI_AGENT_HOME`. */
  stateDir: string;
  /** Where the user's own configuration really lies. */
  userFolders: string[];
  credentialStores: string[];
  /** This project's place in the state folder. */
  projectStateDir: string;
  /** `MINI_AGENT_MANAGED_DIR` if it is set, then the system's folder, which nothing turns off. */
  managedDirs: string[];
  /** Personal memory for this project. The model writes here without a prompt. */
  memoryDir: string;
}

/** Names a folder's own place in the state folder. The hash keeps `a-b` and `a/b` apart. */
export function folderKey(folder: string): string {
  const name = basename(folder).replace(/[^\w-]+/g, '-');
  return `${name.slice(0, 40)}-${shortHash(folder)}`;
}

export function findPlaces({ cwd: givenCwd, env }: Pick<Options, 'cwd' | 'env'>): Places {
  const cwd = realPath(resolve(givenCwd));
  const home = env.HOME || homedir();
  const realHome = realPath(home);
  const repository = findRepositoryRoot(cwd);
  // A repository of dotfiles does not make one project of the whole home folder.
  const projectRoot = repository && repository !== realHome ? repository : cwd;
  const mainRoot = findMainCheckout(projectRoot) ?? projectRoot;
  const folderNamed = (path: string): string => resolveTyped(cwd, home, path);
  const stateDir = folderNamed(env.MINI_AGENT_HOME || '~/.mini-agent');
  const claudeDir = folderNamed(env.CLAUDE_CONFIG_DIR || '~/.claude');
  const projectStateDir = join(stateDir, 'projects', folderKey(mainRoot));
  const managedDir = process.platform === 'darwin' ? '/Library/Application Support/ClaudeCode' : '/etc/claude-code';
  return {
    cwd,
    projectRoot,
    mainRoot,
    home,
    stateDir,
    projectStateDir,
    claudeDir,
    userFolders: [join(realHome, '.claude'), realPath(claudeDir), realPath(stateDir)],
    credentialStores: findCredentialStores([home, realHome], cwd, env),
    managedDirs: env.MINI_AGENT_MANAGED_DIR ? [folderNamed(env.MINI_AGENT_MANAGED_DIR), managedDir] : [managedDir],
    memoryDir: join(projectStateDir, 'memory'),
  };
}

export function expandHome(home: string, path: string): string {
  return path.replace(/^~(?=\/|$)/, () => home);
}

/** A path as a person writes it: absolute, from `~`, or relative to `base`. */
export function resolveTyped(base: string, home: string, path: string): string {
  return resolve(base, expandHome(home, path));
}

function findMainCheckout(root: string): string | undefined {
  const pointer = join(root, '.git');
  if (!statSync(pointer, { throwIfNoEntry: false })?.isFile()) return undefined;
  try {
    const gitDir = realPath(gitFolderOf(root));
    const main = /^(.+)\/\.git\/worktrees\/[^/]+$/.exec(gitDir)?.[1];
    // Any folder can claim to be a worktree of a trusted repository, so the repository has to agree.
    return main && realPath(resolve(gitDir, readText(join(gitDir, 'gitdir')).trim())) === pointer ? main : undefined;
  } catch {
    return undefined;
  }
}

/** From the project's root down to the cwd. */
export function projectFolders({ cwd, projectRoot }: Places): string[] {
  return foldersDownTo(cwd).filter((folder) => folder.length >= projectRoot.length);
}

/** True for the user's own configuration folders, which never count as a project's, even from the home folder. */
export function isUserFolder({ userFolders }: Places, folder: string): boolean {
  return userFolders.includes(join(realPath(dirname(folder)), basename(folder)));
}

/** The project's `.claude` folders, from its root down to the cwd. */
export function projectConfigFolders(places: Places): string[] {
  return projectFolders(places)
    .map((folder) => join(folder, '.claude'))
    .filter((folder) => !isUserFolder(places, folder));
}

/** A path as the user would type it. */
export function shortPath({ cwd, home }: Pick<Places, 'cwd' | 'home'>, path: string): string {
  if (!isAbsolute(path)) return path;
  const near = displayPath(cwd, path);
  return near === path && path.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : near;
}

/** Holds the user's skills that several agents share. */
export function sharedSkillsHome({ home }: Pick<Places, 'home'>): string {
  return join(home, '.agents');
}

/** The settings that mini-agent itself saves: the user's for every project, or for this one. */
export function ownSettingsFile(
  places: Pick<Places, 'stateDir' | 'projectStateDir'>,
  scope: 'user' | 'project',
): string {
  return join(scope === 'user' ? places.stateDir : places.projectStateDir, 'settings.json');
}

/** What was typed in this project, one JSON string a line. */
export function historyFile({ stateDir, projectRoot }: Pick<Places, 'stateDir' | 'projectRoot'>): string {
  return join(stateDir, 'history', `${folderKey(projectRoot)}.jsonl`);
}

export function sharedMemoryDir({ projectRoot }: Pick<Places, 'projectRoot'>): string {
  return join(projectRoot, '.claude', 'memory');
}

/** The options for a run in another folder. The paths in flags keep the meaning that they had where they were typed. */
export function optionsIn(options: Options, cwd: string): Options {
  // JSON text, a path from the home folder and an empty value stay as they are.
  const anchored = (value: string): string => (/^\s*([{~]|$)/.test(value) ? value : resolve(options.cwd, value));
  const moved = { ...options, cwd, settings: options.settings && anchored(options.settings) };
  for (const flag of ['addDir', 'mcpConfig', 'pluginDir'] as const) moved[flag] = options[flag]?.map(anchored);
  return moved;
}
