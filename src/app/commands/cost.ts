import { promptTokens } from '../../core/blocks.ts';
import type { Spend } from '../../core/event.ts';
import { grouped } from '../../prompt/tokens.ts';
import type { Invocation } from '../command.ts';

export function showCost({ runtime: { agent, meter }, print }: Invocation): void {
  const whole = meter.wholeConversation(agent.log);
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

export function describeDollars(dollars: number | undefined): string {
  return dollars === undefined ? 'price unknown' : `$${dollars.toFixed(dollars < 1 ? 4 : 2)}`;
}
