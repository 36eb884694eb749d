import { emptyUsage, type Usage } from '../core/blocks.ts';
import { folded } from '../core/chain.ts';
import type { Log } from '../core/entry.ts';
import type { Spend } from '../core/event.ts';
import { findModel, type ModelInfo, priceOf } from '../core/models.ts';
import { asConversation } from '../session/log.ts';
import type { Target } from './models.ts';

const SPEND_KEY = 'spend';

/** What this run has spent. Subagents share their parent's. */
export class Meter {
  readonly byModel = new Map<string, Spend>();
  /** What was asked for when each model answered, since a server may call it by another name. */
  readonly askedFor = new Map<string, Target>();
  total: Spend = nothingSpent();
  #unlogged: Spend | undefined;

  constructor(readonly budgetDollars: number | undefined) {}

  /** `logged` is for a reply that enters the main conversation's log, where its usage can be read again. */
  add(model: string, usage: Usage, logged = false): void {
    const spend = spendFor(model, usage);
    this.byModel.set(model, plus(this.byModel.get(model), spend));
    this.total = plus(this.total, spend);
    if (!logged) this.#unlogged = plus(this.#unlogged, spend);
  }

  /** Stores what subagents, summaries and broken replies have cost, for a later run's `/cost`. */
  store(log: Log): void {
    if (this.#unlogged) log.append({ type: 'state', key: SPEND_KEY, value: this.#unlogged });
    this.#unlogged = undefined;
  }

  /** The cost of the conversation in `log`, earlier runs and rewound turns included. */
  wholeConversation(log: Log): Spend {
    return plus(this.#unlogged, storedSpendOf(asConversation(log).entries));
  }

  /** Why the budget allows no request that may go to any of `next`, if it does not. */
  objection(...next: ModelInfo[]): string | undefined {
    if (this.budgetDollars === undefined) return undefined;
    const unpriced = [...next.map(({ id }) => id), ...this.byModel.keys()].find((id) => !findModel(id).price);
    if (unpriced) {
      return `The price of ${unpriced} is unknown, so --max-budget-usd cannot be kept. Use --max-turns instead.`;
    }
    if ((this.total.dollars ?? 0) < this.budgetDollars) return undefined;
    return `The budget of $${this.budgetDollars} is spent. Raise --max-budget-usd to go on.`;
  }
}

const storedSpendOf = folded(nothingSpent, (spend, entry) => {
  if (entry.type === 'assistant') return plus(spend, spendFor(entry.model, entry.usage));
  return entry.type === 'state' && entry.key === SPEND_KEY ? plus(spend, entry.value as Spend) : spend;
});

function spendFor(model: string, usage: Usage): Spend {
  return { ...usage, dollars: priceOf(findModel(model), usage) };
}

function nothingSpent(): Spend {
  return { ...emptyUsage(), dollars: 0 };
}

function plus(spend: Spend = nothingSpent(), { dollars, ...usage }: Spend): Spend {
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
