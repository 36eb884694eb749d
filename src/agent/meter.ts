import { emptyUsage, type Usage } from '../core/blocks.ts';
import type { Spend } from '../core/event.ts';
import { findModel, priceOf } from '../core/models.ts';

/** What this run has spent. Subagents share their parent's. */
export class Meter {
  readonly byModel = new Map<string, Spend>();
  total: Spend = nothingSpent();

  constructor(readonly budgetDollars: number | undefined) {}

  add(model: string, usage: Usage): void {
    const dollars = priceOf(findModel(model), usage);
    this.byModel.set(model, plus(this.byModel.get(model) ?? nothingSpent(), usage, dollars));
    this.total = plus(this.total, usage, dollars);
  }

  overBudget(): boolean {
    return this.budgetDollars !== undefined && (this.total.dollars ?? 0) >= this.budgetDollars;
  }
}

function nothingSpent(): Spend {
  return { ...emptyUsage(), dollars: 0 };
}

function plus(spend: Spend, usage: Usage, dollars: number | undefined): Spend {
  const searches = (counts: Usage): number => counts.server_tool_use?.web_search_requests ?? 0;
  return {
    input_tokens: spend.input_tokens + usage.input_tokens,
    output_tokens: spend.output_tokens + usage.output_tokens,
    cache_creation_input_tokens: spend.cache_creation_input_tokens + usage.cache_creation_input_tokens,
    cache_read_input_tokens: spend.cache_read_input_tokens + usage.cache_read_input_tokens,
    server_tool_use: { web_search_requests: searches(spend) + searches(usage) },
    dollars: spend.dollars === undefined || dollars === undefined ? undefined : spend.dollars + dollars,
  };
}
