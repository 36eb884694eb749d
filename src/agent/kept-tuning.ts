import { stateOf } from '../core/chain.ts';
import type { Chain } from '../core/entry.ts';
import type { Effort } from '../core/models.ts';
import type { Agent } from './agent.ts';

export const TUNING_KEY = 'tuning';

/** What the user chose. A reply's own model may be a fallback's or a skill's. */
interface KeptTuning {
  model: string;
  effort?: Effort;
}

export function keptTuningOf(chain: Chain): KeptTuning | undefined {
  return stateOf<KeptTuning>(chain, TUNING_KEY);
}

export function rememberTuning({ log, tuning: { model, effort } }: Agent): void {
  const kept = keptTuningOf(log.chain);
  if (kept?.model === model.id && kept.effort === effort) return;
  log.append({ type: 'state', key: TUNING_KEY, value: { model: model.id, effort } satisfies KeptTuning });
}
