import { situationOf } from '../agent/agent.ts';
import { type Rehearsal, rehearse } from '../agent/stage.ts';
import type { Block, Trace } from '../core/blocks.ts';
import { lookAt } from '../prompt/look.ts';
import { MEMORY_GUIDE } from '../prompt/sections/memory.ts';
import { readInput } from './input/read-input.ts';
import type { Runtime } from './runtime.ts';

/** The request that `input` would lead to. It runs the hooks that a real turn would, and calls no model. */
export async function inspect(runtime: Runtime, input?: string | Block[]): Promise<Rehearsal> {
  await runtime.starting;
  const prompt = input ? await readInput(runtime, input, new AbortController().signal) : undefined;
  return rehearse(runtime.agent, prompt);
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
