import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { QUESTIONS } from './alone.ts';
import { CHORE_WORKLOADS } from './chores.ts';
import { INSTALLED_SIZE } from './size.ts';
import { DONE, moduleName, times } from './stage.ts';

// `run` returns its figures in the order of `goals`, which holds our target as a share of the better peer's figure,
// or as `{ most }` for the figure itself. `rival` names the only peer that counts.

function assertSent(stage, texts) {
  const { body } = stage.requests.at(-1);
  for (const text of texts) assert.ok(body.includes(text), `${stage.agent.name} never sent "${text}"`);
}

const MARKDOWN = times(
  48,
  (index) => `## Step ${index}

The parser reads **each token** once and keeps \`state\` between calls, so that a long input costs no more per line than a short one does. Errors name their line.

- the first point about step ${index}, with a little detail
- the second point, which mentions \`parse${index}()\` and its callers

\`\`\`js
export function parse${index}(tokens) {
  const names = tokens.filter((token) => token.kind === 'name');
  return names.map((token) => token.text.trim());
}
\`\`\`
`,
).join('\n');

export const WORKLOADS = [
  ...CHORE_WORKLOADS,
  QUESTIONS,
  {
    name: 'one reply',
    runs: 21,
    files: 200,
    goals: { 'whole run, ms': 0.6, 'peak memory, MB': 0.7 },
    async run(stage) {
      const { wallMs, peakMb } = await stage.print([]);
      return [wallMs, peakMb];
    },
  },
  {
    name: 'resume of 400 turns',
    runs: 11,
    files: 400,
    goals: { 'whole run, ms': 0.6 },
    prepare: (stage) => stage.print(times(400, (index) => stage.agent.read(stage.path(moduleName(index))))),
    async run(stage) {
      const { wallMs } = await stage.print([], ['--continue']);
      assertSent(stage, ['compute(399, 39)', 'module0.js']);
      return [wallMs];
    },
  },
  {
    name: '90 tool calls',
    runs: 5,
    files: 200,
    goals: { 'whole run, ms': 0.7 },
    async run(stage) {
      const { agent } = stage;
      stage.git('checkout', '.');
      const steps = times(30, (index) => {
        const path = stage.path(moduleName(index));
        return [
          agent.read(path),
          agent.edit(path, `before-${index}`, `after-${index}`),
          agent.bash(`expr ${index} + 7000`),
        ];
      });
      const { wallMs } = await stage.print(steps.flat());
      times(30, (index) => assert.ok(stage.read(moduleName(index)).includes(`after-${index}`)));
      assertSent(stage, ['compute(29, 39)', '7029']);
      return [wallMs];
    },
  },
  {
    name: 'REPL ready',
    runs: 9,
    files: 200,
    goals: { 'until a typed key shows, ms': 0.7 },
    run: (stage) => stage.inRepl([], async (repl) => [(await repl.ready()) - repl.startedAt]),
  },
  {
    name: 'a long answer',
    runs: 3,
    files: 200,
    goals: { 'CPU to stream 22 KB, ms': 1 },
    run: (stage) =>
      stage.inRepl([], async (repl) => {
        stage.cue(() => ({ content: [{ type: 'text', text: `${MARKDOWN}\n${DONE}` }], pieceSize: 20, overMs: 5000 }));
        await repl.ready();
        const cpuBefore = repl.cpuMs();
        // What an agent loads while it waits for a prompt counts too.
        await sleep(1000);
        await repl.submit();
        await repl.shows(DONE);
        return [repl.cpuMs() - cpuBefore];
      }),
  },
  {
    name: 'default request',
    runs: 0,
    files: 200,
    rival: 'Claude Code',
    goals: { bytes: 0.25 },
    run: (stage) => stage.print([]).then(() => [stage.requests[0].body.length]),
  },
  INSTALLED_SIZE,
];
