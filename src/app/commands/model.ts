import type { Agent } from '../../agent/agent.ts';
import { contextTokensOf } from '../../agent/context-size.ts';
import { learnModel } from '../../agent/window.ts';
import { emptyUsage } from '../../core/blocks.ts';
import { UsageError } from '../../core/errors.ts';
import { type ModelInfo, priceOf } from '../../core/models.ts';
import type { ChoiceQuestion } from '../../core/question.ts';
import type { Invocation } from '../command.ts';
import { EFFORT_CHOICES, effortNamed, modelOptions, switchModel } from '../model-choice.ts';
import type { Runtime } from '../runtime.ts';
import type { Offered } from './complete.ts';
import { describeDollars } from './cost.ts';

export function modelNames({ agent }: Runtime): Offered {
  return modelOptions(agent).map(({ value, description }) => ({ value, description }));
}

export async function chooseModel(invocation: Invocation): Promise<void> {
  const { agent } = invocation.runtime;
  const current = agent.tuning.model;
  const options = modelOptions(agent);
  const inUse = (agent.run.setup.models.isReachable(agent.choice) && current.profile) || current.id;
  if (!options.some(({ value }) => value === inUse)) options.unshift({ value: inUse, label: inUse });
  const { effort = 'default' } = agent.tuning;
  const scale = current.takesEffort ? { label: 'effort', values: [...EFFORT_CHOICES], current: effort } : undefined;
  const [name, level = effort] = await argumentOrPick(invocation, 'model', inUse, { options, freeText: true, scale });
  if (name && (invocation.args || name !== inUse)) await setModel(invocation, name);
  else if (name && level === effort) invocation.print(`The model is already ${current.id}.`);
  if (level !== effort && agent.tuning.model.takesEffort) setEffort(invocation, level);
}

async function setModel({ runtime: { agent, setup }, signal, print }: Invocation, name: string): Promise<void> {
  const { models } = setup;
  if (/\s/.test(name) && !models.profiles.has(name))
    throw new UsageError('Give one model, by its alias or id, as in: /model sonnet');
  const target = models.named(name, agent.choice);
  await learnModel(agent, signal, models.describe(target));
  const [current, model] = [agent.tuning.model, models.describe(target)];
  // Not by the model in use, which may be a fallback, or opusplan's for this mode.
  const [was, is] = [agent.choice, target].map((choice) => models.toKeep(choice));
  if (was?.model === is?.model && model.profile === current.profile) return print(`The model is already ${model.id}.`);
  const place = model.profile === current.profile ? '' : ` at ${models.connectionOf(model).baseUrl.host}`;
  const cost = place || model.id !== current.id ? cacheCost(agent, model) : '';
  await switchModel(agent, target, signal);
  print(`The model is now ${model.id}${place}.${windowNote(model)}${cost}`);
}

function windowNote({ windowFrom, price, contextWindow }: ModelInfo): string {
  if (windowFrom) return ` Its window is ${contextWindow} tokens.`;
  return price ? '' : ` It is not a known model, so its window is taken to be ${contextWindow} tokens.`;
}

export async function chooseEffort(invocation: Invocation): Promise<void> {
  const { agent } = invocation.runtime;
  const { model, effort: current = 'default' } = agent.tuning;
  if (!model.takesEffort) throw new UsageError(`${model.id} takes no effort level. /model chooses another model.`);
  const options = EFFORT_CHOICES.map((value) => ({ value, label: value }));
  const [name] = await argumentOrPick(invocation, 'effort', current, { options });
  if (name) setEffort(invocation, name);
}

function setEffort(invocation: Invocation, name: string): void {
  const { agent } = invocation.runtime;
  const { model, effort: current = 'default' } = agent.tuning;
  const effort = effortNamed(name);
  const level = effort ?? 'default';
  if (level === current) return invocation.print(`The effort is already ${level}.`);
  invocation.print(`The effort is now ${level}.${cacheCost(agent, model)}`);
  agent.choose({ effort });
}

/** The argument, or else the user's pick. With nobody to ask, it prints the choices. */
async function argumentOrPick(
  { runtime: { agent }, args, inRepl, choose, print }: Invocation,
  what: string,
  current: string,
  question: Pick<ChoiceQuestion, 'options' | 'freeText' | 'scale'>,
): Promise<string[]> {
  if (args) return [args];
  if (inRepl) {
    const body = hasCache(agent) ? 'After a change, the next request is not read from the cache.' : undefined;
    const title = `Which ${what}? It is ${current} now.`;
    return choose({ ...question, title, body, current });
  }
  print(`The ${what} is ${current}. The choices are: ${question.options.map(({ value }) => value).join(', ')}.`);
  return [];
}

function hasCache({ log, tuning }: Agent): boolean {
  return tuning.caching && log.chain.some((entry) => entry.type === 'assistant');
}

function cacheCost(agent: Agent, model: ModelInfo): string {
  if (!hasCache(agent)) return '';
  const tokens = contextTokensOf(agent.log.chain);
  const dollars = priceOf(model, { ...emptyUsage(), cache_creation_input_tokens: tokens });
  return ` The next request is not read from the cache: about ${tokens} tokens, ${describeDollars(dollars)}.`;
}
