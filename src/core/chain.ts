import type { Baseline, Chain, Entry } from './entry.ts';

/** A pure function of a chain that only visits the entries added since its last call. */
export function folded<Value>(
  start: () => Value,
  step: (value: Value, entry: Entry) => Value,
): (chain: Chain) => Value {
  const progress = new WeakMap<Chain, { value: Value; length: number }>();
  return (chain) => {
    const known = progress.get(chain) ?? { value: start(), length: 0 };
    for (const entry of chain.slice(known.length)) known.value = step(known.value, entry);
    known.length = chain.length;
    progress.set(chain, known);
    return known.value;
  };
}

export const baselineOf = folded<Baseline | undefined>(
  () => undefined,
  (baseline, entry) => (entry.type === 'baseline' ? entry : baseline),
);

/** The names of the tools that the requests after a baseline declare. */
export function declaredIn(baseline: Baseline | undefined): Set<string> {
  return new Set(baseline?.tools.flatMap(({ block }) => ('name' in block ? block.name : [])));
}

const statesOf = folded(
  () => new Map<string, unknown>(),
  (states, entry) => (entry.type === 'state' ? states.set(entry.key, entry.value) : states),
);

export function stateOf<Value>(chain: Chain, key: string): Value | undefined {
  return statesOf(chain).get(key) as Value | undefined;
}

/** The model sees nothing from before such an entry. A baseline for a change keeps the messages. */
export function beginsHistory(entry: Entry): boolean {
  return entry.type === 'baseline' && entry.reason !== 'change';
}

/** The files that the model has read or written since its history began, with their stamps at the time. */
export const knownFilesOf: (chain: Chain) => ReadonlyMap<string, string> = folded(
  () => new Map<string, string>(),
  (files, entry) => {
    if (beginsHistory(entry)) files.clear();
    if (entry.type === 'user') for (const [path, stamp] of Object.entries(entry.files ?? {})) files.set(path, stamp);
    return files;
  },
);

export interface Task {
  id: string;
  subject: string;
  description: string;
  status: 'pending' | 'in_progress' | 'completed';
  activeForm?: string;
  owner?: string;
  blockedBy?: string[];
}

export const TASKS_KEY = 'tasks';

export function tasksOf(chain: Chain): readonly Task[] {
  return stateOf<Task[]>(chain, TASKS_KEY) ?? [];
}
