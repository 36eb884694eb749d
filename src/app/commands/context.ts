import { type Places, shortPath } from '../../config/places.ts';
import { beginsHistory } from '../../core/chain.ts';
import { chart } from '../../prompt/chart.ts';
import { type ReportStyle, report } from '../../prompt/report.ts';
import type { Invocation } from '../command.ts';
import { inspect } from '../inspect.ts';

const WIDTH = 76;

export async function showContext({ runtime, print }: Invocation): Promise<void> {
  const inspection = await inspect(runtime);
  const { chain } = runtime.agent.log;
  const sinceStart = chain.slice(chain.findLastIndex(beginsHistory));
  const pruned = sinceStart.reduce((sum, entry) => sum + (entry.type === 'prune' ? entry.tokens : 0), 0);
  const usage = chain.findLast((entry) => entry.type === 'assistant')?.usage;
  const table = report(inspection, styleOf(runtime.config, 'folded'));
  print(`${table}\n\n${chart(inspection, WIDTH, usage, pruned)}`, 'verbatim');
}

export async function showPrompt({ runtime, print }: Invocation): Promise<void> {
  print(report(await inspect(runtime), styleOf(runtime.config, 'full')), 'verbatim');
}

function styleOf(places: Places, detail: ReportStyle['detail']): ReportStyle {
  return { detail, width: WIDTH, shortPath: (path) => shortPath(places, path) };
}
