import assert from 'node:assert/strict';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { call } from '../test/support/fake-api.ts';
import { REPOSITORY } from '../test/support/sandbox.ts';
import { DONE, median, moduleName, setStage, sourceFiles, times } from './stage.ts';
import { figure, printHeader, printRow } from './table.ts';

// Each feature through each interface, at a usual size and at ten times that.

const RUNS = 3;
const LINES_PER_MB = 10_000;
const STREAMING = ['--input-format', 'stream-json', '--output-format', 'stream-json'];
const userLine = (content) => `${JSON.stringify({ type: 'user', message: { role: 'user', content } })}\n`;
const continuing = { args: ['--continue'], options: { continue: true } };

const FEATURES = [
  {
    name: 'files: Glob and Grep',
    size: 10_000,
    files: (size) => sourceFiles(size, 1),
    steps: () => [[call('Glob', { pattern: '**/module77.js' }), call('Grep', { pattern: "before-99'" })]],
    proof: () => moduleName(99),
  },
  {
    name: 'files: a command that writes, with its checkpoint',
    size: 10_000,
    files: (size) => sourceFiles(size, 1),
    steps: () => [call('Bash', { command: 'date +%N > stamp.txt; expr 7000 + 1' })],
    proof: () => '7001',
  },
  {
    name: 'MB of log: Read its end',
    size: 100,
    files: () => ({ '.gitignore': '*.log\n' }),
    prepare(stage, size) {
      const megabyte = `${'x'.repeat(99)}\n`.repeat(LINES_PER_MB);
      times(size, () => appendFileSync(stage.path('big.log'), megabyte));
      appendFileSync(stage.path('big.log'), 'the last line\n');
    },
    steps: (size) => [call('Read', { file_path: 'big.log', offset: size * LINES_PER_MB })],
    proof: () => 'the last line',
  },
  {
    name: 'skills: load one',
    size: 100,
    files: (size) =>
      Object.fromEntries(
        times(size, (index) => [
          `.claude/skills/skill-${index}/SKILL.md`,
          `---\nname: skill-${index}\ndescription: Use for chore ${index} and what follows from it\n---\nBody of chore ${index}.\n`,
        ]),
      ),
    steps: () => [call('Skill', { skill: 'skill-42' })],
    proof: () => 'Body of chore 42',
  },
  {
    name: 'MCP tools: call one',
    size: 30,
    files: (size) => ({
      '.mcp.json': {
        mcpServers: { records: { command: 'node', args: [join(import.meta.dirname, 'mcp-server.js'), `${size}`] } },
      },
    }),
    args: ['--trust-project', '--allowedTools=mcp__records'],
    options: { trustProject: true },
    steps: () => [call('mcp__records__lookup_7', { id: 'a' })],
    proof: () => 'found by lookup_7',
  },
  {
    name: 'turns: resume',
    size: 400,
    ...continuing,
    async prepare(stage, size) {
      stage.cue(() => {
        stage.requests.length = 0;
        return [{ type: 'text', text: 'It says a few things. '.repeat(10) }];
      });
      const input = times(size, (index) => userLine(`question ${index}`)).join('');
      assert.equal((await stage.run([...stage.agent.args, ...STREAMING], { input, env: stage.agent.env })).code, 0);
    },
    proof: (size) => `question ${size - 1}`,
  },
  {
    name: 'subagents: in parallel',
    size: 2,
    steps: (size) => [
      times(size, (index) => call('Agent', { description: `SubagentTask ${index}`, prompt: 'Report.' })),
      ...times(size, () => ({ type: 'text', text: 'SubagentTask done.' })),
    ],
    proof: () => 'SubagentTask done.',
  },
  {
    name: 'stored conversations: continue the latest',
    size: 100,
    ...continuing,
    async prepare(stage, size) {
      stage.cue([]);
      await runLibrary(stage, {}, size);
    },
    proof: () => DONE,
  },
];

function runLibrary(stage, options, repeats = 1) {
  const all = {
    model: 'sonnet',
    settingSources: ['user', 'project', 'local'],
    allowedTools: ['Bash', 'mcp__records'],
    ...options,
  };
  const program = `import { query } from '${pathToFileURL(join(REPOSITORY, 'dist/index.js')).href}';
    for (let count = 0; count < ${repeats}; count++)
      for await (const { result } of query({ prompt: 'go', options: ${JSON.stringify(all)} })) if (result) console.log(result);`;
  return stage.measure('node', ['--input-type=module', '-e', program]);
}

const INTERFACES = {
  '-p': (stage, { args = [] }) => stage.measure(stage.agent.command, ['-p', 'go', ...stage.agent.args, ...args]),
  'stream-json': (stage, { args = [] }) =>
    stage.measure(stage.agent.command, [...STREAMING, ...stage.agent.args, ...args], userLine('go')),
  library: (stage, { options }) => runLibrary(stage, options),
  /** From launch to the first key, plus from Enter to the answer. */
  async REPL(stage, { args }, mark) {
    const repl = stage.openRepl(args);
    try {
      const readyMs = (await repl.ready()) - repl.startedAt;
      const sentAt = await repl.submit();
      const wallMs = readyMs + (await repl.shows(mark)) - sentAt;
      const keyTimes = [];
      for (const key of 'αβγδεζηθι') {
        await sleep(50);
        const typedAt = performance.now();
        repl.type(key);
        keyTimes.push((await repl.shows(key)) - typedAt);
      }
      return { wallMs, peakMb: repl.peakMb(), keyMs: median(keyTimes) };
    } finally {
      await repl.close();
    }
  },
};

async function measureFeature(agent, feature, size) {
  const stage = await setStage(agent, feature.files?.(size) ?? {});
  const byInterface = [];
  let runNumber = 0;
  try {
    await feature.prepare?.(stage, size);
    for (const drive of Object.values(INTERFACES)) {
      const samples = [];
      for (let run = 0; run <= RUNS; run++) {
        // A mark of its own, since a resumed conversation shows the earlier ones.
        const mark = `${DONE} ${++runNumber}.`;
        stage.cue([...(feature.steps?.(size) ?? []), { type: 'text', text: mark }]);
        samples.push(await drive(stage, feature, mark));
        assert.ok(stage.requests.at(-1).body.includes(feature.proof(size)), `${feature.name} did not do its work`);
      }
      byInterface.push(samples);
    }
  } finally {
    stage.remove();
  }
  const typical = (samples, key) => figure(median(samples.slice(1).map((sample) => sample[key])));
  printRow([
    `${figure(size)} ${feature.name}`,
    figure(byInterface[0][0].wallMs),
    ...byInterface.map((samples) => `${typical(samples, 'wallMs')} / ${typical(samples, 'peakMb')}`),
    typical(byInterface.at(-1), 'keyMs'),
  ]);
}

export async function runScale(agent, only) {
  printHeader(['Work, in ms / peak MB', 'First -p run', ...Object.keys(INTERFACES), 'A keystroke']);
  for (const feature of FEATURES.filter(({ name }) => name.includes(only))) {
    for (const size of [feature.size, feature.size * 10]) await measureFeature(agent, feature, size);
  }
}
