import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import type { Config } from '../../config/config.ts';
import {
  CATALOG,
  catalogPlace,
  MARKETPLACES,
  marketplacesIn,
  ownStore,
  storesOf,
} from '../../config/installed-plugins.ts';
import { readJsonFile, type Shape, updateJsonFile } from '../../config/json-file.ts';
import { resolveTyped } from '../../config/places.ts';
import { maskInText } from '../../config/secrets.ts';
import type { JsonObject } from '../../core/blocks.ts';
import { UsageError } from '../../core/errors.ts';
import { realPath } from '../../host/files.ts';
import { makePrivateFolder } from '../../host/private-files.ts';
import {
  type Access,
  download,
  fetchCommit,
  fetchPackage,
  GITHUB_REPO,
  gitUrlOf,
  pathInside,
  type Source,
} from './download.ts';

/** What the plugin commands need of the front end that runs them. */
export interface PluginContext {
  /** As the files are now. */
  config(): Config;
  signal: AbortSignal;
  print(text: string): void;
  /** Undefined where there is nobody to ask. */
  confirm(question: string): Promise<boolean | undefined>;
}

export interface KnownMarketplace {
  name: string;
  source: Source;
  /** Absent while only the settings name it. */
  installLocation?: string;
  commit?: string;
  owner: 'mini-agent' | 'Claude Code' | 'the settings';
}

export interface Listing extends JsonObject {
  name: string;
  source: string | Source;
  description?: string;
  version?: string;
}

interface Catalog {
  name: string;
  plugins: Listing[];
  /** What relative sources start from. */
  root: string;
  pluginRoot: string;
}

const CATALOG_SHAPE: Shape = {
  name: 'string',
  metadata: { pluginRoot: 'string' },
  plugins: [{ name: 'string', source: 'string or object', description: 'string', version: 'string or number' }],
};

export function accessOf({ config, signal, print }: PluginContext): Access {
  return { env: config().childEnv, signal, warn: print };
}

/** A name becomes a folder's. */
export function checkedName(name: string | undefined, kind: string): string {
  if (name && /^[\p{L}\p{N}][\p{L}\p{N}._-]*$/u.test(name)) return name;
  throw new Error(`"${name ?? ''}" cannot name a ${kind}. A name holds letters, digits, dots, - and _.`);
}

export function readCatalog(location: string): Catalog {
  const { file, root } = catalogPlace(location);
  const json = readJsonFile(file, CATALOG_SHAPE);
  if (!json?.plugins) throw new Error(`This is no marketplace: it needs a ${CATALOG} with a list of "plugins".`);
  const { name, plugins, metadata } = json as { name?: string; plugins: Listing[]; metadata?: { pluginRoot?: string } };
  return { name: checkedName(name, 'marketplace'), plugins, root, pluginRoot: metadata?.pluginRoot ?? '' };
}

export function knownMarketplaces(config: Config): KnownMarketplace[] {
  const [ours, theirs] = storesOf(config).map(marketplacesIn);
  const all = Object.entries({
    'mini-agent': ours,
    'Claude Code': theirs,
    'the settings': config.settings.extraKnownMarketplaces,
  })
    .flatMap(([owner, table = {}]) =>
      Object.entries(table).map(([name, known]) => ({ ...known, name, owner }) as KnownMarketplace),
    )
    .filter(({ source }) => source);
  return all.filter((one) => one === all.find(({ name }) => name === one.name));
}

export function findMarketplace(config: Config, wanted: string): KnownMarketplace {
  const found = knownMarketplaces(config).find(({ name }) => name === wanted);
  if (found) return found;
  throw new Error(`There is no marketplace ${wanted}. Add it with \`mini-agent plugin marketplace add <source>\`.`);
}

/** Reads what the user typed: a path, OWNER/REPO or a URL. A `#ref`, or `@ref` after a repository, picks a branch or tag. */
export function parseSource(typed: string, { cwd, home }: Config): Source {
  const path = resolveTyped(cwd, home, typed);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats) return { source: stats.isFile() ? 'file' : 'directory', path: realPath(path) };
  const [repo = '', tag] = typed.split(/[@#]/);
  if (GITHUB_REPO.test(repo)) return { source: 'github', repo, ref: tag };
  const [url = '', ref] = typed.split('#');
  if (/^https?:\/\/.*\.json(\?.*)?$/.test(url)) return { source: 'url', url };
  if (/^((https?|ssh):\/\/|[\w.-]+@[\w.-]+:)/.test(url)) return { source: 'git', url, ref };
  if (typed.startsWith('npm:')) return { source: 'npm', package: typed.slice('npm:'.length) };
  throw new UsageError(`${maskInText(typed)} is no folder, file, OWNER/REPO or URL of a marketplace.`);
}

/** The same for every spelling of one repository. */
function placeOf(source: Source): string {
  const url = gitUrlOf(source).replace(/^\w+:\/\/|\.git\/?$|\/$/g, '');
  return (
    url
      .replace(/^[^/]*@/, '')
      .replace(/:(?!\d+\/)/, '/')
      .toLowerCase() ||
    (source.package ?? source.path ?? '')
  );
}

export function describeSource(source: Source): string {
  return placeOf(source) + (source.ref ? `#${source.ref}` : '');
}

/** An administrator may limit where plugins come from. */
export function checkPolicy({ settings }: Config, source: Source): void {
  const place = placeOf(source);
  const covers = ({ hostPattern, pathPattern, ...rule }: JsonObject): boolean => {
    if (typeof hostPattern === 'string') return new RegExp(hostPattern).test(place.split('/')[0] ?? '');
    if (typeof pathPattern === 'string') return place.startsWith('/') && new RegExp(pathPattern).test(place);
    const ruled = placeOf(rule as Source);
    const isPlace = ruled.endsWith('/*') ? place.startsWith(ruled.slice(0, -1)) : ruled === place;
    return isPlace && (['ref', 'path'] as const).every((key) => rule[key] === undefined || rule[key] === source[key]);
  };
  if (settings.blockedMarketplaces?.some(covers))
    throw new Error(`The setting blockedMarketplaces rules out ${place}.`);
  if (settings.strictKnownMarketplaces?.some(covers) === false) {
    throw new Error(`The setting strictKnownMarketplaces does not list ${place}.`);
  }
}

/** Works in a new folder in the store, so that a failure leaves what was there. */
export async function inStagingFolder<Result>(
  config: Config,
  work: (folder: string) => Promise<Result>,
): Promise<Result> {
  makePrivateFolder(ownStore(config));
  const folder = realPath(mkdtempSync(join(ownStore(config), '.staging-')));
  return work(folder).finally(() => rmSync(folder, { recursive: true, force: true }));
}

export function moveInto(target: string, staged: string): void {
  mkdirSync(dirname(target), { recursive: true });
  if (existsSync(target)) renameSync(target, `${staged}.replaced`);
  renameSync(staged, target);
}

/** Fetches a marketplace, for the first time or again, and records it. A folder or file stays where it is. */
export async function addMarketplace(
  context: PluginContext,
  source: Source,
  expected?: string,
): Promise<KnownMarketplace> {
  const config = context.config();
  checkPolicy(config, source);
  return inStagingFolder(config, async (staging) => {
    const isLocal = source.source === 'directory' || source.source === 'file';
    const { root, file, commit } = isLocal
      ? { root: resolveTyped(config.mainRoot, config.home, source.path ?? ''), file: '', commit: undefined }
      : await fetchMarketplace(source, join(staging, 'fetched'), accessOf(context));
    const listed = readCatalog(join(root, file)).name;
    const name = checkedName(expected ?? listed, 'marketplace');
    const rival = knownMarketplaces(config).find(
      (known) => known.name === name && placeOf(known.source) !== placeOf(source),
    );
    if (rival && !expected) {
      throw new Error(
        `${rival.owner} already has a marketplace named ${name}, from ${describeSource(rival.source)}. Remove that first.`,
      );
    }
    const folder = isLocal ? root : join(ownStore(config), 'marketplaces', name);
    if (!isLocal) moveInto(folder, root);
    const record = { source, installLocation: join(folder, file), commit, lastUpdated: new Date().toISOString() };
    await updateJsonFile(join(ownStore(config), MARKETPLACES), [name], () => record);
    return { ...record, name, owner: 'mini-agent' };
  });
}

async function fetchMarketplace(
  source: Source,
  folder: string,
  access: Access,
): Promise<{ root: string; file: string; commit?: string }> {
  mkdirSync(folder);
  switch (source.source) {
    case 'url':
      writeFileSync(join(folder, 'marketplace.json'), await download(source.url ?? '', access));
      return { root: folder, file: 'marketplace.json' };
    case 'npm':
      return { root: await fetchPackage(source, folder, access), file: '' };
    case 'github':
    case 'git': {
      const commit = await fetchCommit(source, folder, access);
      rmSync(join(folder, '.git'), { recursive: true });
      return { root: folder, file: relative(folder, pathInside(folder, source.path ?? '.')), commit };
    }
    default:
      throw new Error(`A marketplace's source cannot be of the kind "${source.source}".`);
  }
}
