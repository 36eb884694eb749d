import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { JsonObject } from '../core/blocks.ts';
import type { Options } from '../core/options.ts';
import { readText } from '../host/files.ts';

export type Source = 'user' | 'project' | 'local';
export type Scope = Source | 'managed' | 'flag' | 'plugin';

export interface HookHandler extends JsonObject {
  type: string;
  command?: string;
  /** Seconds. */
  timeout?: number;
}

export type HookSettings = Record<string, { matcher?: string; hooks: HookHandler[] }[]>;

export interface Settings {
  model?: string;
  fallbackModel?: string | string[];
  effortLevel?: string;
  alwaysThinkingEnabled?: boolean;
  /** For a model that the table does not know. */
  contextWindow?: number;
  maxOutputTokens?: number;
  promptLayout?: string;
  promptCaching?: boolean;
  autoCompactEnabled?: boolean;
  autoMemoryEnabled?: boolean;
  claudeMdExcludes?: string[];
  language?: string;
  agent?: string;
  env?: Record<string, string>;
  apiKeyHelper?: string;
  passCredentialToChildren?: boolean;
  permissions?: {
    allow?: string[];
    ask?: string[];
    deny?: string[];
    defaultMode?: string;
    additionalDirectories?: string[];
    disableBypassPermissionsMode?: string;
    blockReadsOutsideWorkingDirectories?: boolean;
    blockWritesOutsideWorkingDirectories?: boolean;
    denyInsteadOfPrompting?: boolean;
  };
  allowManagedPermissionRulesOnly?: boolean;
  sandbox?: { enabled?: boolean };
  hooks?: HookSettings;
  disableAllHooks?: boolean;
  allowManagedHooksOnly?: boolean;
  statusLine?: { type: string; command: string; padding?: number };
  enabledMcpjsonServers?: string[];
  disabledMcpjsonServers?: string[];
  disableSkillShellExecution?: boolean;
}

/** One file's settings, less whatever needs a trust that has not been given. */
export interface Layer {
  scope: Scope;
  /** The file or flag. */
  origin: string;
  /** What a rule's `/path` is relative to; for a plugin, its folder. */
  root: string;
  settings: Settings;
}

/** Weakest first. */
export function loadLayers(options: Options, home: string, sources: ReadonlySet<Source>): Layer[] {
  const layers: Layer[] = [];
  const userFile = join(home, '.claude', 'settings.json');
  if (sources.has('user') && existsSync(userFile)) {
    const settings = JSON.parse(readText(userFile)) as Settings;
    layers.push({ scope: 'user', origin: userFile, root: join(home, '.claude'), settings });
  }
  if (options.settings) {
    const text = options.settings.startsWith('{') ? options.settings : readText(resolve(options.cwd, options.settings));
    layers.push({ scope: 'flag', origin: '--settings', root: options.cwd, settings: JSON.parse(text) as Settings });
  }
  return layers;
}

export function mergeLayers(layers: readonly Layer[]): Settings {
  return Object.assign({}, ...layers.map((layer) => layer.settings)) as Settings;
}
