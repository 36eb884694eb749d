import type { Agent } from '../../agent/agent.ts';
import { compact } from '../../agent/compact/compact.ts';
import { contextTokensOf } from '../../agent/context-size.ts';
import { learnModel } from '../../agent/window.ts';
import { requireKey } from '../../config/connection.ts';
import { emptyUsage, promptTokens } from '../../core/blocks.ts';
import { oneOf, UsageError } from '../../core/errors.ts';
import type { Spend } from '../../core/event.ts';
import { EFFORTS, type Effort, MODELS, type ModelInfo, priceOf } from '../../core/models.ts';
import type { ChoiceQuestion } from '../../core/question.ts';
import { isOn } from '../../core/switches.ts';
import { historyOf } from '../../prompt/history.ts';
import { grouped } from '../../prompt/tokens.ts';
import { type Command, command, type Invocation, instant } from '../command.ts';
import { vetModelSwitch } from '../hook-events.ts';
import { offering } from './complete.ts';

export const EFFORT_CHOICES = ['default', ...EFFORTS] as const;

export function effortNamed(name: string): Effort | undefined {
  const level = oneOf(EFFORT_CHOICES, name.toLowerCase(), 'effort level');
  return level === 'default' ? undefined : level;
}

export const modelCommands: Command[] = [
  command('compact [focus]', 'Replace the conversation with a summary', compactNow),
  instant('cost|usage|stats', 'Show tokens and cost', showCost),
  offering(instant('model [name]', 'Change the model', chooseModel), ({ agent }) =>
    modelOptions(agent).map(({ value, description }) => ({ value, description })),
  ),
  offering(instant('effort [level]', 'Change how hard the model thinks', chooseEffort), () => EFFORT_CHOICES),
];

async function compactNow({ runtime: { agent }, args, signal, inRepl, print }: Invocation): Promise<void> {
  if (isOn(agent.run.setup.childEnv.DISABLE_COMPACT))
    throw new UsageError('DISABLE_COMPACT turns /compact off. Unset it, or set DISABLE_AUTO_COMPACT in its place.');
  if (!historyOf(agent.log.chain).some(({ role }) => role === 'assistant')) {
    throw new UsageError('There is nothing to compact yet.');
  }
  requireKey(agent.connection);
  const objection = agent.run.meter.objection(agent.tuning.model);
  if (objection) throw new Error(objection);

  try {
    const summary = await compact(agent, { trigger: 'manual', focus: args }, signal);
    // The REPL shows every compaction by itself.
    if (!inRepl) print(summary, 'markdown');
  } finally {
    agent.run.meter.store(agent.log);
  }
}

function showCost({ runtime: { agent }, print }: Invocation): void {
  const {
    run: { meter },
    log,
  } = agent;
  const whole = meter.wholeConversation(log);
  const models = [...meter.byModel];
  const lines = [`This run${models.length === 1 ? ` (${models[0]?.[0]})` : ''}: ${describeSpend(meter.total)}`];
  if (models.length > 1) lines.push(...models.map(([model, spend]) => `  ${model}: ${describeSpend(spend)}`));
  if (promptTokens(whole) !== promptTokens(meter.total)) lines.push(`This conversation: ${describeSpend(whole)}`);
  if (meter.budgetDollars !== undefined) lines.push(`Budget for this run: $${meter.budgetDollars}`);
  print(lines.join('\n'));
}

function describeSpend(spend: Spend): string {
  const input = promptTokens(spend);
  const cached = Math.round((100 * spend.cache_read_input_tokens) / (input || 1));
  return `${describeDollars(spend.dollars)}, ${grouped(input)} tokens in (${cached}% from the cache), ${grouped(spend.output_tokens)} out`;
}

function describeDollars(dollars: number | undefined): string {
  return dollars === undefined ? 'price unknown' : `$${dollars.toFixed(dollars < 1 ? 4 : 2)}`;
}

export function modelOptions(agent: Agent): ChoiceQuestion['options'] {
  const current = agent.tuning.model;
  const { models } = agent.run.setup;
  const servesClaude = models.servesClaude(current);
  const claude = MODELS.filter(({ id, alias }) => (alias || id === current.id) && models.isAvailable(id));
  const options: ChoiceQuestion['options'] = (servesClaude ? claude : []).map(({ id, price }) => ({
    value: id,
    label: id,
    description: price && `$${price[0].toFixed(2)} in, $${price[1].toFixed(2)} out per million tokens`,
  }));
  const { childEnv: env } = agent.run.setup;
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

async function chooseModel(invocation: Invocation): Promise<void> {
  const { agent } = invocation.runtime;
  const current = agent.tuning.model;
  const options = modelOptions(agent);
  const inUse = current.profile || current.id;
  if (!options.some(({ value }) => value === inUse)) options.unshift({ value: inUse, label: inUse });
  const { effort = 'default' } = agent.tuning;
  const scale = current.takesEffort ? { label: 'effort', values: [...EFFORT_CHOICES], current: effort } : undefined;
  const [name, level = effort] = await argumentOrPick(invocation, 'model', inUse, { options, freeText: true, scale });
  if (name && (invocation.args || name !== inUse)) await switchModel(invocation, name);
  else if (name && level === effort) invocation.print(`The model is already ${current.id}.`);
  if (level !== effort && agent.tuning.model.takesEffort) setEffort(invocation, level);
}

async function switchModel(invocation: Invocation, name: string): Promise<void> {
  const {
    agent,
    setup: { models },
  } = invocation.runtime;
  const current = agent.tuning.model;
  if (/\s/.test(name) && !models.profiles.has(name))
    throw new UsageError('Give one model, by its alias or id, as in: /model sonnet');
  const target = models.pick(name, agent.choice);
  await learnModel(agent, invocation.signal, models.describe(target));
  const model = models.describe(target);
  if ((['id', 'profile', 'longContext'] as const).every((key) => model[key] === current[key]))
    return invocation.print(`The model is already ${model.id}.`);
  await vetModelSwitch(agent, model.id, invocation.signal);
  const place = model.profile === current.profile ? '' : ` at ${models.connectionOf(model).baseUrl.host}`;
  invocation.print(`The model is now ${model.id}${place}.${windowNote(model)}${cacheCost(agent, model)}`);
  agent.choose(target);
}

function windowNote({ windowFrom, price, contextWindow }: ModelInfo): string {
  if (windowFrom) return ` Its window is ${contextWindow} tokens.`;
  return price ? '' : ` It is not a known model, so its window is taken to be ${contextWindow} tokens.`;
}

async function chooseEffort(invocation: Invocation): Promise<void> {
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
