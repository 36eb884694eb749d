import assert from 'node:assert/strict';
import { call } from '../test/support/fake-api.ts';
import { median, moduleName, times } from './stage.ts';

const SERVER = "require('http').createServer((_, answer) => answer.end('up')).listen(48713, '127.0.0.1');\n";

/** An ordinary feature: edit, build, test, run a server, commit. */
function feature({ agent, path }) {
  const write = (name, content) => call('Write', { file_path: path(name), content });
  return [
    agent.read(path(moduleName(0))),
    agent.edit(path(moduleName(0)), 'before-0', 'after-0'),
    write('server.cjs', SERVER),
    write('server.test.cjs', "require('assert').ok(require('fs').existsSync('dist/server.cjs'));\n"),
    agent.bash('mkdir -p dist && cp server.cjs dist/'),
    agent.bash('node --test server.test.cjs'),
    agent.bash('node dist/server.cjs > /dev/null 2>&1 & echo $! > dist/pid'),
    agent.bash('curl -s --retry 5 --retry-connrefused http://127.0.0.1:48713'),
    agent.bash('kill $(cat dist/pid)'),
    agent.bash('git add -A'),
    agent.bash('git -c user.name=Bench -c user.email=bench@example.com commit -qm "Add a server"'),
  ];
}

/** With nobody to ask, each question is a denial, and the result lists them. */
async function dialogsIn(stage, mode) {
  const { command, env } = stage.agent;
  stage.cue(feature(stage));
  const args = ['-p', 'go', '--model', 'sonnet', '--permission-mode', mode, '--output-format', 'json'];
  const { stdout } = await stage.run(args, { command, env });
  return JSON.parse(stdout).permission_denials.length;
}

async function gapIn(stage, mode, command) {
  await stage.print(
    times(20, (index) => stage.agent.bash(`${command} ${index + 7000}`)),
    ['--permission-mode', mode],
  );
  const { requests } = stage;
  assert.ok(requests.at(-1).body.includes('"content":"7019"'), `${command} did not run in ${mode}`);
  return median(requests.slice(1).map(({ arrivedAt }, index) => arrivedAt - requests[index].repliedAt));
}

/** `echo` is known to only read, so it has no checkpoint. `expr` has one, and every guard of the sandbox. */
function overhead(files) {
  const goalsFor = (kind) => ({
    [`${kind} command, bare, ms`]: '',
    [`${kind} command, in auto, ms`]: '',
    [`${kind} command, times a bare one`]: { most: 3 },
  });
  return {
    name: `sandbox, ${files} files`,
    runs: 3,
    files,
    goals: { ...goalsFor('reading'), ...goalsFor('writing') },
    async run(stage) {
      const figures = [];
      for (const command of stage.agent.name === 'mini-agent' ? ['echo', 'expr'] : []) {
        const [bare, confined] = [await gapIn(stage, 'manual', command), await gapIn(stage, 'auto', command)];
        figures.push(bare, confined, confined / bare);
      }
      return figures;
    },
  };
}

export const QUESTIONS = {
  name: 'one ordinary feature',
  runs: 0,
  files: 1,
  goals: { questions: { most: 0 } },
  async run(stage) {
    // pi has no dialogs, and Claude Code's own auto mode needs a real model to judge each call.
    const mode = { 'mini-agent': 'auto', 'Claude Code': 'manual' }[stage.agent.name];
    const dialogs = mode && (await dialogsIn(stage, mode));
    if (mode === 'auto') assert.match(stage.git('log', '-1', '--format=%s'), /Add a server/);
    return [dialogs];
  },
};

export const OVERHEAD_WORKLOADS = [overhead(1), overhead(2000)];
