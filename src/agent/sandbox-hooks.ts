import type { Launch } from '../core/sandbox.ts';
import { IN_FOLDER, Shims } from '../host/sandbox/shims.ts';
import { projectCodeIn } from '../permissions/outside-scripts.ts';
import type { Agent } from './agent.ts';
import type { ConfinedCalls } from './sandbox-calls.ts';

interface Host {
  home: string;
  /** No confined command sees it. */
  folder: string;
  /** Resolves to why there is no sandbox, if there is none. */
  probe(): Promise<string | undefined>;
  calls: ConfinedCalls;
}

/**
 * A hook such as `npm test` runs whatever the model has written, so where commands are confined, it is too. A hook's
 * script may need the user's files and programs, so only the project's tools that it starts are.
 */
export async function runHook<Result>(
  { home, folder, probe, calls }: Host,
  agent: Agent,
  launch: Launch,
  run: (launch: Launch) => Promise<Result>,
): Promise<Result> {
  const runOutside = (given: Launch): Promise<Result> => run(given).finally(calls.searches.suspend());
  const command = [launch.file, ...launch.args].join(' ');
  const code = agent.gate.confines ? projectCodeIn(command, launch.cwd, home) : undefined;
  if (!code || (await probe())) return runOutside(launch);
  // One that sets the session up must reach its file of exports.
  if (code.isDirect && !launch.env.CLAUDE_ENV_FILE) return calls.runAside(agent, launch, command, run);
  const shims = new Shims(folder);
  const start = (inside: Launch): Promise<Result> =>
    runOutside(shims.put(launch, inside, code.tools, agent.gate.search().folders));
  return calls
    .runAside(agent, { ...launch, ...IN_FOLDER }, command, start, () => shims.wereUsed)
    .finally(() => shims.remove());
}
