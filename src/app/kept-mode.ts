import type { Agent } from '../agent/agent.ts';
import { stateOf } from '../core/chain.ts';
import type { Log } from '../core/entry.ts';
import { attempt } from '../core/errors.ts';
import type { Options } from '../core/options.ts';
import type { Mode } from '../core/permission.ts';
import { stricter } from '../permissions/modes.ts';
import { asConversation } from '../session/log.ts';

// In the REPL, a resumed conversation must not do unasked what it could not before. Scripts name their mode each time.

const MODE_KEY = 'mode';

/** Of all branches, since a rewind does not change the mode. */
const keptIn = (log: Log): Mode | undefined => stateOf(asConversation(log).entries, MODE_KEY);

export function keepMode({ gate, log }: Agent, { audience }: Options): void {
  if (audience === 'repl' && gate.mode !== (keptIn(log) ?? 'auto'))
    attempt(() => log.append({ type: 'state', key: MODE_KEY, value: gate.mode }));
}

export function resumeMode(agent: Agent, { audience, permissionMode }: Options): void {
  if (audience !== 'repl' || permissionMode) return;
  const { gate, log } = agent;
  const [kept, before] = [keptIn(log), gate.mode];
  if (!kept || stricter(kept, before) === before) return;
  attempt(() => gate.setMode(kept));
  if (gate.mode !== before)
    agent.notify('info', `This conversation goes on in ${gate.mode} mode. Shift+Tab changes that.`);
}
