import type { Agent } from '../agent/agent.ts';
import type { Prompt } from '../agent/inbox.ts';
import { stage } from '../agent/stage.ts';
import { fitted } from '../agent/window.ts';
import type { Trace } from '../core/blocks.ts';
import { baselineOf } from '../core/chain.ts';
import { lookAt } from '../prompt/look.ts';
import { layoutFor } from '../prompt/pipeline.ts';
import { type Inspection, showBlocks } from '../prompt/report.ts';
import { buildRequest } from '../prompt/request.ts';
import { MEMORY_GUIDE } from '../prompt/sections/memory.ts';
import type { Runtime } from './runtime.ts';

/** The request that the next turn would open with, made by the real steps on a copy of the agent. */
export async function inspect(runtime: Runtime, prompt?: Prompt): Promise<Inspection> {
  const copy = runtime.agent.scratch();
  if (prompt) copy.inbox.lead(prompt);
  const skipped = await stage(copy, true, new AbortController().signal);
  const { log, tuning, pipeline } = runtime.agent;
  const request = buildRequest(copy.log.chain, fitted(tuning, copy.log.chain));
  const baseline = baselineOf(log.chain);
  return {
    title: `Next request to ${tuning.model.id}, ${layoutFor(pipeline, tuning.model, baseline)} layout${tuning.chatOrigin ? ', as Chat Completions' : ''}`,
    request: (await runtime.setup.client(tuning.model.profile)).wire(request.body),
    blocks: showBlocks(request, baseline && buildRequest(log.chain, tuning)),
    skipped,
    contextWindow: tuning.model.contextWindow,
  };
}

/** Runs no git. */
export async function loadedSources(agent: Agent): Promise<Trace[]> {
  const fromFiles = agent.pipeline.sections.filter(({ name }) => ['skills', 'memory', 'instructions'].includes(name));
  const looks = await lookAt(fromFiles, agent.view(false));
  return looks.flatMap(([{ name }, { items }]) =>
    items
      .filter(({ id, origin }) => id !== MEMORY_GUIDE && origin !== 'built-in')
      .map(({ id, origin }) => ({ section: id.startsWith('agent type ') ? 'agents' : name, origin })),
  );
}
