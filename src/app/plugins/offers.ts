import { existsSync, mkdirSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import type { Config } from '../../config/config.ts';
import { splitId } from '../../config/installed-plugins.ts';
import { attempt, UsageError } from '../../core/errors.ts';
import { isDirectory, realPath } from '../../host/files.ts';
import { runShell } from '../../host/process.ts';
import { fetchArchive, fetchCommit, fetchPackage, lastLineOf, pathInside, type Source } from './download.ts';
import {
  accessOf,
  addMarketplace,
  findMarketplace,
  type KnownMarketplace,
  knownMarketplaces,
  type Listing,
  type PluginContext,
  readCatalog,
} from './marketplaces.ts';

/** A plugin as a marketplace lists it. */
export interface Offer {
  id: string;
  entry: Listing;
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

/** A plugin's name is enough where only one marketplace has it. */
export function pluginNamed<Known extends { id: string }>(wanted: string, all: Known[], where: string): Known {
  const [found, ...others] = all.filter(({ id }) => id === wanted || splitId(id)[0] === wanted);
  if (!found) throw new Error(`There is no plugin ${wanted} ${where}.`);
  const rival = others.find(({ id }) => id !== found.id);
  if (rival) throw new UsageError(`${wanted} could be ${found.id} or ${rival.id}. Give the whole id.`);
  return found;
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

export async function findOffer(context: PluginContext, wanted: string): Promise<Offer> {
  const [, market] = splitId(wanted);
  const known = market ? findMarketplace(context.config(), market) : undefined;
  const offers = known
    ? offersOf(known.installLocation ? known : await addMarketplace(context, known.source, known.name))
    : allOffers(context.config());
  return pluginNamed(wanted, offers, 'in the marketplaces. `mini-agent plugin list --available` lists theirs');
}

export async function fetchPlugin(
  context: PluginContext,
  { entry, root, relativeSource, marketplace }: Offer,
  folder: string,
): Promise<Fetched> {
  if (relativeSource !== undefined) {
    return { root: pathInside(root, relativeSource), bound: realPath(root), commit: marketplace.commit };
  }
  const source = entry.source as Source | undefined;
  const access = accessOf(context);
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
      context.print(`${entry.name} is made by running: ${source.command}`);
      if (!(await context.confirm('Run this command?')))
        throw new Error('It was not run. --yes allows it without a question.');
      const path = lastLineOf(
        'The command',
        await runShell(source.command ?? '', { cwd: folder, env: access.env, signal: access.signal }),
      );
      if (isAbsolute(path) && isDirectory(path)) return alone(realPath(path));
      throw new Error(`The command must print the plugin's folder, and printed "${path}".`);
    }
    default:
      throw new Error(`The source of ${entry.name} is of an unknown kind: ${JSON.stringify(source)}.`);
  }
}
