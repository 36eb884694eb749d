import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { findAgents } from './agents.ts';
import { OVERHEAD_WORKLOADS } from './alone.ts';
import { PLUGINS_WORKLOAD } from './plugins.ts';
import { runScale } from './scale.ts';
import { median, setStage, sourceFiles } from './stage.ts';
import { figure, printHeader, printRow } from './table.ts';
import { WORKLOADS } from './workloads.ts';

const { values } = parseArgs({
  options: {
    peers: { type: 'string' },
    only: { type: 'string', default: '' },
    scale: { type: 'boolean' },
    more: { type: 'boolean' },
  },
});
const agents = findAgents(values.peers);

function verdict(goal, ours, best) {
  const said = (isMet) => (isMet ? 'met' : '**missed**');
  if (goal.most !== undefined) return ['', `${goal.most}${goal.unit ?? ''} ${said(ours <= goal.most)}`];
  if (!Number.isFinite(best)) return ['', goal];
  const share = ours === 0 ? 0 : Number((ours / best).toFixed(2));
  return [share.toFixed(2), `${goal} ${said(share <= goal)}`];
}

/** The agents take turns, so that a busy moment hits them alike. The first round only warms caches. */
async function compare({ name, runs, files, goals, prepare, run, rival }) {
  const stages = await Promise.all(agents.map((agent) => setStage(agent, sourceFiles(files))));
  const samples = stages.map(() => []);
  const sample = async (stage, index) => samples[index].push(await run(stage));
  try {
    if (prepare) await Promise.all(stages.map(prepare));
    // A workload with no runs has counts and no times, so the agents may do it at once.
    if (runs === 0) await Promise.all(stages.map(sample));
    for (let round = 0; runs > 0 && round <= runs; round++) {
      for (const [index, stage] of stages.entries()) await sample(stage, index);
    }
  } finally {
    for (const stage of stages) stage.remove();
  }
  for (const [column, [label, goal]] of Object.entries(goals).entries()) {
    const [ours, ...peers] = samples.map((rounds) => median(rounds.slice(runs && 1).map((figures) => figures[column])));
    const best = Math.min(
      ...peers.filter((value, index) => value !== undefined && (!rival || agents[index + 1].name === rival)),
    );
    const against = rival && peers.filter((value) => value !== undefined).length > 1 ? `, against ${rival}` : '';
    printRow([`${name}: ${label}${against}`, ...[ours, ...peers].map(figure), ...verdict(goal, ours, best)]);
  }
}

const node = execFileSync(agents[0].node, ['--version'], { encoding: 'utf8' }).trim();
const versions = agents
  .slice(1)
  .map(
    (peer) =>
      `, ${peer.name} ${JSON.parse(readFileSync(join(values.peers, 'node_modules', peer.package, 'package.json'))).version}`,
  );
console.log(`${cpus().length} cores of ${cpus()[0].model}, Node ${node}${versions.join('')}\n`);
if (values.scale) {
  await runScale(agents[0], values.only);
} else {
  printHeader(['Figure', ...agents.map(({ name }) => name), 'Share of the better peer', 'At most']);
  for (const workload of (values.more ? [PLUGINS_WORKLOAD, ...OVERHEAD_WORKLOADS] : WORKLOADS).filter(({ name }) =>
    name.includes(values.only),
  ))
    await compare(workload);
}
