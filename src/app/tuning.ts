import type { Limits } from '../agent/agent.ts';
import type { AgentType } from '../config/catalog.ts';
import type { Config } from '../config/config.ts';
import { oneOf } from '../core/errors.ts';
import { DEFAULT_MODEL, EFFORTS, findModel, type ModelInfo } from '../core/models.ts';
import type { Tuning } from '../prompt/request.ts';

/** A model by alias or id, with the limits that the settings give. */
export function modelNamed({ settings }: Config, name: string): ModelInfo {
  const model = findModel(name === 'default' ? DEFAULT_MODEL : name);
  return {
    ...model,
    contextWindow: settings.contextWindow ?? model.contextWindow,
    maxOutput: settings.maxOutputTokens ?? model.maxOutput,
  };
}

export function chooseTuning(config: Config, persona: AgentType | undefined): Tuning {
  const { options, settings, env, connection } = config;
  const personaModel = persona?.model === 'inherit' ? undefined : persona?.model;
  const effort = options.effort || persona?.effort || settings.effortLevel;
  return {
    model: modelNamed(config, options.model || personaModel || env.ANTHROPIC_MODEL || settings.model || DEFAULT_MODEL),
    effort: effort ? oneOf(EFFORTS, effort, 'effort level') : undefined,
    thinking: settings.alwaysThinkingEnabled ?? true,
    caching: settings.promptCaching ?? true,
    diagnostics: connection.firstParty,
  };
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
      .map((name) => modelNamed(config, name)),
  };
}
