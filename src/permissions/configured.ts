import type { AgentType } from '../config/definitions.ts';
import { type Places, resolveTyped } from '../config/places.ts';
import { type Layer, type Settings, type Source } from '../config/settings.ts';
import type { Trust } from '../config/trust.ts';
import type { Options } from '../core/options.ts';
import type { Mode } from '../core/permission.ts';
import { realPath } from '../host/files.ts';
import { autoBan, startingMode } from './modes.ts';
import { anchorsOf, BEHAVIORS, describeFlaw, parseRules, type Rule, restricts } from './rules.ts';
import { readSandboxSettings, type SandboxSettings } from './sandbox-settings.ts';
import { idleSandboxSettings, type Unsupported, unsupportedRestrictions } from './unsupported.ts';

/** The parts of the configuration that judgements depend on. */
export interface GateConfig extends Places {
  layers: readonly Layer[];
  settings: Pick<Settings, 'permissions'>;
  sources: ReadonlySet<Source>;
  trust: Trust;
  plugins: readonly { root: string }[];
  memory: { personal: boolean };
  childEnv: Record<string, string>;
  mcp: { servers: unknown };
  catalog: Record<'skills' | 'agentTypes', () => readonly { hooks?: unknown }[]>;
}

export type PermissionFlags = Pick<
  Options,
  | 'permissionMode'
  | 'allowDangerouslySkipPermissions'
  | 'allowedTools'
  | 'disallowedTools'
  | 'addDir'
  | 'audience'
  | 'sessionPersistence'
>;

/** What the settings say about permissions. */
export interface Permissions {
  config: GateConfig;
  rules: Rule[];
  directories: string[];
  /** Until the user chooses one. */
  mode: Mode;
  /** Nobody has asked for the mode, so it gives way where there is no sandbox. */
  isModeImplied: boolean;
  autoBan: string | undefined;
  sandbox: SandboxSettings;
  unsupported: Unsupported[];
  /** The files whose allow rules count. Absent when all do. */
  managedOrigins?: string[];
  notices: string[];
}

/** Throws for what cannot be used. The limits of `agentType` hold for the whole run; it can never widen anything. */
export function readPermissions(config: GateConfig, flags: PermissionFlags, agentType?: AgentType): Permissions {
  const { layers } = config;
  const { defaultMode, additionalDirectories = [] } = config.settings.permissions ?? {};
  const typeMode = ['plan', 'dontAsk'].find((mode) => mode === agentType?.permissionMode);
  const notices: string[] = [];
  const managed = layers.filter(({ scope }) => scope === 'managed');
  const chosen = startingMode(layers, flags.permissionMode || typeMode, defaultMode, (text) => notices.push(text));
  const mode = chosen ?? (flags.audience === 'repl' ? 'auto' : 'default');
  const ban = autoBan(layers, flags.sessionPersistence !== false);
  if (ban && (chosen === 'auto' || (mode === 'auto' && flags.sessionPersistence === false)))
    notices.push(`${ban} Starting in default mode.`);
  const permissions: Permissions = {
    config,
    rules: [
      ...layers.flatMap(({ settings, origin, root }) =>
        BEHAVIORS.flatMap((behavior) =>
          parseRules(settings.permissions?.[behavior], { behavior, origin }, anchorsOf(config, root)),
        ),
      ),
      ...(agentType
        ? parseRules(
            agentType.disallowedTools,
            { behavior: 'deny', origin: agentType.origin },
            anchorsOf(config, config.projectRoot),
          )
        : []),
    ],
    directories: [config.projectRoot, ...additionalDirectories.map((folder) => folderNamed(config, folder))],
    mode,
    isModeImplied: !chosen,
    autoBan: ban,
    sandbox: readSandboxSettings(config),
    unsupported: unsupportedRestrictions(layers),
    managedOrigins: managed.some(({ settings }) => settings.allowManagedPermissionRulesOnly)
      ? managed.map(({ origin }) => origin)
      : undefined,
    notices,
  };
  notices.push(
    ...permissions.unsupported.map(({ notice }) => notice),
    ...idleSandboxSettings(layers),
    ...ruleNotices(permissions, [...permissions.rules, ...flagRules(config, flags)]),
  );
  return permissions;
}

export function flagRules(places: Places, { allowedTools, disallowedTools }: PermissionFlags): Rule[] {
  return [
    ...parseRules(disallowedTools, { behavior: 'deny', origin: '--disallowedTools' }, anchorsOf(places)),
    ...parseRules(allowedTools, { behavior: 'allow', origin: '--allowedTools' }, anchorsOf(places)),
  ];
}

function ruleNotices(permissions: Permissions, rules: Rule[]): string[] {
  const flawed = rules.filter(({ flaw }) => flaw);
  const [useless, ...more] = flawed.filter((rule) => !restricts(rule));
  const isOverruled = rules.some((rule) => !rule.flaw && !counts(permissions, rule));
  return [
    ...flawed
      .filter(restricts)
      .map((rule) => `${describeFlaw(rule)} Until it is corrected, every ${rule.tool} call needs approval.`),
    ...(useless
      ? [`${describeFlaw(useless)} It is left out${more.length > 0 ? `, like ${more.length} more` : ''}.`]
      : []),
    ...(isOverruled
      ? ['The managed settings have allowManagedPermissionRulesOnly, so only their allow rules count.']
      : []),
  ];
}

export function counts({ managedOrigins }: Permissions, rule: Rule): boolean {
  return restricts(rule) || (!rule.flaw && (managedOrigins?.includes(rule.origin) ?? true));
}

export function folderNamed({ cwd, home }: Places, name: string): string {
  return realPath(resolveTyped(cwd, home, name));
}
