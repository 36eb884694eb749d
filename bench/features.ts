import assert from 'node:assert/strict';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { call, text } from '../test/support/fake-api.ts';
import { REPOSITORY } from '../test/support/sandbox.ts';
import { moduleName, sourceFiles, times } from './stage.ts';

// `steps` are the model's replies, and the last request must hold `proof`. Features with the same `files` function
// share their projects. One with `ways` is reached by those alone.

const LINES_PER_MB = 10_000;
const SETTINGS = '~/.claude/settings.json';
const continuing = { args: ['--continue'], options: { continue: true } };
const inAuto = { args: ['--permission-mode=auto'], options: { permissionMode: 'auto' } };
const inProject = { sizes: [100, 10_000, 100_000], files: (size) => sourceFiles(size, 1) };

const CLOUD_VARIABLES = {
  Bedrock: { AWS_ACCESS_KEY_ID: 'dummy', AWS_SECRET_ACCESS_KEY: 'dummy', AWS_EC2_METADATA_DISABLED: 'true' },
  Vertex: { CLAUDE_CODE_SKIP_VERTEX_AUTH: '1', CLOUD_ML_REGION: 'global', ANTHROPIC_VERTEX_PROJECT_ID: 'bench' },
  Foundry: { ANTHROPIC_FOUNDRY_API_KEY: 'dummy' },
};

function providerSettings(provider, url) {
  if (provider === 'Anthropic') return {};
  if (provider === 'Chat Completions')
    return { profile: 'chat', profiles: { chat: { provider: 'openai', baseUrl: `${url}/v1`, contextWindow: 1e6 } } };
  const cloud = provider.toUpperCase();
  return {
    env: { [`CLAUDE_CODE_USE_${cloud}`]: '1', [`ANTHROPIC_${cloud}_BASE_URL`]: url, ...CLOUD_VARIABLES[provider] },
  };
}

/** Each step says a little in small pieces, and reads a file. */
const PROVIDERS = ['Anthropic', 'Chat Completions', ...Object.keys(CLOUD_VARIABLES)].map((provider) => ({
  name: `steps: ${provider}`,
  sizes: [2, 10, 100],
  files: (size) => sourceFiles(size, 20),
  prepare: (stage) => stage.write({ [SETTINGS]: providerSettings(provider, stage.env.ANTHROPIC_BASE_URL) }),
  steps: (size) =>
    times(size, (index) => ({
      content: [text(`I will read file ${index} next. `.repeat(8)), call('Read', { file_path: moduleName(index) })],
      pieceSize: 12,
    })),
  proof: (size) => `compute(${size - 1}, 19)`,
}));

const TYPESCRIPT = {
  command: join(REPOSITORY, 'node_modules/.bin/tsc'),
  args: ['--lsp', '--stdio'],
  extensionToLanguage: { '.ts': 'typescript' },
};

/** A conversation as Claude Code stores it, as a file's name and content. */
function transcript(stage, number, messages) {
  const lines = messages.map((message, index) => {
    const [uuid, parentUuid] = [`${index}`, index ? `${index - 1}` : null];
    return JSON.stringify({ type: message.role, message, uuid, parentUuid, cwd: stage.project, timestamp: new Date() });
  });
  const id = `11111111-2222-4333-8444-${String(number).padStart(12, '0')}`;
  return [`~/.claude/projects/${stage.project.replace(/[^a-zA-Z0-9]/g, '-')}/${id}.jsonl`, lines.join('\n')];
}

const TWENTY_READS = [
  { role: 'user', content: 'Read these files' },
  ...times(20, (index) => [
    { id: `msg_${index}`, role: 'assistant', content: [{ ...call('Read', { file_path: 'a' }), id: `call_${index}` }] },
    {
      role: 'user',
      content: [{ type: 'tool_result', tool_use_id: `call_${index}`, content: 'A line.\n'.repeat(250) }],
    },
  ]).flat(),
];

/** Importing conversations is far quicker than having them. */
async function store(stage, conversations) {
  stage.write(Object.fromEntries(conversations.map((messages, number) => transcript(stage, number, messages))));
  assert.equal((await stage.run(['import', '--yes'], { env: stage.agent.env })).code, 0);
}

const chat = (turns) =>
  times(turns, (index) => [
    { role: 'user', content: `question ${index}` },
    { id: `msg_${index}`, role: 'assistant', content: [text('It says a few things. '.repeat(10))] },
  ]).flat();

const changeAll = (stage) =>
  stage.print([call('Bash', { command: "find src -name '*.js' -exec sed -i s/before/after/ {} +" })]);
const assertRestored = (stage) => assert.match(stage.read(moduleName(0)), /before-0/);

export const FEATURES = [
  {
    name: 'files: Glob and Grep',
    ...inProject,
    steps: () => [[call('Glob', { pattern: '**/module77.js' }), call('Grep', { pattern: "before-99'" })]],
    proof: () => moduleName(99),
  },
  {
    name: 'files: a command that writes, with its checkpoint',
    ...inProject,
    steps: () => [call('Bash', { command: 'date +%N > stamp.txt; expr 7000 + 1' })],
    proof: () => '7001',
  },
  {
    name: 'files: the same in the sandbox',
    ...inProject,
    ...inAuto,
    // Only the sandbox has a process 1 that is a shell.
    steps: () => [call('Bash', { command: 'date +%N > stamp.txt; echo "$(expr 7000 + 1) $(cat /proc/1/comm)"' })],
    proof: () => '7001 bash',
  },
  {
    name: 'changed files: rewind',
    sizes: [10, 1000, 10_000],
    files: (size) => sourceFiles(size, 10),
    ways: {
      async command(stage) {
        await changeAll(stage);
        const figures = await stage.measure(stage.agent.command, ['rewind', '--yes'], { expected: 'Took back' });
        assertRestored(stage);
        return figures;
      },
      async REPL(stage) {
        await changeAll(stage);
        return stage.inRepl(['--continue'], async (repl) => {
          let wallMs = (await repl.ready()) - repl.startedAt;
          await sleep(100);
          repl.type('\x15/rewind');
          for (const next of ['before which prompt', 'The files and the conversation', 'Took back']) {
            const pressedAt = await repl.submit();
            wallMs += (await repl.shows(next)) - pressedAt;
          }
          assertRestored(stage);
          return { wallMs, peakMb: repl.peakMb() };
        });
      },
    },
  },
  {
    name: "files: references from TypeScript's language server",
    sizes: [10, 500, 5000],
    files: (size) => ({
      [SETTINGS]: { lspServers: { typescript: TYPESCRIPT } },
      'tsconfig.json': {},
      'price.ts': 'export function price(count: number) {\n  return count * 2;\n}\n',
      ...Object.fromEntries(
        times(size, (at) => [
          `use${at}.ts`,
          `import { price } from './price';\nexport const total${at} = price(${at});\n`,
        ]),
      ),
    }),
    steps: () => [call('LSP', { operation: 'findReferences', filePath: 'price.ts', line: 1, query: 'price' })],
    proof: () => 'total0 = price(0)',
  },
  ...PROVIDERS,
  {
    name: 'KB of answer, in pieces of 20 characters',
    sizes: [2, 20, 200],
    steps: (size) => [
      {
        content: [
          text('A line of the **answer**, with `code` in the text.\n\n'.repeat(size * 20)),
          call('Glob', { pattern: '*' }),
        ],
        pieceSize: 20,
      },
    ],
    proof: () => 'A line of the',
  },
  {
    name: 'conversations of 50 KB: import',
    sizes: [2, 100, 1000],
    prepare: (stage, size) =>
      stage.write(Object.fromEntries(times(size, (number) => transcript(stage, number, TWENTY_READS)))),
    ways: {
      command(stage, _feature, _mark, size) {
        stage.agent.env.MINI_AGENT_HOME = stage.path(`~/state-${performance.now()}`);
        const expected = `Copied ${size} conversations`;
        return stage.measure(stage.agent.command, ['import', '--yes'], { expected });
      },
    },
  },
  {
    name: 'MB of log: Read its end',
    sizes: [100, 1000],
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
    sizes: [100, 1000],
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
    sizes: [30, 300],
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
    sizes: [400, 4000],
    ...continuing,
    prepare: (stage, size) => store(stage, [chat(size)]),
    proof: (size) => `question ${size - 1}`,
  },
  {
    name: 'subagents: in parallel',
    sizes: [2, 20],
    steps: (size) => [
      times(size, (index) => call('Agent', { description: `SubagentTask ${index}`, prompt: 'Report.' })),
      ...times(size, () => ({ type: 'text', text: 'SubagentTask done.' })),
    ],
    proof: () => 'SubagentTask done.',
  },
  {
    name: 'stored conversations: continue the latest',
    sizes: [100, 1000],
    ...continuing,
    prepare: (stage, size) =>
      store(
        stage,
        times(size, () => chat(1)),
      ),
    proof: () => 'question 0',
  },
];
