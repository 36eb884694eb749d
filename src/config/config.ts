import { homedir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import type { Options } from '../core/options.ts';
import { findRepositoryRoot, realPath } from '../host/files.ts';
import { shortHash } from '../host/hash.ts';
import { type Connection, resolveConnection } from './connection.ts';
import { type Layer, loadLayers, mergeLayers, type Settings, type Source } from './settings.ts';

/** Something that the project could run or widen. */
export interface Power {
  origin: string;
  description: string;
}

export interface Places {
  cwd: string;
  projectRoot: string;
  home: string;
  /** `~/.claude`, or `CLAUDE_CONFIG_DIR`. Only ever read. */
  claudeDir: string;
  /** `~/.mini-agent`, or `MINI_AGENT_HOME`. */
  stateDir: string;
  managedDir: string;
  /** Personal memory for this project. The model writes here without a prompt. */
  memoryDir: string;
}

export interface Config extends Places {
  options: Options;
  /** Where files may be discovered. */
  sources: ReadonlySet<Source>;
  trusted: boolean;
  /** What stays off until the user trusts the project. Empty once they have. */
  untrusted: Power[];
  /** Weakest first. */
  layers: Layer[];
  settings: Settings;
  connection: Connection;
  /** The process's variables with the settings' `env` over them. */
  env: Record<string, string>;
  childEnv: Record<string, string>;
  /** To tell the user at the start. */
  notices: string[];
}

const NOT_FOR_CHILDREN = new Set([
  'ANTHROPIC_API_KEY',
  'ANTHROPIC_AUTH_TOKEN',
  'CLAUDECODE',
  'CLAUDE_CODE_SESSION_ID',
  'CLAUDE_CODE_ENTRYPOINT',
  'CLAUDE_CODE_CHILD_SESSION',
  'CLAUDE_CODE_EXECPATH',
  'CLAUDE_PID',
]);

/** Names a folder's own place in the state folder. The hash keeps `a-b` and `a/b` apart. */
export function folderKey(folder: string): string {
  return `${basename(folder)
    .replace(/[^\w-]+/g, '-')
    .slice(0, 40)}-${shortHash(folder)}`;
}

export function findPlaces({ cwd: givenCwd, env }: Pick<Options, 'cwd' | 'env'>): Places {
  const cwd = realPath(resolve(givenCwd));
  const projectRoot = findRepositoryRoot(cwd) ?? cwd;
  const home = env.HOME || homedir();
  const stateDir = resolve(env.MINI_AGENT_HOME || join(home, '.mini-agent'));
  return {
    cwd,
    projectRoot,
    home,
    stateDir,
    claudeDir: resolve(env.CLAUDE_CONFIG_DIR || join(home, '.claude')),
    managedDir: process.platform === 'darwin' ? '/Library/Application Support/ClaudeCode' : '/etc/claude-code',
    memoryDir: join(stateDir, 'projects', folderKey(projectRoot), 'memory'),
  };
}

export function loadConfig(options: Options): Config {
  const places = findPlaces(options);
  const isolated = options.bare || options.systemPrompt !== undefined;
  const sources = new Set((options.settingSources ?? (isolated ? [] : ['user', 'project', 'local'])) as Source[]);
  const layers = loadLayers(options, places.home, sources);
  const settings = mergeLayers(layers);
  const env = { ...options.env, ...settings.env } as Record<string, string>;
  return {
    ...places,
    options,
    sources,
    trusted: options.trustProject ?? false,
    untrusted: [],
    layers,
    settings,
    connection: resolveConnection(options, env),
    env,
    childEnv: Object.fromEntries(Object.entries(env).filter(([name]) => !NOT_FOR_CHILDREN.has(name))),
    notices: [],
  };
}
