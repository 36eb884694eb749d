import { readlinkSync, realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { folderKey, type Places, sharedSkillsHome } from '../config/places.ts';
import { attempt } from '../core/errors.ts';
import type { Grant, Mode } from '../core/permission.ts';
import type { Workspace } from '../core/tool.ts';
import { displayPath, isDirectory, realPath, statOf } from '../host/files.ts';
import { namedByGit } from '../host/sandbox/repositories.ts';
import type { GateConfig } from './configured.ts';
import { below, patternFor } from './patterns.ts';
import { type Rule, restricts, verdictOf } from './rules.ts';
import type { SandboxSettings } from './sandbox-settings.ts';
import { ruleGrant, strongest, type Verdict } from './verdict.ts';

export type Access = 'read' | 'write';

/** All that a judgement depends on, at one moment. */
export interface Policy {
  config: GateConfig;
  mode: Mode;
  rules: readonly Rule[];
  /** Real paths. */
  directories: readonly string[];
  workspace: Pick<Workspace, 'env' | 'outputDir' | 'earlierOutputDirs'>;
  /** A subagent's checkout. A file in it is judged as the project's file of the same name. */
  worktree?: string;
  /** Asked, by real path, before a mode lets a change through on the strength of rewind. Absent: yes. */
  isRestorable?(path: string): boolean;
  sandbox: SandboxSettings;
  /** The mode or the settings want commands in the sandbox. */
  confines: boolean;
  /** Resolves to why there is none, if there is none. */
  sandboxProblem(): Promise<string | undefined>;
}

const PROTECTED_FOLDER =
  /(^|\/)(\.(git|vscode|idea|husky|cargo|devcontainer|yarn|mvn|mini-agent|agents)|\.config\/git|\.claude(?!\/worktrees\/[^/]+\/))(\/|$)/i;
const PROTECTED_FILES = new Set(
  `.gitconfig .gitmodules .bashrc .bash_profile .bash_login .bash_logout .bash_aliases .zshrc .zshenv .zprofile .zlogin
  .zlogout .profile .envrc .npmrc .yarnrc .yarnrc.yml .pnp.cjs .pnp.loader.mjs .pnpmfile.cjs bunfig.toml .bunfig.toml
  .bazelrc .bazelversion .bazeliskrc .pre-commit-config.yaml lefthook.yml lefthook.yaml .lefthook.yml .lefthook.yaml
  gradle-wrapper.properties maven-wrapper.properties .devcontainer.json .ripgreprc pyrightconfig.json .mcp.json
  .claude.json`.split(/\s+/),
);
const ACCEPT_EDITS: Grant = { label: 'edits in the project, for this run', mode: 'acceptEdits' };
const MAX_LINKS = 40;
const MAX_PATH_LENGTH = 4096;

/** Where the system would end up: `..` counts after a link is followed, and a dangling link leads to its target. */
export function followLinks(path: string): string {
  const real = attempt(() => realpathSync.native(path));
  if (real) return real;
  // A part of it does not exist, so it is walked name by name.
  const pending = path.split('/').reverse();
  let reached = '/';
  let links = 0;
  for (let name = pending.pop(); name !== undefined; name = pending.pop()) {
    const entry = join(reached, name);
    if (entry.length > MAX_PATH_LENGTH) return entry;
    const target = links < MAX_LINKS ? linkTarget(entry) : undefined;
    if (target === undefined) {
      reached = entry;
    } else {
      links++;
      pending.push(...target.split('/').reverse());
      if (isAbsolute(target)) reached = '/';
    }
  }
  return reached;
}

function linkTarget(path: string): string | undefined {
  return statOf(path)?.isSymbolicLink() ? attempt(() => readlinkSync(path)) : undefined;
}

function inProject({ worktree, config }: Policy, path: string): string {
  const rest = worktree && below(worktree, path);
  return rest === undefined ? path : join(config.projectRoot, rest);
}

export function pathRules({ rules }: Policy, access: Access): Rule[] {
  // What may not be read may not be changed either, since an edit shows it.
  return rules.filter(
    (rule) => restricts(rule) && (rule.kind === access || (rule.kind === 'read' && rule.behavior === 'deny')),
  );
}

/** The verdict of the deny and ask rules among `rules` that cover any of a file's names. */
export function restriction(policy: Policy, rules: readonly Rule[], ...paths: string[]): Verdict | undefined {
  const names = policy.worktree ? [...paths, ...paths.map((path) => inProject(policy, path))] : paths;
  const covers = ({ path, spares = [] }: Rule): boolean =>
    !path || names.some((name) => path.matches(name) && spares.every((folder) => below(folder, name) === undefined));
  return strongest(rules.filter(covers).map(verdictOf));
}

/** The one policy for a file that a tool, a mention or a shell command reads or writes. `path` is absolute. */
export function judgePath(policy: Policy, access: Access, path: string): Verdict {
  const { config, worktree } = policy;
  const [spelled, target] = [resolve(path), followLinks(path)];
  if (Math.max(spelled.length, target.length) > MAX_PATH_LENGTH) {
    return { level: 'confirm', reason: 'a path is too long to check' };
  }
  const restricted = restriction(policy, pathRules(policy, access), spelled, target);
  if (restricted?.level === 'deny') return restricted;
  const [given, real] = [inProject(policy, spelled), inProject(policy, target)];
  const shown = showPath(config, given, real);
  const isInside = policy.directories.some((folder) => below(folder, real) !== undefined);

  if (access === 'write' ? isOwnToWrite(policy, real) : !isInside && isOwn(policy, given, real)) {
    return restricted ?? { level: 'allow', reason: "it is one of the agent's own files" };
  }
  if (access === 'write' && worktree && real === target && below(config.projectRoot, real) !== undefined) {
    return { level: 'deny', reason: `this subagent changes only its own checkout, ${worktree}` };
  }
  const block = isInside ? undefined : outsideBlock(config, access);
  if (block) return { level: 'deny', reason: `${shown} is outside the working folders, and ${block}` };
  return restricted ?? judgeUnrestricted(policy, access, given, real, isInside);
}

function showPath({ cwd }: Places, given: string, real: string): string {
  return displayPath(cwd, given) + (given === real ? '' : ` (really ${real})`);
}

function judgeUnrestricted(policy: Policy, access: Access, given: string, real: string, isInside: boolean): Verdict {
  const { config, mode, rules, isRestorable = () => true } = policy;
  const shown = showPath(config, given, real);
  if (access === 'write' && [given, real].some((path) => isProtected(config, path) || isRunOutside(policy, path))) {
    return { level: 'protected', reason: `${shown} is a protected path` };
  }
  if (isInside && access === 'read') return { level: 'allow', reason: 'it reads inside the working folders' };
  if (isInside && /^(acceptEdits|auto)$/.test(mode) && isRestorable(real) && !isShared(mode, real))
    return { level: 'allow', reason: `${mode} mode` };
  const allowed = rules.find(
    (rule) =>
      !restricts(rule) &&
      (rule.kind === access || rule.kind === 'write') &&
      rule.path?.matches(given) &&
      rule.path.matches(real),
  );
  if (allowed) return verdictOf(allowed);
  if (isInside) return unapprovedChange(mode, shown, real);
  const grant = given === real ? outsideGrant(config, access, real) : undefined;
  return { level: 'unapproved', reason: `${shown} is outside the working folders`, grant };
}

/** What hooks, servers, plugins and the git of these folders run. A change to it would be a way round the sandbox. */
export function runOutside({ sandbox, config }: Policy, folders: readonly string[]): string[] {
  return [
    ...sandbox.scripts(),
    ...folders.flatMap((folder) => namedByGit(join(folder, '.git'))),
    ...config.plugins.map(({ root }) => root),
  ];
}

function isRunOutside(policy: Policy, path: string): boolean {
  const named = policy.mode === 'auto' ? runOutside(policy, policy.directories) : [];
  return named.some((folder) => folder !== policy.config.projectRoot && below(folder, path) !== undefined);
}

/** Through a hard link, a change in `auto` could reach a file outside the working folders. */
function isShared(mode: Mode, real: string): boolean {
  const stats = mode === 'auto' ? statOf(real) : undefined;
  return Boolean(stats?.isFile() && stats.nlink > 1);
}

function unapprovedChange(mode: Mode, shown: string, real: string): Verdict {
  if (isShared(mode, real)) return { level: 'unapproved', reason: `${shown} has a hard link, which would change too` };
  if (mode === 'acceptEdits' || mode === 'auto')
    return { level: 'unapproved', reason: `a rewind could not restore ${shown}` };
  return { level: 'unapproved', reason: `no rule allows changing ${shown}`, grant: ACCEPT_EDITS };
}

export function outsideBlock({ layers }: GateConfig, access: Access): string | undefined {
  const key = access === 'read' ? 'blockReadsOutsideWorkingDirectories' : 'blockWritesOutsideWorkingDirectories';
  const layer = layers.find(({ settings }) => settings.permissions?.[key]);
  return layer && `${key} is set in ${layer.origin}`;
}

/** For a read, the file's folder, unless that holds the home folder or the project. */
function outsideGrant({ home, projectRoot }: GateConfig, access: Access, path: string): Grant | undefined {
  const isWide = (folder: string): boolean => [home, projectRoot].some((held) => below(folder, held) !== undefined);
  if (isWide(path)) return undefined;
  if (access === 'write') return ruleGrant(`Edit(${patternFor(path, home)})`);
  const folder = isDirectory(path) ? path : dirname(path);
  return ruleGrant(isWide(folder) ? `Read(${patternFor(path, home)})` : `Read(${patternFor(folder, home)}/**)`);
}

/** A Markdown file in the memory folder, while memory is on. */
export function isMemory(config: GateConfig, real: string): boolean {
  return real.endsWith('.md') && config.memory.personal && Boolean(below(realPath(config.memoryDir), real));
}

/** Memory, and what commands in the sandbox see as /tmp. */
function isOwnToWrite({ config, confines, workspace }: Policy, real: string): boolean {
  return isMemory(config, real) || (confines && Boolean(below(join(realPath(workspace.outputDir), 'tmp'), real)));
}

/** What the agent is pointed to outside the project: output, memory, this project's conversations, skills. */
function isOwn(policy: Policy, given: string, real: string): boolean {
  const { stateDir, cwd } = policy.config;
  const conversations = real.endsWith('.jsonl') ? [join(stateDir, 'projects', folderKey(cwd))] : [];
  return [...ownFolders(policy, given), ...conversations].some((folder) => below(realPath(folder), real) !== undefined);
}

export function ownFolders({ config, workspace }: Policy, given = ''): string[] {
  const { stateDir, claudeDir, managedDirs } = config;
  const skillHomes = [
    ...(config.sources.has('user') ? [claudeDir, stateDir, sharedSkillsHome(config)] : []),
    ...managedDirs.map((folder) => join(folder, '.claude')),
  ];
  const skills = skillHomes.flatMap((home) => {
    // A skill's folder may be a link that the user made.
    const name = below(join(home, 'skills'), given)?.split('/')[0];
    return [join(home, 'skills'), ...(name ? [join(home, 'skills', name)] : [])];
  });
  return [
    workspace.outputDir,
    ...(workspace.earlierOutputDirs ?? []),
    ...(config.memory.personal ? [config.memoryDir] : []),
    ...skills,
    ...config.plugins.map(({ root }) => root),
  ];
}

/** By its last name alone. */
export function hasProtectedName(path: string): boolean {
  const name = basename(path);
  if (name === 'git') return path.endsWith('/.config/git');
  return PROTECTED_FILES.has(name.toLowerCase()) || PROTECTED_FOLDER.test(name);
}

/** Files that make some program, this one included, run code or change its rules. */
function isProtected({ projectRoot, stateDir, claudeDir, managedDirs, layers }: GateConfig, path: string): boolean {
  const isInProject = below(projectRoot, path) !== undefined;
  // A project that itself lies in such a folder, as a worktree may, is not protected as a whole.
  const holdsIt = (folder: string): boolean =>
    below(folder, path) !== undefined && !(isInProject && below(folder, projectRoot));
  return (
    PROTECTED_FILES.has(basename(path).toLowerCase()) ||
    PROTECTED_FOLDER.test(isInProject ? path.slice(dirname(projectRoot).length) : path) ||
    [stateDir, claudeDir, ...managedDirs].some((folder) => holdsIt(realPath(folder))) ||
    layers.some(({ origin }) => isAbsolute(origin) && realPath(origin) === path)
  );
}
