import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { charge } from './bill.ts';
import { CHORE_WORKLOADS } from './chores.ts';
import { DONE, median, moduleName, times } from './stage.ts';

// `run` returns its figures in the order of `goals`, which holds our target as a share of the better peer's figure.

const gapsOf = ({ requests }) => requests.slice(1).map(({ arrivedAt }, index) => arrivedAt - requests[index].repliedAt);
const readsOf = (stage, count) => times(count, (index) => stage.agent.read(stage.path(moduleName(index))));

function assertSent(stage, texts) {
  const { body } = stage.requests.at(-1);
  for (const text of texts) assert.ok(body.includes(text), `${stage.agent.name} never sent "${text}"`);
}

async function billedInput(stage, args) {
  stage.write({ 'CLAUDE.md': 'Keep changes small.\n' });
  const reads = readsOf(stage, 48);
  await stage.print((index) => {
    if (index === 12) stage.write({ 'CLAUDE.md': 'Keep changes small.\nName things clearly.\n' });
    return [index < 24 ? reads[index] : { type: 'text', text: DONE }];
  }, args);
  const beforeResume = [...stage.requests];
  await stage.print(reads.slice(24), [...args, '--continue']);
  assertSent(stage, ['before-0', 'before-47']);
  const cache = new Set();
  return [...beforeResume, ...stage.requests].reduce((sum, { body }) => sum + charge(cache, JSON.parse(body)).cost, 0);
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
  {
    name: 'one-shot',
    runs: 15,
    files: 200,
    goals: {
      'whole process, ms': 0.6,
      'until the request, ms': 0.6,
      'peak memory, MB': 0.6,
      'request with default tools, bytes': 0.25,
      'request with four tools, bytes': 0.8,
    },
    async run(stage) {
      const { wallMs, arrivalMs, peakMb } = await stage.print([]);
      const hasMoreTools = stage.agent.fourTools.length > 0;
      const bytes = stage.requests[0].body.length;
      if (hasMoreTools) await stage.print([], stage.agent.fourTools);
      return [wallMs, arrivalMs, peakMb, hasMoreTools ? bytes : undefined, stage.requests[0].body.length];
    },
  },
  {
    name: '30 rounds',
    runs: 7,
    files: 200,
    goals: {
      'whole process, ms': 0.5,
      'peak memory, MB': 0.5,
      'gap after Read, ms': 0.5,
      'gap after Edit, ms': 0.5,
      'gap after Bash, ms': 0.67,
    },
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
      const { wallMs, peakMb } = await stage.print(steps.flat());
      times(30, (index) => assert.ok(stage.read(moduleName(index)).includes(`after-${index}`)));
      assertSent(stage, ['compute(29, 39)', '7029']);
      return [wallMs, peakMb, ...times(3, (tool) => median(gapsOf(stage).filter((_, index) => index % 3 === tool)))];
    },
  },
  {
    name: '400 reads',
    runs: 5,
    files: 400,
    goals: { 'gap at the end, ms': 0.5, 'peak memory, MB': 0.67, '--continue until the request, ms': 0.5 },
    async run(stage) {
      const { peakMb } = await stage.print(readsOf(stage, 400));
      const gap = median(gapsOf(stage).slice(-21));
      const { arrivalMs } = await stage.print([], ['--continue']);
      assertSent(stage, ['compute(399, 39)', 'module0.js']);
      return [gap, peakMb, arrivalMs];
    },
  },
  {
    name: 'billed input',
    runs: 1,
    files: 200,
    goals: { '50 steps with default tools, tokens': 0.5, '50 steps with four tools, tokens': 1 },
    run: async (stage) => [
      stage.agent.fourTools.length ? await billedInput(stage, []) : undefined,
      await billedInput(stage, stage.agent.fourTools),
    ],
  },
  ...CHORE_WORKLOADS,
  {
    name: 'REPL',
    runs: 5,
    files: 200,
    goals: {
      'until a typed key shows, ms': 0.6,
      'CPU to stream 22 KB, ms': 0.75,
      'peak memory, MB': 0.67,
      'CPU in 3 idle seconds, ms': 1,
    },
    async run(stage) {
      stage.cue(() => ({ content: [{ type: 'text', text: `${MARKDOWN}\n${DONE}` }], pieceSize: 20, overMs: 5000 }));
      const repl = stage.openRepl();
      try {
        const readyMs = (await repl.ready()) - repl.startedAt;
        await sleep(1000);
        const cpuBefore = repl.cpuMs();
        await repl.submit();
        await repl.shows(DONE);
        const streaming = [repl.cpuMs() - cpuBefore, repl.peakMb()];
        // V8 collects garbage once, some seconds after work stops.
        await sleep(10_000);
        const cpuAtRest = repl.cpuMs();
        await sleep(3000);
        return [readyMs, ...streaming, repl.cpuMs() - cpuAtRest];
      } finally {
        await repl.close();
      }
    },
  },
];
