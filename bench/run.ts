import { execFileSync } from 'node:child_process';
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { findAgents } from './agents.ts';
import { PLUGINS_WORKLOAD } from './plugins.ts';
import { runScale } from './scale.ts';
import { median, setStage, sourceFiles } from './stage.ts';
import { figure, printHeader, printRow } from './table.ts';
import { WORKLOADS } from './workloads.ts';

const { values } = parseArgs({
  options: { peers: { type: 'string' }, only: { type: 'string', default: '' }, scale: { type: 'boolean' } },
});
const agents = findAgents(values.peers);

/** The agents take turns, so that a busy moment hits them alike. The first round only warms caches. */
async function compare({ name, runs, files, goals, run, rival }) {
  const stages = await Promise.all(agents.map((agent) => setStage(agent, sourceFiles(files))));
  const samples = stages.map(() => []);
  try {
    for (let round = 0; round <= runs; round++) {
      for (const [index, stage] of stages.entries()) samples[index].push(await run(stage));
    }
  } finally {
    for (const stage of stages) stage.remove();
  }
  for (const [column, [label, goal]] of Object.entries(goals).entries()) {
    const [ours, ...peers] = samples.map((rounds) => median(rounds.slice(runs && 1).map((figures) => figures[column])));
    const best = Math.min(
      ...peers.filter((value, index) => value !== undefined && (!rival || agents[index + 1].name === rival)),
    );
    const ratio = ours === 0 ? 0 : Number((ours / best).toFixed(2));
    const verdict = Number.isFinite(best)
      ? [ratio.toFixed(2), `${Number(goal)} ${ratio <= goal ? 'met' : '**missed**'}`]
      : ['', goal];
    printRow([`${name}: ${label}`, ...[ours, ...peers].map(figure), ...verdict]);
  }
}

console.log(
  `Node ${execFileSync(agents[0].node, ['--version'], { encoding: 'utf8' }).trim()}, ${cpus().length} cores of ${cpus()[0].model}\n`,
);
if (values.scale) {
  await runScale(agents[0], values.only);
} else {
  printHeader(['Work', ...agents.map(({ name }) => name), 'Share of the better peer', 'Goal']);
  for (const workload of [...WORKLOADS, PLUGINS_WORKLOAD].filter(({ name }) => name.includes(values.only)))
    await compare(workload);
}
