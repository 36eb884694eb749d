import { type Rehearsal, rehearse } from '../agent/stage.ts';
import type { Block } from '../core/blocks.ts';
import { readInput } from './input/read-input.ts';
import type { Runtime } from './runtime.ts';

/** The request that `input` would lead to. It runs the hooks that a real turn would, and calls no model. */
export async function inspect(runtime: Runtime, input?: string | Block[]): Promise<Rehearsal> {
  await runtime.starting;
  const prompt = input ? await readInput(runtime, input, new AbortController().signal) : undefined;
  return rehearse(runtime.agent, prompt);
}
