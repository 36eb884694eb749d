import type { Command } from '../command.ts';
import type { Completion } from '../handle.ts';
import { listFolder } from '../input/complete-path.ts';
import type { Runtime } from '../runtime.ts';

const MAX_OFFERED = 50;

/** Gives a command a completer that offers those of `all` that hold what was typed. */
export function offering(command: Command, all: (runtime: Runtime) => readonly (Completion | string)[]): Command {
  const complete = (typed: string, runtime: Runtime): Completion[] => {
    const place = ({ value }: Completion): number => value.toLowerCase().indexOf(typed.toLowerCase());
    return all(runtime)
      .map((item) => (typeof item === 'string' ? { value: item } : item))
      .filter((item) => place(item) >= 0)
      .sort((a, b) => Math.sign(place(a)) - Math.sign(place(b)))
      .slice(0, MAX_OFFERED);
  };
  return { ...command, complete };
}

export function offeringPaths(command: Command, only?: 'folders'): Command {
  const complete = async (typed: string, { agent }: Runtime): Promise<Completion[]> =>
    (await listFolder(agent.workspace, typed, 1000))
      .filter((path) => !only || path.endsWith('/'))
      .slice(0, MAX_OFFERED)
      .map((value) => ({ value }));
  return { ...command, complete };
}
