import type { Agent } from '../agent/agent.ts';
import type { Target } from '../agent/models.ts';
import { oneOf } from '../core/errors.ts';
import { EFFORTS, type Effort, MODELS } from '../core/models.ts';
import type { ChoiceQuestion } from '../core/question.ts';

// What /model and /effort share with the same choices of an editor or a program.

export const EFFORT_CHOICES = ['default', ...EFFORTS] as const;

export function effortNamed(name: string): Effort | undefined {
  const level = oneOf(EFFORT_CHOICES, name.toLowerCase(), 'effort level');
  return level === 'default' ? undefined : level;
}

export function modelOptions(agent: Agent): ChoiceQuestion['options'] {
  const current = agent.tuning.model;
  const { models, childEnv: env } = agent.run.setup;
  const servesClaude = models.servesClaude(current);
  const claude = MODELS.filter(({ id, alias }) => (alias || id === current.id) && models.isAvailable(id));
  const options: ChoiceQuestion['options'] = (servesClaude ? claude : []).map(({ id, price }) => ({
    value: id,
    label: id,
    description: price && `$${price[0].toFixed(2)} in, $${price[1].toFixed(2)} out per million tokens`,
  }));
  const custom = env.ANTHROPIC_CUSTOM_MODEL_OPTION;
  if (custom && models.isAvailable(custom) && !options.some(({ value }) => value === custom)) {
    const label = env.ANTHROPIC_CUSTOM_MODEL_OPTION_NAME || custom;
    options.push({ value: custom, label, description: env.ANTHROPIC_CUSTOM_MODEL_OPTION_DESCRIPTION });
  }
  for (const [name, { model, baseUrl = '', provider }] of models.profiles) {
    const description = [model, URL.parse(baseUrl)?.host ?? provider].filter(Boolean).join(' at ');
    options.push({ value: name, label: name, description });
  }
  if (!servesClaude || current.profile)
    options.push({ value: 'default', label: 'default', description: 'as the run began' });
  return options;
}

/** Rejects when a PreModelSwitch hook objects. */
export async function switchModel(agent: Agent, target: Target, signal?: AbortSignal): Promise<void> {
  const [from_model, to_model] = [agent.tuning.model.id, agent.run.setup.models.describe(target).id];
  if (from_model !== to_model) {
    const { block } = await agent.hook('PreModelSwitch', { from_model, to_model }, signal);
    signal?.throwIfAborted();
    if (block) throw new Error(`A PreModelSwitch hook keeps ${from_model}. ${block.text}`);
  }
  agent.choose(target);
}
