import type { Agent } from '../agent/agent.ts';
import { stateOf } from '../core/chain.ts';
import { attempt } from '../core/errors.ts';
import type { Options } from '../core/options.ts';
import type { Mode } from '../core/permission.ts';
import { stricter } from '../permissions/modes.ts';

// In the REPL, a resumed conversation must not do unasked what it could not before. Scripts name their mode each time.

const MODE_KEY = 'mode';

export function keepMode({ gate, log }: Agent, { audience }: Options): void {
  if (audience === 'repl' && gate.mode !== (stateOf<Mode>(log.chain, MODE_KEY) ?? 'auto'))
    attempt(() => log.append({ type: 'state', key: MODE_KEY, value: gate.mode }));
}

export function resumeMode(agent: Agent, { audience, permissionMode }: Options): void {
  const { gate, log } = agent;
  const [kept, before] = [stateOf<Mode>(log.chain, MODE_KEY), gate.mode];
  if (!kept || audience !== 'repl' || permissionMode || stricter(kept, before) === before) return;
  attempt(() => gate.setMode(kept));
  if (gate.mode !== before)
    agent.notify('info', `This conversation goes on in ${gate.mode} mode. Shift+Tab changes that.`);
}
