import type { Config } from '../config/config.ts';
import { shortPath } from '../config/places.ts';
import { describeValue, mask, maskInText } from '../config/secrets.ts';
import { listSettings, settingAt } from '../config/settings.ts';
import { SETTINGS, type Setting } from '../config/settings-table.ts';
import { countItems } from '../config/trust.ts';
import { listHooks } from '../hooks/list.ts';
import type { Runtime } from './runtime.ts';
import { type Row, table } from './table.ts';

/** The variables whose values are shown. Any other may hold a secret. */
const OPEN_VARIABLES = /^ANTHROPIC_(BASE_URL|(DEFAULT_\w+_)?MODEL)$/;

export function connectionRows(config: Config, connection = config.connection): Row[] {
  const { provider, profile, baseUrl, source, credential, secondKey, withheld, headers } = connection;
  const shorten = (text: string): string => text.replace(/\/.*/, (path) => shortPath(config, path));
  return [
    ...(provider !== 'anthropic' || profile ? [['provider', provider, profile && `profile ${profile}`]] : []),
    ['endpoint', baseUrl.origin + baseUrl.pathname.replace(/\/$/, ''), shorten(source)],
    [
      'credential',
      credential?.masked ?? 'none',
      shorten(credential?.source ?? (withheld ? `${withheld} belongs to another address` : '')),
    ],
    ...(secondKey ? [['credential', secondKey.masked, shorten(secondKey.source)]] : []),
    ...Object.keys(headers).map((name) => ['header', `${name}: ****`]),
  ];
}

/** The start of a setting's dotted path, if mini-agent does not use that setting. */
export function unusedKey(path: string): string | undefined {
  return settingAt(path) ? undefined : path.split('.', 2).join('.');
}

function showVariable(name: string, value: string): string {
  return OPEN_VARIABLES.test(name) ? maskInText(value) : mask(value);
}

/** Each value in force, with what set it. A list shows one item a row, since lists add up. */
export function settingRows(config: Config): Row[] {
  const { options, layers } = config;
  const rows = new Map<string, Row>();
  const add = (path: string, value: unknown, origin: string): void => {
    const unused = unusedKey(path);
    if (unused) return void rows.set(unused, [unused, '(not used)', origin]);
    const shown = path.startsWith('env.') ? showVariable(path.slice(4), String(value)) : describeValue('', value);
    rows.set(Array.isArray(settingAt(path)?.shape) ? `${path} ${shown}` : path, [path, shown, origin]);
  };
  for (const { settings, origin } of layers) {
    for (const [path, value] of listSettings({ ...settings, hooks: {} })) add(path, value, shortPath(config, origin));
  }
  for (const [path, { option, whole }] of Object.entries<Setting>(SETTINGS)) {
    const given = option && options[option];
    const flag = `--${option?.replace(/[A-Z]/g, '-$&').toLowerCase()}`;
    for (const value of whole ? [given] : [given].flat()) if (value) add(path, value, flag);
  }
  return [...rows.values()].sort(([a = ''], [b = '']) => Number(a > b) - Number(a < b));
}

function inheritedRows({ options, connection }: Config): Row[] {
  const used = [connection.source, connection.credential?.source, connection.secondKey?.source, 'ANTHROPIC_MODEL'];
  if (Object.keys(connection.headers).length > 0) used.push('ANTHROPIC_CUSTOM_HEADERS');
  const isUsed = (name: string): boolean =>
    used.includes(name) ||
    name.startsWith('ANTHROPIC_DEFAULT_') ||
    (/_(PROJECT_ID|RESOURCE)$/.test(name) && name.includes(connection.provider.toUpperCase()));
  return Object.entries(options.env).flatMap(([name, value]) =>
    name.startsWith('ANTHROPIC_') && value ? [[name, showVariable(name, value), isUsed(name) ? '' : 'not used']] : [],
  );
}

function hookRows(config: Config): Row[] {
  return listHooks(config).map(({ event, matcher, label, origin, off }) => [
    matcher ? `${event}(${matcher})` : event,
    maskInText(label),
    shortPath(config, origin),
    off ? `off: ${off}` : '',
  ]);
}

function serverRows(config: Config): Row[] {
  const { servers, skipped } = config.mcp;
  return [
    ...servers.map(({ name, origin, definition: { command, args, url, env, headers } }) => {
      const hidden = [env, headers].flatMap((values) => Object.keys(values ?? {})).map((key) => `${key}=****`);
      const target = typeof url === 'string' ? url.replace(/\?.*/, '?****') : [command, args].flat().join(' ').trim();
      return [name, [maskInText(target), ...hidden].join(' '), shortPath(config, origin)];
    }),
    ...skipped.map(({ name, path, reason }) => [
      name,
      reason.replace(`MCP server ${name}`, 'off'),
      shortPath(config, path),
    ]),
  ];
}

export function trustSummary({ trust, options }: Config): string {
  const parts = [
    trust.granted.length > 0 && `on${options.trustProject ? ' by --trust-project' : ''}: ${countItems(trust.granted)}`,
    trust.withheld.length > 0 && `off: ${countItems(trust.withheld)} (see \`mini-agent trust --show\`)`,
  ];
  return parts.filter(Boolean).join('; ') || 'nothing needs it';
}

/** All that can be told from the files, flags and variables alone. */
export function describeConfig(config: Config): string {
  const sources: Row[] = [
    ['project', config.projectRoot],
    ['state folder', shortPath(config, config.stateDir)],
    ['discovered', [...config.sources].join(', ') || 'nothing'],
    ['trust', trustSummary(config)],
    ...config.layers.flatMap(({ scope, origin }) =>
      scope === 'plugin' ? [] : [[`${scope} settings`, shortPath(config, origin)]],
    ),
    ...config.plugins.map(({ name, root }) => [`plugin ${name}`, shortPath(config, root)]),
  ];
  return [
    table('Sources', sources),
    table('Connection', connectionRows(config)),
    table('Inherited variables', inheritedRows(config)),
    table('Settings', settingRows(config)),
    table('Hooks', hookRows(config)),
    table('MCP servers', serverRows(config)),
  ].join('\n\n');
}

/** What the settings come to. */
export function describeAgent({ agent }: Runtime): string {
  const tools = agent.tools();
  const names = (deferred: boolean): string =>
    tools.flatMap((tool) => (Boolean(tool.deferred) === deferred ? tool.name : [])).join(', ') || 'none';
  return table('In effect', [
    ['model', agent.tuning.model.id],
    ['mode', agent.gate.mode],
    ['tools', names(false)],
    ['deferred tools', names(true)],
  ]);
}

/** The names of those that differ. */
export function changedSettings(one: Config, other: Config): string[] {
  const namesByValue = ({ settings, mcp }: Config): Map<string, string> =>
    new Map(
      [...listSettings(settings), ['MCP servers', mcp.servers] as const].map((pair) => [JSON.stringify(pair), pair[0]]),
    );
  const [was, is] = [namesByValue(one), namesByValue(other)];
  return [...new Set([...was, ...is].flatMap(([value, name]) => (was.has(value) && is.has(value) ? [] : name)))];
}
