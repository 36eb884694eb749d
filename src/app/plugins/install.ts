import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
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
import { UsageError } from '../../core/errors.ts';
import { attempt, isDirectory, isInside, realPath } from '../../host/files.ts';
import { runShell } from '../../host/process.ts';
import { describePlugin } from './describe.ts';
import {
  copyPlugin,
  fetchArchive,
  fetchCommit,
  fetchPackage,
  lastLineOf,
  pathInside,
  type Source,
} from './download.ts';
import {
  addMarketplace,
  checkedName,
  checkPolicy,
  type Entry,
  findMarketplace,
  inStagingFolder,
  type KnownMarketplace,
  knownMarketplaces,
  moveInto,
  readCatalog,
  type Session,
} from './marketplaces.ts';

interface Offer {
  id: string;
  entry: Entry;
  marketplace: KnownMarketplace;
  /** The marketplace's folder, and the plugin's in it where its source is a path. */
  root: string;
  relativeSource?: string;
}

/** `bound` is the folder that the plugin's links may not leave. */
interface Fetched {
  root: string;
  bound: string;
  commit?: string;
}

const DECLARATIONS = [...PART_KEYS, 'strict', 'userConfig', 'defaultEnabled', 'dependencies'];

export function allInstalled(config: Config): Installed[] {
  return storesOf(config).flatMap(installedIn);
}

/** A plugin's name is enough where only one marketplace has it. */
export function fullId(wanted: string, ids: string[], advice: string): string {
  const [id, rival] = new Set(ids.filter((known) => known === wanted || splitId(known)[0] === wanted));
  if (!id) throw new Error(`There is no plugin ${wanted} ${advice}.`);
  if (rival) throw new UsageError(`${wanted} could be ${id} or ${rival}. Give the whole id.`);
  return id;
}

export function offersOf(marketplace: KnownMarketplace): Offer[] {
  if (!marketplace.installLocation) return [];
  const { plugins, root, pluginRoot } = readCatalog(marketplace.installLocation);
  return plugins.map((entry) => {
    const { source } = entry;
    const isBare =
      pluginRoot && typeof source === 'string' && !(source.startsWith('.') && existsSync(join(root, source)));
    const relativeSource = typeof source === 'string' ? (isBare ? join(pluginRoot, source) : source) : undefined;
    return { id: `${entry.name}@${marketplace.name}`, entry, marketplace, root, relativeSource };
  });
}

export function allOffers(config: Config): Offer[] {
  return knownMarketplaces(config).flatMap((marketplace) => attempt(() => offersOf(marketplace)) ?? []);
}

async function findOffer(session: Session, wanted: string): Promise<Offer> {
  const [, market] = splitId(wanted);
  const known = market ? findMarketplace(session.config(), market) : undefined;
  const offers = known
    ? offersOf(known.installLocation ? known : await addMarketplace(session, known.source, known.name))
    : allOffers(session.config());
  const id = fullId(
    wanted,
    offers.map((offer) => offer.id),
    'in the marketplaces. `mini-agent plugin list --available` lists theirs',
  );
  return offers.find((offer) => offer.id === id) as Offer;
}

async function fetchPlugin(
  session: Session,
  { entry, root, relativeSource, marketplace }: Offer,
  folder: string,
): Promise<Fetched> {
  if (relativeSource !== undefined) {
    return { root: pathInside(root, relativeSource), bound: realPath(root), commit: marketplace.commit };
  }
  const source = entry.source as Source | undefined;
  const access = { env: session.config().childEnv, signal: session.signal };
  const alone = (path: string): Fetched => ({ root: path, bound: path });
  mkdirSync(folder);
  switch (source?.source) {
    case 'github':
    case 'url':
    case 'git-subdir': {
      const commit = await fetchCommit(source, folder, access);
      return { root: pathInside(folder, source.path ?? '.'), bound: folder, commit };
    }
    case 'npm':
      return alone(await fetchPackage(source, folder, access));
    case 'archive':
      return alone(await fetchArchive(source, folder, access));
    case 'command': {
      session.print(`${entry.name} is made by running: ${source.command}`);
      if (!(await session.confirm('Run this command?')))
        throw new Error('It was not run. --yes allows it without a question.');
      const path = lastLineOf('The command', await runShell(source.command ?? '', { cwd: folder, ...access }));
      if (isAbsolute(path) && isDirectory(path)) return alone(realPath(path));
      throw new Error(`The command must print the plugin's folder, and printed "${path}".`);
    }
    default:
      throw new Error(`The source of ${entry.name} is of an unknown kind: ${JSON.stringify(source)}.`);
  }
}

/** Fetches a plugin, shows what it runs and stores it. `before` is the installation that an update replaces. */
async function store(
  session: Session,
  offer: Offer,
  before?: Installed,
): Promise<{ stored: Installation; manifest: JsonObject }> {
  const { id, entry, marketplace, relativeSource } = offer;
  const config = session.config();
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
    const { root, bound, commit } = await fetchPlugin(session, offer, join(staging, 'fetched'));
    const staged = staysPut ? root : join(staging, 'plugin');
    if (!staysPut) copyPlugin(root, staged, bound);
    const plugin = loadPlugin(staged, config, id, entryDeclarations);
    const version = String(plugin.version ?? entry.version ?? commit?.slice(0, 12) ?? 'unknown');
    const { summary, runs } = describePlugin(plugin, config);
    const ranBefore = before && attempt(() => describePlugin(pluginReader(config)(before), config).runs);
    if (ranBefore?.join() !== runs.join()) {
      session.print(`${id} (version ${version})\n${summary}`);
      if (runs.length > 0 && (await session.confirm(`Install ${id}?`)) === false)
        throw new Error('Nothing was installed.');
    }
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

export async function install(session: Session, wanted: string, scope: Scope): Promise<void> {
  const offer = await findOffer(session, wanted);
  const { stored, manifest } = await store(session, offer);
  const isOn = manifest.defaultEnabled !== false;
  const config = session.config();
  const projectPath = scope === 'user' ? undefined : config.mainRoot;
  await record(config, offer.id, (all) => [
    ...all.filter((one) => one.scope !== scope || one.projectPath !== projectPath),
    { scope, projectPath, ...stored },
  ]);
  await switchPlugin(session, offer.id, isOn, scope);
  session.print(
    `Installed ${offer.id} (${scope} scope).${isOn ? '' : ` It starts disabled: \`mini-agent plugin enable ${offer.id}\`.`}`,
  );
  for (const needed of [manifest.dependencies ?? []].flat()) {
    const { name, marketplace = offer.marketplace.name } = (isObject(needed) ? needed : { name: needed }) as Record<
      string,
      string
    >;
    const id = splitId(String(name))[1] ? String(name) : `${name}@${marketplace}`;
    if (findInstalled(allInstalled(config), id, config)) continue;
    session.print(`${offer.id} needs ${id}.`);
    await install(session, id, scope);
  }
}

/** Our installations of a plugin that count here. */
function ownInstallations(config: Config, wanted: string, scope: Scope | undefined, forTheirs: string): Installed[] {
  const here = allInstalled(config).filter((one) => isForProject(one, config) && (!scope || one.scope === scope));
  const id = fullId(
    wanted,
    here.map((one) => one.id),
    `installed here${scope ? ` in the ${scope} scope` : ''}`,
  );
  const own = here.filter((one) => one.id === id && one.store === ownStore(config));
  if (own.length > 0) return own;
  throw new Error(`Claude Code installed ${id}, and its files are only read here. \`mini-agent plugin ${forTheirs}.`);
}

export async function update(session: Session, wanted: string, scope?: Scope): Promise<void> {
  const config = session.config();
  const own = ownInstallations(config, wanted, scope, `install ${wanted}\` makes a copy of its own`);
  const before = own[0] as Installed;
  const { name, source } = findMarketplace(config, splitId(before.id)[1] ?? '');
  await addMarketplace(session, source, name);
  const { stored } = await store(session, await findOffer(session, before.id), before);
  await record(config, before.id, (all) => all.map((one) => (own.some(isSame(one)) ? { ...one, ...stored } : one)));
  session.print(
    before.version === stored.version
      ? `${before.id} is up to date (${stored.version}).`
      : `Updated ${before.id} from ${before.version} to ${stored.version}.`,
  );
}

function isSame(one: Installation): (other: Installation) => boolean {
  return ({ scope, projectPath }) => scope === one.scope && projectPath === one.projectPath;
}

export async function uninstall(session: Session, wanted: string, scope?: Scope, keepsData = false): Promise<void> {
  for (const one of ownInstallations(session.config(), wanted, scope, `disable ${wanted}\` turns it off`)) {
    await remove(session, one, keepsData);
  }
}

export async function remove(session: Session, installed: Installed, keepsData = false): Promise<void> {
  const { id, scope } = installed;
  const config = session.config();
  await record(config, id, (all) => all.filter((one) => !isSame(one)(installed)));
  if (isForProject(installed, config)) await switchPlugin(session, id, undefined, scope as Scope);
  if (!keepsData && !findInstalled(allInstalled(config), id, config)) {
    rmSync(dataFolder(config.stateDir, id), { recursive: true, force: true });
  }
  session.print(`Uninstalled ${id} (${scope} scope).`);
}

/** Undefined takes the setting away. Without a scope it takes the weakest that decides the matter here. */
export async function switchPlugin(
  session: Session,
  id: string,
  isOn: boolean | undefined,
  given?: Scope,
): Promise<void> {
  const config = session.config();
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
  const { trust } = session.config();
  const own = trust.withheld.filter(
    (item) => item.origin === path && item.description === `enabledPlugins.${id}: ${isOn}`,
  );
  if (own.length > 0) await trust.save(own);
  const layer = deciding(session.config());
  if (layer && Boolean(layer.settings.enabledPlugins?.[id]) !== isOn) {
    throw new Error(`Saved in ${path}, but ${layer.origin} keeps ${id} ${isOn ? 'off' : 'on'} here.`);
  }
}
