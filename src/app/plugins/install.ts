import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Config } from '../../config/config.ts';
import {
  findInstalled,
  INSTALLED,
  type Installation,
  type Installed,
  installedIn,
  isForProject,
  ownStore,
  pluginReader,
  splitId,
  storesOf,
} from '../../config/installed-plugins.ts';
import { updateJsonFile } from '../../config/json-file.ts';
import { ownSettingsFile } from '../../config/places.ts';
import { dataFolder, loadPlugin, PART_KEYS } from '../../config/plugins.ts';
import type { Source as Scope } from '../../config/settings.ts';
import { isObject, type JsonObject } from '../../core/blocks.ts';
import { attempt } from '../../core/errors.ts';
import { isInside } from '../../host/files.ts';
import { describePlugin } from './describe.ts';
import { copyPlugin } from './download.ts';
import {
  addMarketplace,
  checkedName,
  checkPolicy,
  findMarketplace,
  inStagingFolder,
  moveInto,
  type PluginContext,
} from './marketplaces.ts';
import { fetchPlugin, findOffer, type Offer, pluginNamed } from './offers.ts';

interface Placement {
  scope: Scope;
  /** The plugins that depend on this one and wait for it. It may depend on them in turn. */
  waiting: string[];
  /** The installation that an update replaces. */
  before?: Installed;
}

const DECLARATIONS = [...PART_KEYS, 'strict', 'userConfig', 'defaultEnabled', 'dependencies'];

export function allInstalled(config: Config): Installed[] {
  return storesOf(config).flatMap(installedIn);
}

/** Fetches a plugin, shows what it runs, and stores it once it has what it depends on. */
async function store(
  context: PluginContext,
  offer: Offer,
  placement: Placement,
): Promise<{ stored: Installation; manifest: JsonObject }> {
  const { id, entry, marketplace, relativeSource } = offer;
  const { before } = placement;
  const config = context.config();
  checkPolicy(config, marketplace.source);
  const home = join(
    ownStore(config),
    'cache',
    checkedName(marketplace.name, 'marketplace'),
    checkedName(entry.name, 'plugin'),
  );
  const declared = Object.entries(entry).filter(([key]) => DECLARATIONS.includes(key));
  const entryDeclarations: JsonObject = { ...Object.fromEntries(declared), relativeSource };
  const staysPut = relativeSource !== undefined && /^(directory|file)$/.test(marketplace.source.source);
  return inStagingFolder(config, async (staging) => {
    const { root, bound, commit } = await fetchPlugin(context, offer, join(staging, 'fetched'));
    const staged = staysPut ? root : join(staging, 'plugin');
    if (!staysPut) copyPlugin(root, staged, bound);
    const plugin = loadPlugin(staged, config, id, entryDeclarations);
    const version = String(plugin.version ?? entry.version ?? commit?.slice(0, 12) ?? 'unknown');
    const { summary, runs } = describePlugin(plugin, config);
    const ranBefore = before && attempt(() => describePlugin(pluginReader(config)(before), config).runs);
    if (ranBefore?.join() !== runs.join()) {
      context.print(`${id} (version ${version})\n${summary}`);
      if (runs.length > 0 && (await context.confirm(`Install ${id}?`)) === false)
        throw new Error('Nothing was installed.');
    }
    await meetDependencies(context, offer, plugin.manifest, placement);
    const installPath = staysPut ? root : join(home, version.replace(/[^\w.+-]|^\./g, '-') || 'unknown');
    if (!staysPut) moveInto(installPath, staged);
    return { stored: { installPath, version, entryDeclarations }, manifest: plugin.manifest };
  });
}

/** Changes the list of one plugin's installations, and removes the copies that none of them uses any more. */
async function record(config: Config, id: string, change: (all: Installation[]) => Installation[]): Promise<void> {
  const list = join(ownStore(config), INSTALLED);
  let unused: string[] = [];
  await updateJsonFile(list, ['version'], () => 2);
  await updateJsonFile(list, ['plugins', id], (current = []) => {
    const before = current as Installation[];
    const after = change(before);
    unused = before.flatMap(({ installPath = '' }) =>
      after.some((one) => one.installPath === installPath) ? [] : installPath,
    );
    return after.length > 0 ? after : undefined;
  });
  for (const path of unused)
    if (isInside(join(ownStore(config), 'cache'), path)) rmSync(path, { recursive: true, force: true });
}

export async function install(
  context: PluginContext,
  wanted: string,
  scope: Scope,
  waiting: string[] = [],
): Promise<void> {
  const offer = await findOffer(context, wanted);
  const { stored, manifest } = await store(context, offer, { scope, waiting });
  const isOn = manifest.defaultEnabled !== false;
  const config = context.config();
  const projectPath = scope === 'user' ? undefined : config.mainRoot;
  await record(config, offer.id, (all) => [
    ...all.filter((one) => !isSamePlace(one, { scope, projectPath })),
    { scope, projectPath, ...stored },
  ]);
  await switchPlugin(context, offer.id, isOn, scope);
  context.print(
    `Installed ${offer.id} (${scope} scope).${isOn ? '' : ` It starts disabled: \`mini-agent plugin enable ${offer.id}\`.`}`,
  );
}

/** Installs the missing ones, and asks about one whose version does not fit. */
async function meetDependencies(
  context: PluginContext,
  { id, marketplace }: Offer,
  manifest: JsonObject,
  { scope, waiting }: Placement,
): Promise<void> {
  const config = context.config();
  const installed = (wanted: string): Installed | undefined => findInstalled(allInstalled(config), wanted, config);
  for (const needed of [manifest.dependencies ?? []].flat()) {
    const {
      name,
      marketplace: from = marketplace.name,
      version: range,
    } = (isObject(needed) ? needed : { name: needed }) as Record<string, string>;
    const neededId = splitId(String(name))[1] ? String(name) : `${name}@${from}`;
    if ([id, ...waiting].includes(neededId)) continue;
    if (!installed(neededId)) {
      context.print(`${id} needs ${neededId}.`);
      await install(context, neededId, scope, [id, ...waiting]);
    }
    const version = installed(neededId)?.version;
    if (!range || !(await isOutside(range, version))) continue;
    context.print(`${id} asks for ${neededId} ${range}, and the version here is ${version}.`);
    if (!(await context.confirm(`Install ${id} all the same?`)))
      throw new Error(`${id} was not installed. Update ${neededId} first, or pass --yes to take it as it is.`);
  }
}

/** False for a version that no range can speak of, such as a commit. */
async function isOutside(range: string, version = ''): Promise<boolean> {
  const { default: semver } = await import('semver');
  return semver.valid(version) !== null && !semver.satisfies(version, String(range));
}

/** Our installations of a plugin that count here. */
function ownInstallations(config: Config, wanted: string, scope: Scope | undefined, forTheirs: string): Installed[] {
  const here = allInstalled(config).filter((one) => isForProject(one, config) && (!scope || one.scope === scope));
  const { id } = pluginNamed(wanted, here, `installed here${scope ? ` in the ${scope} scope` : ''}`);
  const own = here.filter((one) => one.id === id && one.store === ownStore(config));
  if (own.length > 0) return own;
  throw new Error(`Claude Code installed ${id}, and its files are only read here. \`mini-agent plugin ${forTheirs}.`);
}

export async function update(context: PluginContext, wanted: string, scope?: Scope): Promise<void> {
  const config = context.config();
  const own = ownInstallations(config, wanted, scope, `install ${wanted}\` makes a copy of its own`);
  const before = own[0] as Installed;
  const { name, source } = findMarketplace(config, splitId(before.id)[1] ?? '');
  await addMarketplace(context, source, name);
  const placement = { scope: (before.scope ?? 'user') as Scope, waiting: [], before };
  const { stored } = await store(context, await findOffer(context, before.id), placement);
  await record(config, before.id, (all) =>
    all.map((one) => (own.some((other) => isSamePlace(one, other)) ? { ...one, ...stored } : one)),
  );
  context.print(
    before.version === stored.version
      ? `${before.id} is up to date (${stored.version}).`
      : `Updated ${before.id} from ${before.version} to ${stored.version}.`,
  );
}

function isSamePlace(one: Installation, other: Installation): boolean {
  return one.scope === other.scope && one.projectPath === other.projectPath;
}

export async function uninstall(
  context: PluginContext,
  wanted: string,
  scope?: Scope,
  keepsData = false,
): Promise<void> {
  for (const one of ownInstallations(context.config(), wanted, scope, `disable ${wanted}\` turns it off`)) {
    await remove(context, one, keepsData);
  }
}

export async function remove(context: PluginContext, installed: Installed, keepsData = false): Promise<void> {
  const { id, scope } = installed;
  const config = context.config();
  await record(config, id, (all) => all.filter((one) => !isSamePlace(one, installed)));
  if (isForProject(installed, config)) await switchPlugin(context, id, undefined, scope as Scope);
  if (!keepsData && !findInstalled(allInstalled(config), id, config)) {
    rmSync(dataFolder(config.stateDir, id), { recursive: true, force: true });
  }
  context.print(`Uninstalled ${id} (${scope} scope).`);
}

/** Undefined takes the setting away. Without a scope it takes the weakest that decides the matter here. */
export async function switchPlugin(
  context: PluginContext,
  id: string,
  isOn: boolean | undefined,
  given?: Scope,
): Promise<void> {
  const config = context.config();
  const deciding = ({ layers }: Config) =>
    layers.findLast(({ settings }) => settings.enabledPlugins?.[id] !== undefined);
  const scope = given ?? (/^(project|local)$/.test(deciding(config)?.scope ?? '') ? 'local' : 'user');
  const path = {
    user: ownSettingsFile(config, 'user'),
    project: join(config.projectRoot, '.claude/settings.json'),
    local: ownSettingsFile(config, 'project'),
  }[scope];
  await updateJsonFile(path, ['enabledPlugins', id], () => isOn);
  if (isOn === undefined) return;
  // The user has just made this choice, so it needs no second look.
  const { trust } = context.config();
  const own = trust.withheld.filter(
    (item) => item.origin === path && item.description === `enabledPlugins.${id}: ${isOn}`,
  );
  if (own.length > 0) await trust.save(own);
  const layer = deciding(context.config());
  if (layer && Boolean(layer.settings.enabledPlugins?.[id]) !== isOn) {
    throw new Error(`Saved in ${path}, but ${layer.origin} keeps ${id} ${isOn ? 'off' : 'on'} here.`);
  }
}
