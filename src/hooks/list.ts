import type { IdleGuards } from '../config/idle-guards.ts';
import { urlMatches } from '../config/mcp-servers.ts';
import { maskInText } from '../config/secrets.ts';
import type { HookHandler, Layer, Settings } from '../config/settings.ts';
import { attempt } from '../core/errors.ts';
import { type FrontmatterHooks, GUARD_EVENTS, type HookCallback, type HookEvent } from '../core/hook.ts';
import type { Options } from '../core/options.ts';
import { clip, isNear } from '../core/text.ts';
import { toolMeantBy } from '../core/tool.ts';
import { isInside } from '../host/files.ts';
import { EVENTS, isAboutCall } from './events.ts';
import { HANDLERS } from './handlers.ts';

export interface Hook {
  event: string;
  matcher: string;
  /** The settings file or plugin. */
  origin: string;
  /** The command, or what stands in its place. */
  label: string;
  /** Why it will not run. */
  off?: string;
  /** It is off against the user's wish, so as a guard it approves nothing. */
  broken?: boolean;
  /** Its whole source is left out, which has a notice of its own. */
  idle?: boolean;
  handler: HookHandler;
  /** Where it runs: the folder that holds its `.claude`, or the project's root. Never where `cd` has led. */
  folder: string;
  /** A plugin's. */
  variables?: Record<string, string>;
  callback?: HookCallback;
}

export interface HookSources {
  projectRoot: string;
  layers: readonly Layer[];
  idleGuards: readonly IdleGuards[];
  settings: Pick<Settings, 'allowedHttpHookUrls'>;
  options: Pick<Options, 'hookCallbacks'>;
}

const EXACT_NAMES = /^[\w\s,|-]+$/;
/** Older names that matchers still use. */
const ALIASES: Record<string, string> = { Agent: 'Task' };

export function matcherCovers(matcher: string, subject: string): boolean {
  if (matcher === '' || matcher === '*') return true;
  const names = [subject, ALIASES[subject] ?? subject];
  const isNamed = (name: string): boolean =>
    names.some((own) => own.toLowerCase() === name.toLowerCase()) || toolMeantBy(name) === subject;
  if (EXACT_NAMES.test(matcher)) return matcher.split(/[,|]/).some((name) => isNamed(name.trim()));
  return !isPattern(matcher) || names.some((name) => new RegExp(matcher).test(name));
}

function isPattern(matcher: string): boolean {
  return matcher === '*' || attempt(() => new RegExp(matcher)) !== undefined;
}

export function isAwaited({ event, handler }: Hook): boolean {
  return !handler.async && !handler.asyncRewake && !EVENTS[event as HookEvent].detached;
}

/** How messages call it. */
export function hookName({ event, label, origin }: Hook): string {
  return `the ${event} hook \`${clip(maskInText(label), 80)}\` in ${origin}`;
}

/** Those that are off against the user's wish. */
export function hookNotices(hooks: readonly Hook[]): string[] {
  return hooks.flatMap(({ broken, idle, off, origin }) =>
    broken && !idle ? `A hook in ${origin} will not run: ${off}.` : [],
  );
}

function folderFor({ projectRoot }: HookSources, { origin, scope }: Layer): string {
  const folder = /^(.*)\/\.claude\/[^/]+$/.exec(origin)?.[1];
  return folder && (scope === 'project' || scope === 'local') && isInside(projectRoot, folder) ? folder : projectRoot;
}

/** Every hook in the settings and from the controlling program, those that will not run included. */
export function listHooks(config: HookSources): Hook[] {
  const configured = [...config.idleGuards, ...config.layers].flatMap((layer) => hooksIn(config, layer));
  const callbacks = (config.options.hookCallbacks ?? []).map((callback) => ({
    event: callback.event,
    matcher: callback.matcher ?? '',
    origin: 'the controlling program',
    label: 'callback',
    folder: config.projectRoot,
    handler: { type: 'callback', timeout: callback.timeoutSeconds },
    callback,
  }));
  return [...configured, ...callbacks];
}

export function listFrontmatterHooks(config: HookSources, source: FrontmatterHooks): Hook[] {
  const { origin, events, variables, untrusted } = source;
  const off = untrusted ? 'it is not trusted yet (see `mini-agent trust`)' : undefined;
  const layer: Layer = { origin, root: config.projectRoot, scope: 'flag', settings: { hooks: events }, variables };
  return hooksIn(config, { ...layer, off }).map((hook) => ({ ...hook, idle: false }));
}

function hooksIn(config: HookSources, layer: Layer & { off?: string }): Hook[] {
  return Object.entries(layer.settings.hooks ?? {}).flatMap(([event, groups]) =>
    groups.flatMap(({ matcher = '', hooks }) =>
      hooks.map((one) => describe(config, layer, event, matcher.trim(), one)),
    ),
  );
}

function describe(
  config: HookSources,
  layer: Layer & { off?: string },
  event: string,
  matcher: string,
  handler: HookHandler,
): Hook {
  const args = Array.isArray(handler.args) ? handler.args : [];
  const label =
    typeof handler.command === 'string'
      ? [handler.command, ...args].join(' ')
      : [handler.type || 'none', handler.url ?? handler.prompt ?? handler.tool].join(' ').trim();
  const switchedOff = switchFor(config, layer);
  const flaw = switchedOff ? undefined : (layer.off ?? flawOf(event, matcher, handler) ?? urlBan(config, handler));
  const place = { origin: layer.origin, folder: folderFor(config, layer), variables: layer.variables };
  // A guard under a misspelt event is still a guard that does not run.
  const meant = GUARD_EVENTS.find((name) => isNear(name.toLowerCase(), event.toLowerCase())) ?? event;
  return {
    ...place,
    event: meant,
    matcher,
    label,
    off: switchedOff ?? flaw,
    broken: !!flaw,
    idle: !!layer.off,
    handler,
  };
}

/** Only the managed settings can turn their own hooks off. */
function switchFor({ layers }: HookSources, { scope }: Layer): string | undefined {
  const managed = layers.filter((layer) => layer.scope === 'managed');
  const deciding = (scope === 'managed' ? managed : layers).findLast(
    ({ settings }) => settings.disableAllHooks !== undefined,
  );
  if (deciding?.settings.disableAllHooks) return `disableAllHooks is set in ${deciding.origin}`;
  const exclusive = scope !== 'managed' && managed.find(({ settings }) => settings.allowManagedHooksOnly);
  return exclusive ? `allowManagedHooksOnly is set in ${exclusive.origin}` : undefined;
}

function urlBan({ settings }: HookSources, { type, url }: HookHandler): string | undefined {
  const isAllowed = settings.allowedHttpHookUrls?.some((pattern) => urlMatches(pattern, String(url))) ?? true;
  return type === 'http' && !isAllowed ? 'allowedHttpHookUrls does not name its URL' : undefined;
}

function flawOf(event: string, matcher: string, handler: HookHandler): string | undefined {
  const { type, shell } = handler;
  if (!Object.hasOwn(EVENTS, event)) return `the event ${event} is not supported`;
  if (!type) return 'it must look like { "hooks": [{ "type": "command", "command": "…" }] }';
  if (!Object.hasOwn(HANDLERS, type)) return `hooks of the type ${type} are not supported`;
  const missing = HANDLERS[type]?.needs.find((field) => typeof handler[field] !== 'string' || !handler[field].trim());
  if (missing) return `it has no ${missing}`;
  if (shell !== undefined && shell !== 'bash') return `the shell ${JSON.stringify(shell)} is not supported`;
  if (handler.if && !isAboutCall(event)) return `"if" works only with the events of a tool call`;
  // The matcher of FileChanged lists file names.
  return event === 'FileChanged' || isPattern(matcher)
    ? undefined
    : `its matcher ${matcher} is not a regular expression`;
}
