import { tuningOf } from '../agent/agent.ts';
import { contextTokensOf } from '../agent/context-size.ts';
import type { Config } from '../config/config.ts';
import { tasksOf } from '../core/chain.ts';
import { UsageError } from '../core/errors.ts';
import { Bus } from './bus.ts';
import type { App, Status } from './handle.ts';
import { createRuntime, endConversation, type Runtime } from './runtime.ts';
import { Turns } from './turns.ts';

export async function openApp(config: Config): Promise<App> {
  const bus = new Bus();
  const runtime = await createRuntime(config, bus);
  const { agent, mcp } = runtime;
  const turns = new Turns(runtime);
  let closing: Promise<void> | undefined;

  async function close(reason: string): Promise<void> {
    const stopping = turns.close();
    bus.dismissAll();
    await stopping;
    await Promise.all([endConversation(agent, reason), mcp?.close()]);
  }

  async function settled(): Promise<void> {
    await turns.idle();
    const subagents = agent.background.running().filter((job) => job.kind === 'agent');
    if (subagents.length === 0) return;
    await Promise.all(subagents.map((job) => job.done));
    return settled();
  }

  return {
    runtime,
    send: (input) => turns.send(input),
    interrupt: () => turns.interrupt(),
    answer: (id, answer) => bus.answer(id, answer),
    subscribe: (listener) => bus.subscribe(listener),
    status: () => statusOf(runtime, turns),
    history: () => agent.log.chain,
    commands: async () => (await import('./commands/index.ts')).allCommands(runtime),
    setMode(mode) {
      if (mode === 'bypassPermissions' && !agent.gate.cycle.includes(mode)) {
        throw new UsageError('bypassPermissions needs a start with --allow-dangerously-skip-permissions.');
      }
      agent.gate.mode = mode;
      bus.emit({ type: 'status' });
    },
    setModel(name) {
      agent.tuning = { ...agent.tuning, model: runtime.nursery.modelNamed(name) };
      bus.emit({ type: 'status' });
    },
    settled,
    close: (reason = 'other') => (closing ??= close(reason)),
  };
}

function statusOf({ agent }: Runtime, turns: Turns): Status {
  const { log, gate, meter, background } = agent;
  const { model, effort } = tuningOf(agent);
  return {
    sessionId: log.id,
    logPath: log.path,
    busy: turns.busy,
    model: model.id,
    effort,
    mode: gate.mode,
    contextTokens: contextTokensOf(log.chain),
    contextWindow: model.contextWindow,
    spend: meter.total,
    tasks: tasksOf(log.chain),
    queued: turns.queued(),
    backgroundJobs: background.running().length,
  };
}
