import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { JsonObject } from '../core/blocks.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import type { Options } from '../core/options.ts';
import { readJsonFile, readJsonFlag } from './json-file.ts';
import { isUserFolder, type Places, projectConfigFolders } from './places.ts';
import { describeProgram, describeValue } from './secrets.ts';
import { filterSettings, type HookGroup, type Layer, SETTINGS_SHAPE, type Settings, type Source } from './settings.ts';
import type { Power } from './trust.ts';

interface SettingsFile extends Omit<Layer, 'settings'> {
  scope: Source;
  /** It lies in the project, so anybody may have written it. That goes for settings.local.json too. */
  needsTrust?: boolean;
}

/** The files that may hold the user's and the project's settings, weakest first. */
export function settingsFiles(places: Places): SettingsFile[] {
  const { claudeDir, stateDir, cwd } = places;
  const shared = projectConfigFolders(places);
  const personal = [...new Set([join(places.mainRoot, '.claude'), ...shared])].filter(
    (folder) => !isUserFolder(places, folder),
  );
  const inProject = (scope: Source, folder: string, name: string): SettingsFile => ({
    scope,
    origin: join(folder, name),
    root: scope === 'local' ? cwd : dirname(folder),
    needsTrust: true,
  });
  const userNames = join(cwd, '.claude') === claudeDir ? ['settings.json', 'settings.local.json'] : ['settings.json'];
  return [
    ...userNames.map((name): SettingsFile => ({ scope: 'user', origin: join(claudeDir, name), root: claudeDir })),
    { scope: 'user', origin: join(stateDir, 'settings.json'), root: stateDir },
    ...shared.map((folder) => inProject('project', folder, 'settings.json')),
    ...personal.map((folder) => inProject('local', folder, 'settings.local.json')),
    { scope: 'local', origin: join(places.projectStateDir, 'settings.json'), root: cwd },
  ];
}

export function readSettings(path: string): Settings | undefined {
  const json = readJsonFile(path, SETTINGS_SHAPE);
  return json && asSettings(json, path);
}

/** Checks what a shape cannot say. */
export function asSettings(json: JsonObject, origin: string): Settings {
  const settings = json as Settings;
  const refuse = (problem: string): never => {
    throw new UsageError(`${origin}: ${problem}. Correct it and try again.`);
  };
  // A misplaced key would be ignored like any unknown one, and its rules with it.
  for (const [key, value] of Object.entries(json)) {
    if (key === 'deny' || key === 'ask') refuse(`"${key}" belongs inside "permissions"`);
    if (key === 'disallowedTools' && [value].flat().length > 0) refuse(`"${key}" is "deny" inside "permissions"`);
    const meant = ['permissions', 'hooks', 'sandbox'].find((name) => isMisspelling(key, name));
    if (meant) refuse(`"${key}" is no setting. Put what it holds inside "${meant}": { }`);
  }
  for (const key of ['contextWindow', 'maxOutputTokens'] as const) {
    const count = settings[key] ?? 1;
    if (!Number.isInteger(count) || count < 1) refuse(`${key} must be a whole number above 0`);
  }
  if ([settings.fallbackModel ?? []].flat().some((name) => typeof name !== 'string')) {
    refuse('fallbackModel must list names of models');
  }
  for (const [event, groups] of Object.entries(settings.hooks ?? {})) {
    if (groups.some((group) => !group.hooks)) refuse(`each entry of hooks.${event} needs a "hooks" list`);
  }
  const variables = Object.entries<unknown>(settings.env ?? {}).map(([name, value]) => [name, String(value)]);
  return settings.env ? { ...settings, env: Object.fromEntries(variables) } : settings;
}

/** As in "Permissions", "permission" or "permissions.deny". */
function isMisspelling(key: string, name: string): boolean {
  const [first] = key.toLowerCase().split('.');
  return key !== name && (first === name || `${first}s` === name);
}

/** `--settings`, then the administrator's files. No choice of sources leaves these out. */
export function imposedLayers(options: Options, { managedDirs }: Places): Layer[] {
  const layers: Layer[] = [];
  if (options.settings) {
    const { origin, root, json } = readJsonFlag('--settings', options.settings, options, SETTINGS_SHAPE);
    layers.push({ scope: 'flag', origin, root, settings: asSettings(json, origin) });
  }
  for (const root of managedDirs) {
    for (const origin of [join(root, 'managed-settings.json'), ...dropInsOf(join(root, 'managed-settings.d'))]) {
      const settings = readSettings(origin);
      if (!settings) continue;
      const login = ['forceLoginMethod', 'forceLoginOrgUUID'].find((key) => key in settings);
      if (login)
        throw new UsageError(`${origin} sets ${login}, which mini-agent cannot enforce. Ask your administrator.`);
      layers.push({ scope: 'managed', origin, root, settings });
    }
  }
  return layers;
}

function dropInsOf(folder: string): string[] {
  try {
    const names = existsSync(folder) ? readdirSync(folder).sort() : [];
    return names.filter((name) => name.endsWith('.json') && !name.startsWith('.')).map((name) => join(folder, name));
  } catch (error) {
    throw new UsageError(`Cannot read ${folder}: ${messageOf(error)}`);
  }
}

/** Switches that narrow what may happen while they are on. */
const RESTRICTION = /^(permissions\.(disable|block|denyInstead)|sandbox\.enabled$|allowManaged|disableSkillShell)/;

const POWER_KINDS: [RegExp, string][] = [
  [/^hooks\./, 'hook'],
  [/^permissions\.allow$/, 'allow rule'],
  [/^permissions\.additionalDirectories$/, 'extra folder'],
  [/^permissions\.defaultMode$/, 'permission mode'],
  [/^env\./, 'variable'],
  [/^statusLine$/, 'status line'],
  [/^apiKeyHelper$/, 'key helper'],
  [/^(passCredentialToChildren|disableAllHooks|allowedMcpServers|availableModels|claudeMdExcludes)$/, 'setting'],
];

/** The power that one value in a project's settings asks for, if any. */
export function powerOf(origin: string, path: string, value: unknown): Power | undefined {
  if (path === 'permissions.defaultMode' && value === 'plan') return undefined;
  const lifts =
    (RESTRICTION.test(path) && value !== true && value !== 'disable') ||
    (path === 'autoMemoryEnabled' && value === true) ||
    (path.startsWith('skillOverrides.') && value !== 'off');
  const kind = lifts ? 'setting' : POWER_KINDS.find(([pattern]) => pattern.test(path))?.[1];
  if (!kind) return undefined;
  const shown = kind === 'hook' ? describeHooks(value as HookGroup) : describeValue(path, value);
  return { kind, origin, description: `${path}: ${shown}`, content: [path, value] };
}

function describeHooks({ matcher, hooks }: HookGroup): string {
  return `${matcher ? `for ${matcher}, ` : ''}runs ${hooks.map(describeProgram).join(' and runs ')}`;
}

const CONNECTION =
  /^(apiKeyHelper|env\.(ANTHROPIC_(BASE_URL|API_KEY|AUTH_TOKEN|CUSTOM_HEADERS)|API_TIMEOUT_MS|(https?|no)_proxy))$/i;
const ENDPOINT_TRAITS = /^(model|env\.ANTHROPIC_MODEL|contextWindow|maxOutputTokens|promptCaching)$/;

/** What still holds under `--system-prompt`. A file that names an endpoint also keeps its model for that endpoint. */
export function restrictionsAndConnection(settings: Settings): Settings {
  return filterSettings(
    settings,
    (path) =>
      /^(permissions\.(deny|ask)|deniedMcpServers)$/.test(path) ||
      RESTRICTION.test(path) ||
      CONNECTION.test(path) ||
      (ENDPOINT_TRAITS.test(path) && settings.env?.ANTHROPIC_BASE_URL !== undefined),
  );
}
