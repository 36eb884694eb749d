import assert from 'node:assert/strict';
import { createSandbox } from '../test/support/sandbox.ts';
import { openRepl } from './repl.ts';
import { startServer } from './server.ts';

export const DONE = 'BENCH-FINISHED';

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
export const moduleName = (index) => `src/part${index % 100}/module${index}.js`;

export function sourceFiles(count, lines = 40) {
  const source = (index) =>
    `export const marker = 'before-${index}';\n${times(lines, (line) => `export const value${line} = compute(${index}, ${line});\n`).join('')}`;
  return Object.fromEntries(times(count, (index) => [moduleName(index), source(index)]));
}

/** One agent's scratch home, git repository and server. The home lasts, so each agent keeps its own caches. */
export async function setStage(agent, files) {
  let script;
  const server = await startServer((index) => script(index));
  const sandbox = createSandbox(server.url);
  sandbox.write({ 'CLAUDE.md': 'Keep changes small.\n', ...files, ...agent.files(server.url, sandbox.project) });
  // Git packs a repository past 6,700 loose objects. This writes the pack at once, with no work in the background.
  const packing = Object.keys(files).length > 6700 ? ['-c', 'core.bigFileThreshold=1'] : [];
  for (const args of [['init'], [...packing, 'add', '.'], ['-c', 'gc.auto=0', 'commit', '-qm', 'Start']])
    sandbox.git(...args);

  function cue(steps) {
    server.requests.length = 0;
    script =
      typeof steps === 'function'
        ? steps
        : (index) => (steps[index]?.content ? steps[index] : [steps[index] ?? { type: 'text', text: DONE }].flat());
  }

  /** Runs a command to its end and checks that it printed `expected`. `talk` gets the process, and gives what it said. */
  async function measure(command, args, { input, talk, expected = DONE } = {}) {
    const startedAt = performance.now();
    const memoryFile = sandbox.path('~/peak-memory');
    const timed = ['-f', '%M', '-o', memoryFile, command, ...args];
    const options = { command: '/usr/bin/time', env: agent.env, input };
    const result = await (talk
      ? talk(sandbox.start(timed, { ...options, stdin: 'pipe' }))
      : sandbox.run(timed, options));
    const wallMs = performance.now() - startedAt;
    assert.ok(
      result.code === 0 && result.stdout.includes(expected),
      `${agent.name} failed: ${result.stderr}${result.stdout.slice(-500)}`,
    );
    return {
      wallMs,
      arrivalMs: server.requests[0]?.arrivedAt - startedAt,
      peakMb: Number(sandbox.read(memoryFile)) / 1024,
    };
  }

  return {
    ...sandbox,
    agent,
    cue,
    measure,
    requests: server.requests,
    print(steps, extraArgs = []) {
      cue(steps);
      return measure(agent.command, ['-p', 'go', ...agent.args, ...extraArgs]);
    },
    inRepl(extraArgs, use) {
      const repl = openRepl(agent, sandbox, extraArgs);
      return use(repl).finally(() => repl.close());
    },
    remove() {
      server.close();
      sandbox.remove();
    },
  };
}
