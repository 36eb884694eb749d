import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { JsonObject } from '../core/blocks.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import { splitList } from '../core/lists.ts';
import type { Options } from '../core/options.ts';
import { jsonFlag, readJsonFile } from './json-file.ts';
import { isUserFolder, ownSettingsFile, type Places, projectConfigFolders } from './places.ts';
import { CONNECTION_VARIABLE, cloudsIn } from './providers.ts';
import { describeProgram, describeValue } from './secrets.ts';
import {
  filterSettings,
  type HookGroup,
  type Layer,
  SETTINGS_SHAPE,
  type Settings,
  type Source,
  settingAt,
} from './settings.ts';
import { SETTINGS, type Setting } from './settings-table.ts';
import type { TrustItem } from './trust.ts';
import type { WatchedFiles } from './watched-files.ts';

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
    { scope: 'user', origin: ownSettingsFile(places, 'user'), root: stateDir },
    ...shared.map((folder) => inProject('project', folder, 'settings.json')),
    ...personal.map((folder) => inProject('local', folder, 'settings.local.json')),
    { scope: 'local', origin: ownSettingsFile(places, 'project'), root: cwd },
  ];
}

export function readSettings(path: string): Settings | undefined {
  const json = readJsonFile(path, SETTINGS_SHAPE);
  return json && asSettings(json, path);
}

/** Checks what a shape cannot say. */
export function asSettings(json: JsonObject, origin: string): Settings {
  const settings = json as Settings;
  const problem = Object.entries(json).map(misplacement).find(Boolean) ?? flawIn(settings) ?? flawInProfiles(settings);
  if (problem) throw new UsageError(`${origin}: ${problem}. Correct it and try again.`);
  const variables = Object.entries<unknown>(settings.env ?? {}).map(([name, value]) => [name, String(value)]);
  return settings.env ? { ...settings, env: Object.fromEntries(variables) } : settings;
}

/** A misplaced key would be ignored like any unknown one, and its rules with it. */
function misplacement([key, value]: [string, unknown]): string | undefined {
  if (key === 'deny' || key === 'ask') return `"${key}" belongs inside "permissions"`;
  if (key === 'disallowedTools' && [value].flat().length > 0) return `"${key}" is "deny" inside "permissions"`;
  // As in "Permissions", "permission" or "permissions.deny".
  const [first] = key.toLowerCase().split('.');
  const meant = ['permissions', 'hooks', 'sandbox'].find((name) => key !== name && [first, `${first}s`].includes(name));
  return meant && `"${key}" is no setting. Put what it holds inside "${meant}": { }`;
}

function flawIn({
  contextWindow = 1,
  maxOutputTokens = 1,
  fallbackModel = [],
  hooks = {},
}: Settings): string | undefined {
  for (const [key, count] of Object.entries({ contextWindow, maxOutputTokens })) {
    if (!Number.isInteger(count) || count < 1) return `${key} must be a whole number above 0`;
  }
  if ([fallbackModel].flat().some((name) => typeof name !== 'string')) return 'fallbackModel must list names of models';
  const event = Object.keys(hooks).find((name) => hooks[name]?.some((group) => !group.hooks));
  return event && `each entry of hooks.${event} needs a "hooks" list`;
}

/** A misspelt key would send the work to the default endpoint. */
function flawInProfiles({ profiles = {} }: Settings): string | undefined {
  const known = Object.keys(SETTINGS.profiles.shape['*']);
  for (const [name, profile] of Object.entries(profiles)) {
    const unknown = Object.keys(profile).find((key) => !known.includes(key));
    if (unknown) return `profiles.${name} has "${unknown}", but takes only ${known.join(', ')}`;
    if (!/^\w*$/.test(profile.apiKeyEnv ?? ''))
      return `profiles.${name}.apiKeyEnv must name a variable, not hold a key`;
    const flaw = flawIn(profile);
    if (flaw) return `profiles.${name}.${flaw}`;
  }
  return undefined;
}

/** `--settings`, then the administrator's files. No choice of sources leaves these out. */
export function imposedLayers(options: Options, { managedDirs }: Places, watched: WatchedFiles): Layer[] {
  const layers: Layer[] = [];
  if (options.settings) {
    const { origin, root, read } = jsonFlag('--settings', options.settings, options.cwd, SETTINGS_SHAPE);
    layers.push({ scope: 'flag', origin, root, settings: watched.read(origin, () => asSettings(read(), origin)) });
  }
  for (const root of managedDirs) {
    const dropIns = join(root, 'managed-settings.d');
    for (const origin of [join(root, 'managed-settings.json'), ...watched.read(dropIns, () => dropInsOf(dropIns))]) {
      const settings = watched.read(origin, () => readSettings(origin));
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

/** What one value in a project's settings needs trust for, if anything. `others` are the settings from elsewhere. */
export function trustItemOf(
  origin: string,
  path: string,
  value: unknown,
  others: Settings = {},
): TrustItem | undefined {
  const setting = settingAt(path);
  // What is no setting is never used.
  if (!setting || !widens(setting, path, value, others)) return undefined;
  const { noun: kind = 'setting' } = setting;
  const { matcher, hooks } = value as HookGroup;
  const shown =
    kind === 'hook'
      ? `${matcher ? `for ${matcher}, ` : ''}runs ${hooks.map(describeProgram).join(' and runs ')}`
      : describeValue(path, value);
  return { kind, origin, description: `${path}: ${shown}`, content: [path, value] };
}

function widens({ effect, namesModel }: Setting, path: string, value: unknown, others: Settings): boolean {
  if (namesModel) {
    const names = [value]
      .flat()
      .map(String)
      .flatMap((text) => [text.trim(), ...splitList(text)]);
    return names.some((name) => Object.hasOwn(others.profiles ?? {}, name));
  }
  const elsewhere = others[path as keyof Settings];
  if (effect === 'allow list')
    return Array.isArray(elsewhere) && !elsewhere.some((item) => isDeepStrictEqual(item, value));
  return typeof effect === 'object' ? !effect.includes(value) : !effect;
}

/** What still holds under `--system-prompt`. A file that names an endpoint also keeps its model for that endpoint. */
export function restrictionsAndConnection(settings: Settings): Settings {
  const { env = {} } = settings;
  const namesEndpoint = Boolean(env.ANTHROPIC_BASE_URL || env.OPENAI_BASE_URL) || cloudsIn(env).length > 0;
  return filterSettings(settings, (path) => {
    const holds = /^env\.ANTHROPIC_(DEFAULT_\w+_)?MODEL$/.test(path) ? 'endpoint' : settingAt(path)?.holds;
    return holds === 'endpoint'
      ? namesEndpoint
      : holds === 'always' || (path.startsWith('env.') && CONNECTION_VARIABLE.test(path.slice(4)));
  });
}
