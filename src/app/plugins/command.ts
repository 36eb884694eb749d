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
import { table } from '../config-report.ts';
import { describePlugin } from './describe.ts';
import {
  allInstalled,
  allOffers,
  fullId,
  install,
  offersOf,
  remove,
  switchPlugin,
  uninstall,
  update,
} from './install.ts';
import {
  addMarketplace,
  describeSource,
  findMarketplace,
  knownMarketplaces,
  parseSource,
  type Session,
} from './marketplaces.ts';

interface Flags {
  scope?: Scope;
  yes?: boolean;
  json?: boolean;
  available?: boolean;
  keepData?: boolean;
}

/** The subcommands of both `mini-agent plugin` and `/plugin`. */
export function withPluginCommands(program: Command, session: Session): Command {
  const agreeing = ({ yes }: Flags): Session => (yes ? { ...session, confirm: async () => true } : session);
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
    .action((flags: Flags) => (flags.available ? listAvailable : listInstalled)(session, flags));
  program
    .command('details <plugin>')
    .description('show what an installed plugin holds and runs')
    .action((wanted: string) => showDetails(session, wanted));
  for (const verb of ['enable', 'disable']) {
    onPlugin(verb, `${verb} an installed plugin`).action(async (wanted: string, { scope }: Flags) => {
      const config = session.config();
      const named = verb === 'disable' ? Object.keys(config.settings.enabledPlugins ?? {}) : [];
      const id = fullId(wanted, [...allInstalled(config).map((one) => one.id), ...named], 'installed');
      await switchPlugin(session, id, verb === 'enable', scope);
      session.print(`${id} is ${verb}d.`);
    });
  }
  onPlugin('update', 'fetch its marketplace and the plugin again')
    .option('-y, --yes', 'do not ask')
    .action((wanted: string, flags: Flags) => update(agreeing(flags), wanted, flags.scope));
  onPlugin('uninstall', 'remove a plugin and its data')
    .aliases(['remove', 'rm'])
    .option('--keep-data', 'keep its data folder')
    .action((wanted: string, { scope, keepData }: Flags) => uninstall(session, wanted, scope, keepData));
  withMarketplaceCommands(
    program.command('marketplace').description('add, list, update and remove marketplaces'),
    session,
  );
  return program;
}

function withMarketplaceCommands(program: Command, session: Session): void {
  program
    .command('add <source>')
    .description('add one from a path, OWNER/REPO or a URL')
    .action(async (typed: string) => {
      const added = await addMarketplace(session, parseSource(typed, session.config()));
      session.print(
        `Added the marketplace ${added.name}, with ${counted(offersOf(added).length, 'plugin')}. \`plugin list --available\` lists them.`,
      );
    });
  program
    .command('list')
    .description("list them, Claude Code's too")
    .option('--json', 'print a JSON array')
    .action(({ json }: Flags) => {
      const known = knownMarketplaces(session.config());
      const rows = known.map(({ name, source, owner }) => [name, describeSource(source), `from ${owner}`]);
      session.print(
        json ? asJson(known.map(({ source, ...rest }) => ({ ...source, ...rest }))) : table('Marketplaces', rows),
      );
    });
  program
    .command('update [name]')
    .description('fetch one again, or all that were added here')
    .action(async (wanted?: string) => {
      const config = session.config();
      const own = knownMarketplaces(config).filter(({ owner }) => owner === 'mini-agent');
      if (!wanted && own.length === 0)
        session.print("No marketplace was added here. Name one of Claude Code's to fetch a copy.");
      for (const { name, source } of wanted ? [findMarketplace(config, wanted)] : own) {
        await addMarketplace(session, source, name);
        session.print(`Updated the marketplace ${name}.`);
      }
    });
  program
    .command('remove <name>')
    .alias('rm')
    .description('remove one, and uninstall its plugins')
    .action(async (wanted: string) => {
      const config = session.config();
      const { name, owner } = findMarketplace(config, wanted);
      if (owner !== 'mini-agent') throw new Error(`${name} comes from ${owner}. Remove it there.`);
      const store = ownStore(config);
      for (const one of installedIn(store)) if (splitId(one.id)[1] === name) await remove(session, one);
      await updateJsonFile(join(store, MARKETPLACES), [name], () => undefined);
      rmSync(join(store, 'marketplaces', name), { recursive: true, force: true });
      session.print(`Removed the marketplace ${name}.`);
    });
}

function asJson(value: unknown): string {
  return JSON.stringify(value, null, 2);
}

export function installedHere(session: Session) {
  const config = session.config();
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

function listInstalled(session: Session, { json }: Flags): void {
  const plugins = installedHere(session);
  const { withheld } = session.config().trust;
  const awaitsTrust = (id: string): boolean =>
    withheld.some(({ description }) => description === `enabledPlugins.${id}: true`);
  const rows = plugins.map(({ id, version, scope, enabled, installedBy }) => [
    id,
    version,
    scope,
    enabled ? 'enabled' : awaitsTrust(id) ? 'off until you trust this project' : 'disabled',
    `from ${installedBy}`,
  ]);
  session.print(json ? asJson(plugins) : table('Installed plugins', rows));
}

function listAvailable(session: Session, { json }: Flags): void {
  const offers = allOffers(session.config()).map(({ id, entry: { description = '' } }) => ({ id, description }));
  const rows = offers.map(({ id, description }) => [id, oneLine(description, 100)]);
  session.print(json ? asJson(offers) : table('Available plugins', rows));
}

function showDetails(session: Session, wanted: string): void {
  const config = session.config();
  const all = allInstalled(config);
  const id = fullId(
    wanted,
    all.map((one) => one.id),
    'installed',
  );
  const plugin = pluginReader(config)(findInstalled(all, id, config) as Installed);
  session.print(`${id} ${plugin.version ?? ''}, in ${plugin.root}\n${describePlugin(plugin, config).summary}`);
}
