import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { type Command, Option } from 'commander';
import {
  findInstalled,
  type Installed,
  installedIn,
  isForProject,
  MARKETPLACES,
  ownStore,
  pluginReader,
  splitId,
} from '../../config/installed-plugins.ts';
import { updateJsonFile } from '../../config/json-file.ts';
import { type Source as Scope, SOURCES } from '../../config/settings.ts';
import { counted, oneLine } from '../../core/text.ts';
import { table } from '../table.ts';
import { describePlugin } from './describe.ts';
import { allInstalled, install, remove, switchPlugin, uninstall, update } from './install.ts';
import {
  addMarketplace,
  describeSource,
  findMarketplace,
  knownMarketplaces,
  type PluginContext,
  parseSource,
} from './marketplaces.ts';
import { allOffers, offersOf, pluginNamed } from './offers.ts';

interface Flags {
  scope?: Scope;
  yes?: boolean;
  json?: boolean;
  available?: boolean;
  keepData?: boolean;
}

/** The subcommands of both `mini-agent plugin` and `/plugin`. */
export function withPluginCommands(program: Command, context: PluginContext): Command {
  const agreeing = ({ yes }: Flags): PluginContext => (yes ? { ...context, confirm: async () => true } : context);
  const onPlugin = (name: string, description: string): Command =>
    program
      .command(name)
      .description(description)
      .argument('<plugin>', 'NAME or NAME@MARKETPLACE')
      .addOption(
        new Option('-s, --scope <scope>', 'user: you, everywhere; project: everybody here; local: you, here').choices(
          SOURCES,
        ),
      );

  onPlugin('install', 'show what a plugin runs, then install and enable it')
    .alias('i')
    .option('-y, --yes', 'do not ask')
    .action((wanted: string, flags: Flags) => install(agreeing(flags), wanted, flags.scope ?? 'user'));
  program
    .command('list')
    .description("list the installed plugins, Claude Code's too")
    .option('--available', "list the marketplaces' plugins instead")
    .option('--json', 'print a JSON array')
    .action((flags: Flags) => (flags.available ? listAvailable : listInstalled)(context, flags));
  program
    .command('details <plugin>')
    .description('show what an installed plugin holds and runs')
    .action((wanted: string) => showDetails(context, wanted));
  for (const verb of ['enable', 'disable']) {
    onPlugin(verb, `${verb} an installed plugin`).action(async (wanted: string, { scope }: Flags) => {
      const config = context.config();
      const named = verb === 'disable' ? Object.keys(config.settings.enabledPlugins ?? {}) : [];
      const { id } = pluginNamed(wanted, [...allInstalled(config), ...named.map((id) => ({ id }))], 'installed');
      await switchPlugin(context, id, verb === 'enable', scope);
      context.print(`${id} is ${verb}d.`);
    });
  }
  onPlugin('update', 'fetch its marketplace and the plugin again')
    .option('-y, --yes', 'do not ask')
    .action((wanted: string, flags: Flags) => update(agreeing(flags), wanted, flags.scope));
  onPlugin('uninstall', 'remove a plugin and its data')
    .aliases(['remove', 'rm'])
    .option('--keep-data', 'keep its data folder')
    .action((wanted: string, { scope, keepData }: Flags) => uninstall(context, wanted, scope, keepData));
  withMarketplaceCommands(
    program.command('marketplace').description('add, list, update and remove marketplaces'),
    context,
  );
  return program;
}

function withMarketplaceCommands(program: Command, context: PluginContext): void {
  program
    .command('add <source>')
    .description('add one from a path, OWNER/REPO or a URL')
    .action(async (typed: string) => {
      const added = await addMarketplace(context, parseSource(typed, context.config()));
      context.print(
        `Added the marketplace ${added.name}, with ${counted(offersOf(added).length, 'plugin')}. \`plugin list --available\` lists them.`,
      );
    });
  program
    .command('list')
    .description("list them, Claude Code's too")
    .option('--json', 'print a JSON array')
    .action(({ json }: Flags) => {
      const known = knownMarketplaces(context.config());
      const rows = known.map(({ name, source, owner }) => [name, describeSource(source), `from ${owner}`]);
      context.print(
        json ? asJson(known.map(({ source, ...rest }) => ({ ...source, ...rest }))) : table('Marketplaces', rows),
      );
    });
  program
    .command('update [name]')
    .description('fetch one again, or all that were added here')
    .action(async (wanted?: string) => {
      const config = context.config();
      const own = knownMarketplaces(config).filter(({ owner }) => owner === 'mini-agent');
      if (!wanted && own.length === 0)
        context.print("No marketplace was added here. Name one of Claude Code's to fetch a copy.");
      for (const { name, source } of wanted ? [findMarketplace(config, wanted)] : own) {
        await addMarketplace(context, source, name);
        context.print(`Updated the marketplace ${name}.`);
      }
    });
  program
    .command('remove <name>')
    .alias('rm')
    .description('remove one, and uninstall its plugins')
    .action(async (wanted: string) => {
      const config = context.config();
      const { name, owner } = findMarketplace(config, wanted);
      if (owner !== 'mini-agent') throw new Error(`${name} comes from ${owner}. Remove it there.`);
      const store = ownStore(config);
      for (const one of installedIn(store)) if (splitId(one.id)[1] === name) await remove(context, one);
      await updateJsonFile(join(store, MARKETPLACES), [name], () => undefined);
      rmSync(join(store, 'marketplaces', name), { recursive: true, force: true });
      context.print(`Removed the marketplace ${name}.`);
    });
}

function asJson(value: unknown): string {
  return JSON.stringify(value, null, 2);
}

export function installedHere(context: PluginContext) {
  const config = context.config();
  return allInstalled(config)
    .filter((one) => isForProject(one, config) || config.settings.enabledPlugins?.[one.id])
    .map(({ id, version = 'unknown', scope = 'user', installPath, projectPath, store }) => ({
      id,
      version,
      scope,
      enabled: Boolean(config.settings.enabledPlugins?.[id]),
      installPath,
      projectPath,
      installedBy: store === ownStore(config) ? 'mini-agent' : 'Claude Code',
    }));
}

function listInstalled(context: PluginContext, { json }: Flags): void {
  const plugins = installedHere(context);
  const { withheld } = context.config().trust;
  const awaitsTrust = (id: string): boolean =>
    withheld.some(({ description }) => description === `enabledPlugins.${id}: true`);
  const rows = plugins.map(({ id, version, scope, enabled, installedBy }) => [
    id,
    version,
    scope,
    enabled ? 'enabled' : awaitsTrust(id) ? 'off until you trust this project' : 'disabled',
    `from ${installedBy}`,
  ]);
  context.print(json ? asJson(plugins) : table('Installed plugins', rows));
}

function listAvailable(context: PluginContext, { json }: Flags): void {
  const offers = allOffers(context.config()).map(({ id, entry: { description = '' } }) => ({ id, description }));
  const rows = offers.map(({ id, description }) => [id, oneLine(description, 100)]);
  context.print(json ? asJson(offers) : table('Available plugins', rows));
}

function showDetails(context: PluginContext, wanted: string): void {
  const config = context.config();
  const all = allInstalled(config);
  const { id } = pluginNamed(wanted, all, 'installed');
  const plugin = pluginReader(config)(findInstalled(all, id, config) as Installed);
  context.print(`${id} ${plugin.version ?? ''}, in ${plugin.root}\n${describePlugin(plugin, config).summary}`);
}
