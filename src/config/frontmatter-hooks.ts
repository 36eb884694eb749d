import { asObject, isObject, type JsonObject } from '../core/blocks.ts';
import type { FrontmatterHooks } from '../core/hook.ts';
import { isOn } from '../core/switches.ts';
import type { Fields } from './fields.ts';
import { standInGuards } from './idle-guards.ts';
import { describeProgram } from './secrets.ts';
import type { Trust } from './trust.ts';

type Groups = FrontmatterHooks['events'][string];

const FLAGS = ['async', 'asyncRewake', 'once', 'continueOnBlock'];
/** It has no type, so it cannot run, and as a guard it makes its calls ask. */
const UNREADABLE = [{ type: '' }];

/** The `hooks` of a skill or an agent. `trust` is given for a project's. */
export function hooksFrom(
  fields: Fields,
  place: Pick<FrontmatterHooks, 'origin' | 'variables'>,
  trust?: Trust,
): FrontmatterHooks[] {
  const given = fields.get('hooks');
  if (!given) return [];
  const events: FrontmatterHooks['events'] = isObject(given)
    ? Object.fromEntries(Object.entries(given).map(([event, groups]) => [event, groupsIn(groups)]))
    : (standInGuards(JSON.stringify(given)) ?? { Stop: [{ hooks: UNREADABLE }] });
  const answers = Object.entries(events).flatMap(([event, groups]) =>
    groups.flatMap(({ matcher, hooks }) =>
      hooks.map((hook) => {
        const description = `${event} hook${matcher ? ` for ${matcher}` : ''} runs ${describeProgram(hook)}`;
        const item = { kind: 'hook', origin: place.origin, description, content: [event, matcher, hook] };
        return !trust || !hook.type || trust.allows(item);
      }),
    ),
  );
  return [{ ...place, events, untrusted: answers.includes(false) }];
}

function groupsIn(given: unknown): Groups {
  return [given].flat().map((group) => {
    const { matcher, hooks, type }: JsonObject = asObject(group);
    // People leave the inner list out.
    const handlers = [hooks ?? (type ? group : [])].flat().filter(isObject);
    const tools = Array.isArray(matcher) ? matcher.join('|') : matcher;
    return {
      matcher: typeof tools === 'string' ? tools : undefined,
      hooks: handlers.length > 0 ? handlers.map(typed) : UNREADABLE,
    };
  });
}

/** Frontmatter is read as text throughout. */
function typed(handler: JsonObject): Groups[number]['hooks'][number] {
  const flags = FLAGS.filter((name) => name in handler).map((name) => [name, isOn(String(handler[name]))]);
  const timeout = 'timeout' in handler && { timeout: Number(handler.timeout) };
  return {
    ...handler,
    ...Object.fromEntries(flags),
    ...timeout,
    type: typeof handler.type === 'string' ? handler.type : '',
  };
}
