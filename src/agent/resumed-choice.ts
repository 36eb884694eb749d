import { HELD_ELSEWHERE } from '../config/connection.ts';
import { PROVIDER_VARIABLES } from '../config/providers.ts';
import type { Provider } from '../core/models.ts';
import type { Options } from '../core/options.ts';
import type { KeptChoice, ModelChoice, Models } from './models.ts';

// Where a stored conversation goes on. A log only rules endpoints out: no request takes its address from one.

type Flags = Pick<Options, 'model' | 'agent' | 'effort' | 'baseUrl' | 'resume' | 'continue'>;

/** A resumed conversation keeps its endpoint, model and effort, and so its cache, unless this run names others. */
export function resumedChoice(
  models: Models,
  flags: Flags,
  kept: KeptChoice | undefined,
  inUse: ModelChoice,
): ModelChoice {
  const { initial, namesEndpoint } = models;
  const current = models.isReachable(inUse) ? inUse : initial;
  if (!kept) return current;
  const candidates = namesEndpoint ? [current, initial] : [kept, current, initial];
  const held = candidates.find(({ profile }) => isHeldAt(models, kept, profile));
  if (!held && namesEndpoint)
    return takesModelAlong(models, flags, kept) ? onOwn(models, flags, kept, initial) : initial;
  const profile = held ? held.profile : wayBack(models, kept);
  const own = [current, initial].find((choice) => choice.profile === profile);
  if (own) return onOwn(models, flags, kept, own);
  // At a later /resume, --model was meant for another conversation.
  if (flags.model && (flags.resume || flags.continue))
    return { ...initial, ...models.named(flags.model, { model: kept.model, profile }) };
  const model = models.isAvailable(kept.model) ? kept.model : initial.model;
  return { model, profile, effort: flags.effort ? current.effort : kept.effort };
}

/** The choice at an endpoint for which this run has a model of its `own`. */
function onOwn(models: Models, flags: Flags, kept: KeptChoice, own: ModelChoice): ModelChoice {
  const isNamed = flags.model || flags.agent || (models.isNamedByVariable && !own.profile);
  if (isNamed || !models.isAvailable(kept.model)) return own;
  // 0.1.0 kept no `[1m]`.
  const isSame = [kept.model, `${kept.model}[1m]`].includes(models.toKeep(own).model);
  return { ...own, model: isSame ? own.model : kept.model, effort: flags.effort ? own.effort : kept.effort };
}

/** Whether a profile leads to where the conversation was held, or to the same service at a new address. */
function isHeldAt(models: Models, kept: KeptChoice, profile: string | undefined): boolean {
  const now = models.toKeep({ model: models.initial.model, profile });
  if (now.provider !== kept.provider) return false;
  // An earlier log has no origin. Anthropic serves only Claude.
  if (!kept.origin)
    return profile === kept.profile && (models.isClaude(kept) || !models.connectionOf({ profile }).firstParty);
  if (now.origin === kept.origin) return true;
  const variable = PROVIDER_VARIABLES[(kept.provider ?? 'anthropic') as Provider].url;
  // The same line of the same settings gives the address.
  if (now.source === kept.source && ![variable, '--base-url'].includes(now.source ?? '')) return true;
  // A variable may have been set for one run only. A gateway that has moved still serves the same models.
  const isGateway = [kept, now].every(({ source }) => source?.startsWith(variable));
  return isGateway && (now.model === kept.model || [kept, now].every((choice) => models.isClaude(choice)));
}

/** At another endpoint its model means nothing, unless that is Claude or only the address is new. */
function takesModelAlong(models: Models, flags: Flags, kept: KeptChoice): boolean {
  const { profile, provider } = models.toKeep(models.initial);
  return profile === kept.profile && provider === kept.provider && Boolean(flags.baseUrl || models.isClaude(kept));
}

/** The name of a profile that does not exist, so that nothing can be sent, and whose refusal tells the way back. */
function wayBack(models: Models, kept: KeptChoice): string | undefined {
  if (!models.isReachable(kept)) return kept.profile;
  const profile = kept.profile ? ` --profile ${kept.profile}` : '';
  return `${HELD_ELSEWHERE}${kept.provider ?? 'anthropic'} --base-url ${kept.origin ?? 'URL'}${profile}`;
}
