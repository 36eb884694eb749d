import initPrompt from '../../../prompts/init.md';
import { shortPath } from '../../config/places.ts';
import { asPlainText, textPart } from '../../core/text.ts';
import { chart } from '../../prompt/chart.ts';
import { type ReportStyle, report } from '../../prompt/report.ts';
import { type Command, command } from '../command.ts';
import { inspect } from '../inspect.ts';

const WIDTH = 76;

const showRequest =
  (detail: ReportStyle['detail']): Command['run'] =>
  async ({ runtime, print }) => {
    const inspection = await inspect(runtime);
    const table = report(inspection, { detail, width: WIDTH, shortPath: (path) => shortPath(runtime.config, path) });
    const { chain } = runtime.agent.log;
    const sinceStart = chain.slice(chain.findLastIndex((it) => it.type === 'baseline' && it.reason !== 'change'));
    const pruned = sinceStart.reduce((sum, entry) => sum + (entry.type === 'prune' ? entry.tokens : 0), 0);
    const usage = chain.findLast((entry) => entry.type === 'assistant')?.usage;
    print(detail === 'full' ? table : `${table}\n\n${chart(inspection, WIDTH, usage, pruned)}`, 'verbatim');
  };

export const promptCommands: Command[] = [
  { ...command('context', 'Show what fills the context, and its sources', showRequest('folded')), readOnly: true },
  { ...command('prompt', 'Show the full text of the next request', showRequest('full')), readOnly: true },
  {
    name: 'init',
    description: 'Write a CLAUDE.md for this project',
    expands: true,
    run: async ({ args }) => ({
      parts: [textPart({ section: 'conversation', origin: '/init' }, asPlainText(`${initPrompt}\n\n${args}`.trim()))],
    }),
  },
];
