import type { AgentType } from '../config/definitions.ts';
import type { Settings } from '../config/settings.ts';
import { oneOf, UsageError } from '../core/errors.ts';
import { splitList } from '../core/lists.ts';
import { DEFAULT_MODEL, EFFORTS, type Effort, findModel, MODELS, type ModelInfo } from '../core/models.ts';
import type { Options } from '../core/options.ts';
import type { Tuning } from '../prompt/request.ts';

/** What the user chose. A reply's own model may be a fallback's or a skill's. */
export interface ModelChoice {
  model: string;
  effort?: Effort;
}

export type Refused = 'caching' | 'diagnostics' | 'clearing' | 'system role';

/** What an endpoint's rejections have shown about it. It outlasts conversations and changes of settings. */
export interface Learned {
  byModel: Map<string, Partial<ModelInfo>>;
  refuses: Set<Refused>;
}

type ModelFlags = Pick<Options, 'model' | 'fallbackModel' | 'effort' | 'thinking'>;

interface ModelSources {
  options: ModelFlags;
  settings: Settings;
  env: Record<string, string>;
  connection: { firstParty: boolean };
}

/** The models on offer, as the settings and the endpoint describe them. */
export class Models {
  /** What a new conversation starts with. */
  readonly initial: ModelChoice;
  readonly fallbacks: ModelInfo[];
  readonly #sources: ModelSources;

  constructor(
    sources: ModelSources,
    readonly learned: Learned,
    agentType?: AgentType,
  ) {
    this.#sources = sources;
    const { options, settings, env } = sources;
    const model = this.checked(
      [options.model, aliasIn(agentType?.model), env.ANTHROPIC_MODEL, settings.model].find(Boolean) ?? 'default',
    );
    // A standing setting was made for Claude. Any other model gets an effort only when this run asks for one.
    const effort =
      options.effort || agentType?.effort || (this.describe(model).thinks ? settings.effortLevel : undefined);
    this.initial = { model, effort: effort ? oneOf(EFFORTS, effort, 'effort level') : undefined };
    this.fallbacks = [options.fallbackModel ?? settings.fallbackModel ?? []]
      .flat()
      .flatMap(splitList)
      .map((name) => this.describe(this.checked(name)));
  }

  /** Takes an alias or any id, also one that only a reply has named. */
  describe(name: string): ModelInfo {
    const model = this.#resolve(name);
    const { contextWindow = model.contextWindow, maxOutputTokens: maxOutput = model.maxOutput } =
      this.#sources.settings;
    return { ...model, contextWindow, maxOutput, ...this.learned.byModel.get(model.id) };
  }

  /** The name, if the user may choose that model. `default` becomes a real one. */
  checked(given: string): string {
    const name = given.trim();
    const available = this.#sources.settings.availableModels;
    if (/^(default)?$/i.test(name))
      return this.checked(
        [DEFAULT_MODEL, ...(available ?? [])].find((known) => this.isAvailable(known)) ?? DEFAULT_MODEL,
      );
    if (this.isAvailable(name)) return name;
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

  /** The model that a skill or an agent type names, unless it goes with the `current` one. */
  requested(given: string | undefined, current: ModelInfo): string | undefined {
    const name = aliasIn(given);
    // An endpoint that serves another maker's model has no "haiku".
    const isUnserved = !current.id.includes('claude') && MODELS.some(({ alias }) => alias === name);
    return name && !isUnserved ? this.checked(name) : undefined;
  }

  /** A resumed conversation keeps its model and effort, and so its cache, unless this run names others. */
  resumed(kept: ModelChoice | undefined, current: ModelChoice): ModelChoice {
    const { options, env } = this.#sources;
    if (!kept || options.model || env.ANTHROPIC_MODEL || !this.isAvailable(kept.model)) return current;
    const model = kept.model === this.storedName(current.model) ? current.model : kept.model;
    return { model, effort: options.effort ? current.effort : kept.effort };
  }

  /** An alias may come to mean another model, so the log keeps the id where there is just one. */
  storedName(name: string): string {
    return BY_MODE.test(name) ? name : this.describe(name).id;
  }

  tuningFor({ model, effort }: ModelChoice, plans: boolean): Tuning {
    const { options, settings, connection } = this.#sources;
    const { refuses } = this.learned;
    return {
      model: this.describe(modelInMode(model, plans)),
      effort,
      thinking: options.thinking ?? settings.alwaysThinkingEnabled ?? true,
      caching: settings.promptCaching !== false && !refuses.has('caching'),
      diagnostics: connection.firstParty && !refuses.has('diagnostics'),
      clears: connection.firstParty && !refuses.has('clearing'),
    };
  }

  amend({ id }: ModelInfo, facts: Partial<ModelInfo>): void {
    this.learned.byModel.set(id, { ...this.learned.byModel.get(id), ...facts });
  }

  /** Gateways tell their users to map the aliases with these variables. */
  #resolve(given: string): ModelInfo {
    const [name = '', window = ''] = modelInMode(given.trim(), false)
      .replace(/^best(?=$|\[)/i, 'opus')
      .split(/(?=\[1m\]$)/i);
    return findModel((this.#sources.env[`ANTHROPIC_DEFAULT_${name.toUpperCase()}_MODEL`] || name) + window);
  }
}

const BY_MODE = /^opusplan(?=$|\[)/i;

function modelInMode(name: string, plans: boolean): string {
  return name.replace(BY_MODE, plans ? 'opus' : 'sonnet');
}

/** The alias or id that an agent file means, which may hold a display name such as "Claude Sonnet 4.5". */
function aliasIn(name = ''): string | undefined {
  const words = name.toLowerCase().split(' ');
  const alias = MODELS.find((model) => model.alias && words.includes(model.alias))?.alias;
  return alias ?? (name && name !== 'inherit' && words.length === 1 ? name : undefined);
}
