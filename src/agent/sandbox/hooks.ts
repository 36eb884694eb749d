import type { Launch } from '../../core/sandbox.ts';
import { realPath } from '../../host/files.ts';
import { hasProgram, IN_FOLDER, Shims, splitPath } from '../../host/sandbox/shims.ts';
import { PROJECT_TOOLS, readHook } from '../../permissions/outside-scripts.ts';
import type { Agent } from '../agent.ts';
import type { ConfinedCalls } from './calls.ts';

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
 * script may need the user's files and programs, so only the project's tools that it starts are. Which those are must
 * not depend on anything that a confined command can change.
 */
export async function runHook<Result>(
  { home, folder, probe, calls }: Host,
  agent: Agent,
  launch: Launch,
  run: (launch: Launch) => Promise<Result>,
): Promise<Result> {
  const { gate, workspace } = agent;
  const command = [launch.file, ...launch.args].join(' ');
  const code = gate.confines ? readHook(command, launch.cwd, home) : undefined;
  const runOutside = (given: Launch): Promise<Result> => {
    const resume = calls.searches.suspend(code?.mayLink === false);
    return run(given).finally(resume);
  };
  if (!code) return runOutside(launch);
  const writable = [...gate.directories, ...gate.search().folders, realPath(workspace.outputDir), folder];
  // In an activated virtual environment, a command could put a `jq` of its own.
  const { safe, open } = splitPath(launch, writable);
  const installed = [...code.words].filter((name) => hasProgram(open, name) && !hasProgram(safe, name));
  const outside = code.hasOnlyInlinePython ? { ...launch, env: { ...launch.env, PYTHONSAFEPATH: '1' } } : launch;
  if (!code.isDirect && !code.namesTool && installed.length === 0)
    return runOutside(open.length > 0 ? { ...outside, env: { ...outside.env, PATH: safe.join(':') } } : outside);
  // A sandbox that has worked may have been broken by a command.
  if ((await probe()) && !calls.lastCommand) return runOutside(launch);
  const hook = { command, scripts: code.scripts };
  // One that sets the session up must reach its file of exports.
  if (code.isDirect && !launch.env.CLAUDE_ENV_FILE) return calls.runAside(agent, launch, hook, run);
  const shims = new Shims(folder);
  const start = (inside: Launch): Promise<Result> =>
    runOutside(shims.put(outside, inside, PROJECT_TOOLS, writable, installed));
  return calls
    .runAside(agent, { ...launch, ...IN_FOLDER }, { ...hook, hasStarted: () => shims.wereUsed }, start)
    .finally(() => shims.remove());
}
