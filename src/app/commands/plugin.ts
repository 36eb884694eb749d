import { CommanderError, Command as Program } from 'commander';
import { loadConfig } from '../../config/config.ts';
import { UsageError } from '../../core/errors.ts';
import { oneLine, printable } from '../../core/text.ts';
import type { Invocation } from '../command.ts';
import { installedHere, withPluginCommands } from '../plugins/command.ts';
import type { PluginContext } from '../plugins/marketplaces.ts';
import { allOffers } from '../plugins/offers.ts';
import type { Runtime } from '../runtime.ts';
import { splitWords } from '../skills/arguments.ts';
import type { Offered } from './complete.ts';

const YES_OR_NO = [
  { value: 'no', label: 'No' },
  { value: 'yes', label: 'Yes' },
];

export function pluginActions({ config }: Runtime): Offered {
  const ofEach = Object.entries(config.settings.enabledPlugins ?? {}).flatMap(([id, enabled]) =>
    [enabled ? 'disable' : 'enable', 'details', 'update', 'uninstall'].map((verb) => `${verb} ${id}`),
  );
  return ['list', 'install ', 'marketplace add ', 'marketplace list', 'help', ...ofEach];
}

export async function managePlugins(invocation: Invocation): Promise<void> {
  const { runtime, args, signal, inRepl, choose, print } = invocation;
  const { options } = runtime.config;
  const context: PluginContext = {
    config: () => loadConfig(options),
    signal,
    print,
    confirm: async (title) => runtime.ask && (await choose({ title, options: YES_OR_NO }))[0] === 'yes',
  };
  const words = args ? splitWords(args) : inRepl ? await pick(invocation, context) : ['list'];
  if (!words) return;
  const write = (text: string): void => print(text.trimEnd());
  const program = new Program('/plugin')
    .exitOverride()
    .configureOutput({ writeOut: write, writeErr: write, outputError() {} });
  await runtime
    .changeSettings(() => withPluginCommands(program, context).parseAsync(words, { from: 'user' }))
    .catch((error: unknown) => {
      if (!(error instanceof CommanderError)) throw error;
      if (!error.code.startsWith('commander.help')) throw new UsageError(`${error.message}. See /plugin help.`);
    });
}

/** Resolves to the command that the user has chosen from a list of all plugins. */
async function pick({ choose, print }: Invocation, context: PluginContext): Promise<string[] | undefined> {
  const installed = new Map(installedHere(context).map(({ id, enabled }) => [id, enabled]));
  const option = (verb: string, id: string, about: string) => ({
    value: `${verb} ${id}`,
    label: printable(id),
    description: printable(about),
  });
  const options = [
    ...[...installed].map(([id, isOn]) =>
      option(isOn ? 'disable' : 'enable', id, isOn ? 'enabled; Enter disables it' : 'disabled; Enter enables it'),
    ),
    ...allOffers(context.config())
      .filter(({ id }) => !installed.has(id))
      .map(({ id, entry }) => option('install', id, oneLine(`install: ${entry.description ?? ''}`, 120))),
  ];
  if (options.length === 0) {
    print(
      'No plugins yet. Start with /plugin marketplace add <path, OWNER/REPO or URL>. /plugin help lists the commands.',
    );
    return undefined;
  }
  const [answer] = await choose({ title: 'Plugins', options, searchable: true });
  return answer?.split(/ (.*)/s, 2);
}
