import assert from 'node:assert/strict';
import { FEATURES } from './features.ts';
import { INTERFACES } from './interfaces.ts';
import { DONE, median, setStage } from './stage.ts';
import { figure, printHeader, printRow } from './table.ts';

// Each feature through each interface that has it, at each of its sizes.

const RUNS = 3;
/** A cell takes no further run after this long, which keeps the whole table to minutes. */
const CELL_MS = 500;

let lastMark = 0;

async function runOnce(stage, feature, size, drive) {
  // A mark of its own, since a resumed conversation shows the earlier ones.
  const mark = `${DONE} ${++lastMark}.`;
  stage.cue([...(feature.steps?.(size) ?? []), { type: 'text', text: mark }]);
  const figures = await drive(stage, feature, mark, size);
  if (feature.proof)
    assert.ok(stage.requests.at(-1).body.includes(feature.proof(size)), `${feature.name} did not do its work`);
  return figures;
}

async function cellFor(stage, feature, size, drive) {
  const samples = [];
  const startedAt = performance.now();
  while (samples.length < RUNS && performance.now() - startedAt < CELL_MS)
    samples.push(await runOnce(stage, feature, size, drive));
  return ['wallMs', 'peakMb'].map((key) => figure(median(samples.map((sample) => sample[key])))).join(' / ');
}

async function rowFor(stage, feature, size) {
  const ways = feature.ways ?? INTERFACES;
  await feature.prepare?.(stage, size);
  const first = await runOnce(stage, feature, size, ways.command);
  const cells = [];
  for (const name of Object.keys(INTERFACES))
    cells.push(ways[name] ? await cellFor(stage, feature, size, ways[name]) : '');
  return [`${figure(size)} ${feature.name}`, figure(first.wallMs), ...cells];
}

export async function runScale(agent, only) {
  printHeader(['Work, in ms / peak MB', 'First run', ...Object.keys(INTERFACES)]);
  const chosen = FEATURES.filter(({ name }) => name.includes(only));
  for (const project of new Set(chosen.map((feature) => feature.files ?? feature))) {
    const features = chosen.filter((feature) => (feature.files ?? feature) === project);
    for (const size of features[0].sizes) {
      const stage = await setStage({ ...agent, env: { ...agent.env } }, features[0].files?.(size) ?? {});
      try {
        for (const feature of features) printRow(await rowFor(stage, feature, size));
      } finally {
        stage.remove();
      }
    }
  }
}
