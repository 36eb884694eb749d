import type { Config } from '../config/config.ts';
import type { JsonObject } from '../core/blocks.ts';
import type { HookEvent, HookOutcome, HookScope, Hooks } from '../core/hook.ts';
import type { Effect } from '../core/tool.ts';
import { folderFor, type Hook, listHooks, matcherCovers, SUBJECT_FIELDS } from './list.ts';
import type { HookRunner } from './runner.ts';

export function createHooks(config: Config, notify: (text: string) => void): Hooks {
  const hooks = listHooks(config).filter(({ off, broken }) => !off || broken);
  const notices = hooks.flatMap(({ off, origin }) => (off ? `A hook in ${origin} will not run: ${off}.` : []));
  for (const text of new Set(notices)) notify(text);
  let runner: Promise<HookRunner> | undefined;

  async function run(
    event: HookEvent,
    fields: JsonObject,
    scope: HookScope,
    signal?: AbortSignal,
    effects?: Effect[],
  ): Promise<HookOutcome> {
    const chosen = new Map<unknown, Hook>();
    for (const hook of hooks) {
      if (hook.event !== event || !(await applies(hook, fields, scope, effects))) continue;
      chosen.set(identityOf(config, hook), hook);
    }
    if (chosen.size > 0) runner ??= import('./runner.ts').then(({ HookRunner }) => new HookRunner(config));
    return runner ? (await runner).run([...chosen.values()], { event, fields, scope, signal }) : { context: [] };
  }
  return { run };
}

async function applies(hook: Hook, fields: JsonObject, scope: HookScope, effects?: Effect[]): Promise<boolean> {
  const field = SUBJECT_FIELDS[hook.event];
  const subject = field && (fields[field] ?? scope.subagent?.type);
  if (typeof subject === 'string' && !matcherCovers(hook.matcher, subject)) return false;
  const rule = hook.handler.if;
  if (typeof rule !== 'string' || !effects) return true;
  return scope.gate.matches(rule, { tool: subject as string, input: fields.tool_input as JsonObject, effects });
}

/** The same command in several files runs once. In two plugins or folders, the same words are two commands. */
function identityOf(config: Config, { callback, handler, layer, off }: Hook): unknown {
  const place = layer?.scope === 'plugin' ? layer.root : folderFor(config, layer);
  return callback ?? JSON.stringify([handler.command, handler.args, handler.async, place, off]);
}
