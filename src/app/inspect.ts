import { situationOf, tuningOf } from '../agent/agent.ts';
import { type Rehearsal, rehearse } from '../agent/stage.ts';
import { shortPath } from '../config/config.ts';
import { type Block, type Trace, textOf } from '../core/blocks.ts';
import { baselineOf } from '../core/chain.ts';
import { UsageError } from '../core/errors.ts';
import { lookAt } from '../prompt/look.ts';
import { layoutFor } from '../prompt/pipeline.ts';
import { type ReportStyle, report, showBlocks } from '../prompt/report.ts';
import { MEMORY_GUIDE } from '../prompt/sections/memory.ts';
import { findCommand, readInput } from './input/read-input.ts';
import type { Runtime } from './runtime.ts';

/** The request that `input` would lead to. It runs the hooks that a real turn would, and calls no model. */
export async function inspect(runtime: Runtime, input?: string | Block[]): Promise<Rehearsal> {
  await runtime.starting;
  if (!input?.length) return rehearse(runtime.agent);
  const found = await findCommand(runtime, textOf(typeof input === 'string' ? input : input.slice(-1)));
  if (found && !found.command.expands) {
    throw new UsageError(`/${found.command.name} does more than make a prompt, so the inspector does not run it.`);
  }
  return rehearse(runtime.agent, await readInput(runtime, input, new AbortController().signal));
}

export function describeRequest(
  { agent, config }: Runtime,
  { request, logged, skipped }: Rehearsal,
  style: Pick<ReportStyle, 'detail' | 'width'>,
): string {
  const { model } = tuningOf(agent);
  const title = `Next request to ${model.id}, ${layoutFor(agent.pipeline, model, baselineOf(agent.log.chain))} layout`;
  return report(
    { title, blocks: showBlocks(request, logged), skipped, contextWindow: model.contextWindow },
    { ...style, shortPath: (path) => shortPath(config, path) },
  );
}

/** Each skill, agent type (as section `agents`), memory and instruction file that the model is given. Runs no git. */
export async function loadedSources({ agent }: Runtime): Promise<Trace[]> {
  const fromFiles = agent.pipeline.sections.filter(({ name }) => ['skills', 'memory', 'instructions'].includes(name));
  const looks = await lookAt(fromFiles, situationOf(agent, false));
  return looks.flatMap(([{ name }, { items }]) =>
    items
      .filter(({ id, origin }) => id !== MEMORY_GUIDE && origin !== 'built-in')
      .map(({ id, origin }) => ({ section: id.startsWith('agent type ') ? 'agents' : name, origin })),
  );
}
