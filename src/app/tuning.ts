import type { Agent, Limits } from '../agent/agent.ts';
import { keptTuningOf } from '../agent/kept-tuning.ts';
import { aliasIn } from '../agent/subagent.ts';
import type { AgentType } from '../config/catalog.ts';
import type { Config } from '../config/config.ts';
import { oneOf, UsageError } from '../core/errors.ts';
import { splitList } from '../core/lists.ts';
import { DEFAULT_MODEL, EFFORTS, findModel, type ModelInfo } from '../core/models.ts';
import type { Tuning } from '../prompt/request.ts';

/** A model by alias or id, with the limits that the settings give. */
export function modelNamed(config: Config, name: string): ModelInfo {
  const { settings } = config;
  const model = resolveName(config, name === 'default' ? defaultName(config) : name);
  if (!isAvailable(config, model.id)) {
    throw new UsageError(
      `The availableModels setting rules out ${model.id}. Use one of: ${settings.availableModels?.join(', ')}.`,
    );
  }
  return {
    ...model,
    contextWindow: settings.contextWindow ?? model.contextWindow,
    maxOutput: settings.maxOutputTokens ?? model.maxOutput,
  };
}

/** An alias in `availableModels` stands for its whole family. */
export function isAvailable(config: Config, id: string): boolean {
  const allows = (name: string): boolean => resolveName(config, name).id === id || id.startsWith(`claude-${name}-`);
  return config.settings.availableModels?.some(allows) ?? true;
}

function defaultName(config: Config): string {
  return isAvailable(config, DEFAULT_MODEL) ? DEFAULT_MODEL : (config.settings.availableModels?.[0] ?? DEFAULT_MODEL);
}

/** Gateways tell their users to map the aliases with these variables. */
function resolveName({ env }: Config, name: string): ModelInfo {
  return findModel(env[`ANTHROPIC_DEFAULT_${name.toUpperCase()}_MODEL`] || name);
}

export function chooseTuning(config: Config, persona: AgentType | undefined): Tuning {
  const { options, settings, env, connection } = config;
  const personaModel = aliasIn(persona?.model);
  const model = modelNamed(config, options.model || personaModel || env.ANTHROPIC_MODEL || settings.model || 'default');
  // A standing setting was made for Claude. Any other model gets an effort only when this run asks for one.
  const effort = options.effort || persona?.effort || (model.thinks ? settings.effortLevel : undefined);
  return {
    model,
    effort: effort ? oneOf(EFFORTS, effort, 'effort level') : undefined,
    thinking: options.thinking ?? settings.alwaysThinkingEnabled ?? true,
    caching: settings.promptCaching ?? true,
    diagnostics: connection.firstParty,
  };
}

/** A resumed conversation keeps its model and effort, and so its cache, unless this run names others. */
export function resumeTuning(config: Config, agent: Agent): void {
  const { options, env } = config;
  const kept = keptTuningOf(agent.log.chain);
  if (!kept || options.model || options.agent || env.ANTHROPIC_MODEL || !isAvailable(config, kept.model)) return;
  const effort = options.effort ? agent.tuning.effort : kept.effort;
  const model = kept.model === agent.tuning.model.id ? agent.tuning.model : modelNamed(config, kept.model);
  agent.tuning = { ...agent.tuning, model, effort };
}

export function chooseLimits(config: Config): Limits {
  const { options, settings, env } = config;
  const maxRetries = Number.parseInt(env.CLAUDE_CODE_MAX_RETRIES ?? '', 10);
  return {
    maxTurns: options.maxTurns,
    maxRetries: maxRetries >= 0 ? maxRetries : 10,
    autoCompact: settings.autoCompactEnabled ?? true,
    fallbackModels: [options.fallbackModel ?? settings.fallbackModel ?? []]
      .flat()
      .flatMap(splitList)
      .map((name) => modelNamed(config, name)),
  };
}
