import { parseArgs } from 'node:util';
import { findModel, priceOf } from '../../src/core/models.ts';
import { createSandbox, finished } from '../../test/support/sandbox.ts';
import { findAgents } from '../agents.ts';
import { startRelay } from '../relay.ts';
import { figure, printHeader, printRow } from '../table.ts';
import { startMeter } from './meter.ts';
import { passesHiddenTests, TASKS } from './tasks.ts';

const USAGE = `Usage: npm run repair -- (--url ENDPOINT | --relay FOLDER [--command COMMAND]) [options]
  --url       an endpoint of the Messages API; its key goes in BENCH_API_KEY
  --relay     a new folder through which you play the model; see npm run play
  --command   prints each reply, given the request's new part
  --model     a model id
  --peers     the folder where the peers are installed
  --agent     only the agents whose name holds this
  --only      only these tasks: ${TASKS.map(({ name }) => name).join(',')}
  --runs      how often to try each task
The model's commands run unasked, in a scratch project.`;
const MAX_STEPS = 40;
const LIMIT_MS = 30 * 60_000;

const names = ['url', 'relay', 'command', 'model', 'peers', 'agent', 'only', 'runs'];
const { values } = parseArgs({ options: Object.fromEntries(names.map((name) => [name, { type: 'string' }])) });
const tasks = TASKS.filter(({ name }) => values.only?.split(',').includes(name) ?? true);
const agents = findAgents(values.peers).filter(({ name }) => name.includes(values.agent ?? ''));
const runs = Number(values.runs ?? 1);
if (!values.url === !values.relay || tasks.length === 0 || agents.length === 0 || !(runs >= 1)) {
  console.error(USAGE);
  process.exit(2);
}
const relay = values.relay && (await startRelay(values.relay, values.command));
const sum = (items, valueOf) => items.reduce((total, item) => total + valueOf(item), 0);

async function attempt(agent, task) {
  const meter = await startMeter(relay?.url ?? values.url, process.env.BENCH_API_KEY ?? 'none', MAX_STEPS);
  const sandbox = createSandbox(meter.url);
  try {
    sandbox.write({ ...task.files, ...agent.files(meter.url, sandbox.project) });
    for (const args of [['init'], ['add', '.'], ['commit', '-qm', 'Start']]) sandbox.git(...args);
    const args = agent.args.map((arg, index) =>
      agent.args[index - 1] === '--model' ? arg.replace(/[^/]+$/, (usual) => values.model ?? usual) : arg,
    );
    const child = sandbox.start(['-p', task.prompt, ...args], { command: agent.command, env: agent.env });
    const timer = setTimeout(() => child.kill(), LIMIT_MS);
    const { code, stdout, stderr } = await finished(child);
    clearTimeout(timer);
    if (code !== 0)
      console.error(`${agent.name} ended ${task.name} with ${String(code)}: ${(stderr || stdout).slice(-300)}`);
    const model = findModel(args[args.indexOf('--model') + 1].replace(/^anthropic\//, ''));
    return { agent, solved: await passesHiddenTests(task, sandbox), usages: meter.usages, model };
  } finally {
    meter.close();
    sandbox.remove();
  }
}

/** Means over the attempts, solved or not. */
function rowOf(label, agent, attempts) {
  const mean = (valueOf) =>
    sum(attempts, ({ usages, model }) => sum(usages, (usage) => valueOf(usage, model))) / attempts.length;
  const dollars = mean((usage, model) => priceOf(model, usage));
  return [
    label,
    agent.name,
    `${sum(attempts, ({ solved }) => solved)} of ${attempts.length}`,
    figure(mean(() => 1)),
    figure(
      mean(
        (usage) =>
          1.25 * (usage.input_tokens + usage.cache_creation_input_tokens) + 0.05 * usage.cache_read_input_tokens,
      ),
    ),
    figure(mean((usage) => usage.output_tokens)),
    Number.isNaN(dollars) ? '' : dollars.toFixed(4),
  ];
}

const HEADER = ['Task', 'Agent', 'Solved', 'Steps', 'Billed input', 'Output', 'Dollars'];
const [all, rows] = [[], [HEADER]];
const report = (row) => rows.push(row) && printRow(row);
printHeader(HEADER);
try {
  for (const task of tasks) {
    for (const agent of agents) {
      for (let run = 0; run < runs; run++) all.push(await attempt(agent, task));
      report(rowOf(task.name, agent, all.slice(-runs)));
    }
  }
  for (const agent of agents)
    report(
      rowOf(
        'all',
        agent,
        all.filter((one) => one.agent === agent),
      ),
    );
} finally {
  relay?.close(`=== the run has ended ===\n${rows.map((row) => row.join(' | ')).join('\n')}`);
}
