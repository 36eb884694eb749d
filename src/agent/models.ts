import type { Connection, Connections } from '../config/connection.ts';
import type { AgentType } from '../config/definitions.ts';
import type { Layer, Settings } from '../config/settings.ts';
import { oneOf, UsageError } from '../core/errors.ts';
import { splitList } from '../core/lists.ts';
import {
  aliasIn,
  BY_MODE,
  cloudId,
  DEFAULT_MODEL,
  EFFORTS,
  type Effort,
  findModel,
  MODELS,
  type ModelInfo,
  modelInMode,
} from '../core/models.ts';
import type { Options } from '../core/options.ts';
import { isOn } from '../core/switches.ts';
import type { Tuning } from '../prompt/request.ts';

/** A model, and the profile that it is reached through. */
export interface Target {
  model: string;
  profile?: string;
}

/** What the user chose. A reply's own model may be a fallback's or a skill's. */
export interface ModelChoice extends Target {
  effort?: Effort;
}

/** A choice in the log. Before it had an origin, it had a provider; in 0.1.0, neither. */
export interface KeptChoice extends ModelChoice {
  /** Only for another than Anthropic. */
  provider?: string;
  /** Not the whole address, whose password or path may be a secret. */
  origin?: string;
  /** The flag, variable or profile that gave the address. */
  source?: string;
}

export type Refused = 'caching' | 'diagnostics' | 'clearing' | 'system role';

/** What an endpoint has said or shown about itself. It outlasts conversations and changes of settings. */
export interface Learned {
  byModel: Map<string, Partial<ModelInfo>>;
  refuses: Set<Refused>;
  /** The models that it has been asked about. */
  asked: Set<string>;
}

type ModelFlags = Pick<
  Options,
  'provider' | 'profile' | 'baseUrl' | 'model' | 'agent' | 'fallbackModel' | 'effort' | 'thinking'
>;

interface ModelSources {
  options: ModelFlags;
  settings: Settings;
  layers: readonly Layer[];
  env: Record<string, string>;
  connections: Connections;
}

/** The models on offer, as the settings and the endpoint describe them. */
export class Models {
  /** What a new conversation starts with. */
  readonly initial: ModelChoice;
  readonly fallbacks: string[];
  /** The flags of this run say where it goes. */
  readonly namesEndpoint: boolean;
  readonly #sources: ModelSources;
  /** Each step asks many times what a name stands for. */
  readonly #resolved = new Map<string, ModelInfo>();

  constructor(
    sources: ModelSources,
    private readonly learned: Map<string, Learned>,
    agentType?: AgentType,
  ) {
    this.#sources = sources;
    const { options, settings } = sources;
    const flagsEndpoint =
      Boolean(options.profile || options.provider || options.baseUrl) || this.profiles.has(options.model ?? '');
    this.namesEndpoint = flagsEndpoint || Boolean(options.agent && agentType?.profile);
    const target = this.#firstTarget(agentType, flagsEndpoint);
    // A standing setting was made for Claude. Any other model gets an effort only when this run asks for one.
    const effort =
      options.effort || agentType?.effort || (this.describe(target).thinks ? settings.effortLevel : undefined);
    this.initial = { ...target, effort: effort ? oneOf(EFFORTS, effort, 'effort level') : undefined };
    this.fallbacks = [options.fallbackModel ?? settings.fallbackModel ?? []]
      .flat()
      .flatMap(splitList)
      .map((name) => this.checked(name));
  }

  /** Takes an alias or any id, also one that only a reply has named. */
  describe({ model: name, profile = '' }: Target): ModelInfo {
    const { provider, region } = this.connectionOf({ profile });
    const listed = this.#resolve(name, profile);
    const model = { ...listed, id: cloudId(listed.id, provider, region), profile };
    const learned = this.learnedAt(model).byModel.get(model.id) ?? {};
    const { contextWindow = Infinity, maxOutputTokens } = this.#limitsFor(profile);
    const { contextWindow: served = Infinity, maxOutput = Infinity } = learned;
    const windowFrom = served <= contextWindow ? 'server' : 'setting';
    const given = Math.min(served, contextWindow);
    return {
      ...model,
      ...(provider === 'openai' && { thinks: false, systemMessages: false }),
      ...learned,
      ...(given < Infinity && { contextWindow: given, windowFrom }),
      maxOutput: Math.min(maxOutputTokens ?? model.maxOutput, maxOutput),
      outputChosen: maxOutputTokens !== undefined,
    };
  }

  connectionOf({ profile = '' }: { profile?: string }): Connection {
    return this.#sources.connections.get(profile);
  }

  learnedAt(place: { profile?: string }): Learned {
    const { provider, baseUrl } = this.connectionOf(place);
    const key = `${provider} ${baseUrl.href}`;
    if (!this.learned.has(key)) this.learned.set(key, { byModel: new Map(), refuses: new Set(), asked: new Set() });
    return this.learned.get(key) as Learned;
  }

  get isNamedByVariable(): boolean {
    return this.#sources.layers.findLast(({ settings }) => settings.model)?.origin === 'ANTHROPIC_MODEL';
  }

  get profiles(): Connections['profiles'] {
    return this.#sources.connections.profiles;
  }

  /** Where a name leads: a profile's to that profile, `default` to where the run began, any other to a model at `from`. */
  pick(name: string, from: { profile?: string }): Target {
    if (this.profiles.has(name)) return this.#usualOn(name);
    if (/^(default)?$/i.test(name.trim())) return this.#usualOn(this.#sources.connections.initial.profile);
    return { model: this.checked(name), profile: from.profile || undefined };
  }

  /**
   * Where a name leads that the user has just given. Claude's leaves a profile that is for another maker's model.
   * That of a fallback, a skill or a subagent never does: it would take the conversation along unasked.
   */
  named(name: string, from: Target): Target {
    const target = this.pick(name, from);
    const { id } = this.#resolve(target.model, target.profile);
    const isForClaude = (profile = '', model = DEFAULT_MODEL): boolean =>
      this.isClaude({ model: this.profiles.get(profile)?.model ?? model, profile });
    const isOwnName = MODELS.some((model) => model.id === id) && !/^(default)?$/i.test(name.trim());
    if (!isOwnName || this.profiles.has(name) || isForClaude(from.profile, from.model)) return target;
    const profile = [this.#sources.connections.initial.profile, ''].find(
      (other) => isForClaude(other) && this.connectionOf({ profile: other }).provider !== 'openai',
    );
    if (profile !== undefined) return from.profile ? { ...target, profile: profile || undefined } : target;
    if (target.model === id) return target;
    throw new UsageError(
      `This run's endpoint serves ${from.model}. For Claude, resume with --provider anthropic --model ${target.model}. To ask this endpoint for it, name it as ${id}.`,
    );
  }

  isClaude({ model, profile }: Target): boolean {
    return this.#resolve(model, profile).id.includes('claude');
  }

  /** False for a profile that the settings lack. */
  isReachable({ profile }: Target): boolean {
    return !profile || this.profiles.has(profile);
  }

  /** A profile's own model, or the one that the flags named along with the endpoint. */
  #usualOn(profile: string): Target {
    const { options, connections } = this.#sources;
    const isFlagged =
      this.connectionOf({ profile }) === connections.initial && (profile || options.baseUrl || options.provider);
    const flagged = isFlagged && !this.profiles.has(options.model ?? '') ? options.model : undefined;
    return {
      model: this.checked(flagged || this.profiles.get(profile)?.model || 'default'),
      profile: profile || undefined,
    };
  }

  /** An agent type's profile, which must exist: in its place, the work would go somewhere else. */
  profileOf(type: AgentType | undefined): Target | undefined {
    if (!type?.profile) return undefined;
    if (this.profiles.has(type.profile)) return this.pick(type.profile, {});
    throw new UsageError(`${type.origin} names the unknown profile "${type.profile}". Add it to the profiles setting.`);
  }

  /** What the log keeps of a choice: no alias, whose meaning moves, and no cloud's spelling. */
  toKeep({ model, profile, effort }: ModelChoice): KeptChoice {
    const { id, longContext } = this.#resolve(model, profile);
    const { provider, baseUrl, source } = this.connectionOf({ profile });
    const name = longContext ? `${id}[1m]` : id;
    return {
      model: BY_MODE.test(model) ? model : name,
      effort,
      profile,
      provider: provider === 'anthropic' ? undefined : provider,
      origin: baseUrl.origin,
      source,
    };
  }

  /** The name, if the user may choose that model. `default` becomes a real one. */
  checked(given: string): string {
    const name = given.trim();
    const available = this.#sources.settings.availableModels;
    const { ANTHROPIC_DEFAULT_MODEL: wanted = '', ANTHROPIC_DEFAULT_OPUS_MODEL: opus } = this.#sources.env;
    const usual = [/^(default|inherit)?$/i.test(wanted.trim()) ? [] : wanted, opus ? 'opus' : DEFAULT_MODEL].flat();
    if (/^(default)?$/i.test(name))
      return this.checked([...usual, ...(available ?? [])].find((known) => this.isAvailable(known)) ?? DEFAULT_MODEL);
    if (this.isAvailable(name) || this.profiles.has(name)) return name;
    throw new UsageError(
      `The availableModels setting rules out ${this.#resolve(name).id}. Use one of: ${available?.join(', ')}.`,
    );
  }

  /** An alias in `availableModels` stands for its whole family, and an id for its dated forms. */
  isAvailable(name: string): boolean {
    if (BY_MODE.test(name)) return [true, false].every((plans) => this.isAvailable(modelInMode(name, plans)));
    const { id } = this.#resolve(name);
    const allows = (entry: string): boolean =>
      [id, id.replace(/-\d{8}$/, '')].includes(this.#resolve(entry).id) || id.startsWith(`claude-${entry}-`);
    return this.#sources.settings.availableModels?.some(allows) ?? true;
  }

  /** An endpoint that serves another maker's model has no "haiku". */
  servesClaude(current: ModelInfo): boolean {
    return current.id.includes('claude') && this.connectionOf(current).provider !== 'openai';
  }

  /** The model that a skill or an agent type names, unless it goes with the `current` one. */
  requested(given: string | undefined, current: ModelInfo): string | undefined {
    if (given && this.profiles.has(given)) return given;
    const name = aliasIn(given);
    const isUnserved =
      !this.servesClaude(current) && MODELS.some(({ alias }) => alias === name) && !this.#mapped(name, current.profile);
    return name && !isUnserved ? this.checked(name) : undefined;
  }

  tuningFor({ effort, ...target }: ModelChoice, plans: boolean): Tuning {
    const { options, settings, layers, env } = this.#sources;
    const connection = this.connectionOf(target);
    const { refuses } = this.learnedAt(target);
    const chatOrigin = connection.provider === 'openai' ? connection.baseUrl.origin : undefined;
    const model = this.describe({ ...target, model: modelInMode(target.model, plans) });
    const family = /claude-([a-z]+)/.exec(model.id)?.[1]?.toUpperCase();
    const isImposed = layers.some((layer) => ['flag', 'managed'].includes(layer.scope) && layer.settings.promptCaching);
    const wantsCaching =
      settings.promptCaching !== false && (isImposed || !isOn(env[`DISABLE_PROMPT_CACHING_${family}`]));
    return {
      model,
      chatOrigin,
      effort,
      thinking: options.thinking ?? settings.alwaysThinkingEnabled ?? true,
      caching: !chatOrigin && wantsCaching && !refuses.has('caching'),
      diagnostics: connection.firstParty && !refuses.has('diagnostics'),
      clears: connection.firstParty && !refuses.has('clearing'),
    };
  }

  amend(model: ModelInfo, facts: Partial<ModelInfo>): void {
    const { byModel } = this.learnedAt(model);
    byModel.set(model.id, { ...byModel.get(model.id), ...facts });
  }

  /** A flag beats the agent type, and that beats the profile and the setting. */
  #firstTarget(type: AgentType | undefined, flagsEndpoint: boolean): Target {
    const { options, settings, connections } = this.#sources;
    const profile = (flagsEndpoint ? undefined : this.profileOf(type)?.profile) ?? connections.initial.profile;
    const name = options.model || aliasIn(type?.model) || this.profiles.get(profile)?.model || settings.model || '';
    const from = { model: name, profile };
    if (options.model && !flagsEndpoint) return this.named(name, from);
    return this.profiles.has(name) ? this.#usualOn(name) : { model: this.checked(name), profile: profile || undefined };
  }

  /** The settings describe the model that the run starts on, and no other profile's. */
  #limitsFor(profile: string): Pick<Settings, 'contextWindow' | 'maxOutputTokens'> {
    const { settings, connections } = this.#sources;
    const general = profile === '' || profile === connections.initial.profile ? settings : {};
    const { contextWindow = general.contextWindow, maxOutputTokens = general.maxOutputTokens } =
      this.profiles.get(profile) ?? {};
    return { contextWindow, maxOutputTokens };
  }

  #resolve(given: string, profile = ''): ModelInfo {
    const key = `${profile}\0${given}`;
    const known = this.#resolved.get(key);
    if (known) return known;
    const [plain = '', suffix = ''] = modelInMode(given.trim(), false)
      .replace(/^best(?=$|\[)/i, 'opus')
      .split(/(?=\[1m\]$)/i);
    const model = findModel((this.#mapped(plain, profile) ?? plain) + suffix);
    this.#resolved.set(key, model);
    return model;
  }

  /** Gateways tell their users to map the aliases with these variables, which say nothing of a profile's own address. */
  #mapped(alias = '', profile = ''): string | undefined {
    if (this.profiles.get(profile)?.baseUrl) return undefined;
    const { env } = this.#sources;
    const name = alias.toUpperCase();
    return env[`ANTHROPIC_DEFAULT_${name}_MODEL`] || (name === 'HAIKU' && env.ANTHROPIC_SMALL_FAST_MODEL) || undefined;
  }
}
