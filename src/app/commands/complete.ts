import type { Complete } from '../command.ts';
import type { Completion } from '../handle.ts';
import { listFolder } from '../input/complete-path.ts';
import type { Runtime } from '../runtime.ts';

const MAX_OFFERED = 50;

export type Offered = readonly (Completion | string)[];

/** Offers those of `all` that hold what was typed. */
export function among(all: (runtime: Runtime) => Offered): Complete {
  return (typed, runtime) => {
    const place = ({ value }: Completion): number => value.toLowerCase().indexOf(typed.toLowerCase());
    return all(runtime)
      .map((item) => (typeof item === 'string' ? { value: item } : item))
      .filter((item) => place(item) >= 0)
      .sort((a, b) => Math.sign(place(a)) - Math.sign(place(b)))
      .slice(0, MAX_OFFERED);
  };
}

export function paths(only?: 'folders'): Complete {
  return async (typed, { agent }) =>
    (await listFolder(agent.workspace, typed, 1000))
      .filter((path) => !only || path.endsWith('/'))
      .slice(0, MAX_OFFERED)
      .map((value) => ({ value }));
}
