import { setImmediate as nextTick } from 'node:timers/promises';
import { isatty } from 'node:tty';
import { planImport, type Step } from '../app/import/plan.ts';
import { dropImportHint } from '../app/notices.ts';
import { findPlaces, shortPath } from '../config/places.ts';
import { codeOf, messageOf } from '../core/errors.ts';
import { counted } from '../core/text.ts';
import { writeError, writeOut } from '../print/streams.ts';
import { mayGoAhead } from './confirm.ts';
import { commandLine, plainOptions } from './flags.ts';

const NOT_BROUGHT =
  "Not brought: sign-ins, API keys and trust; of a conversation, its thinking, checkpoints, subagents' logs and the files attached with @.";
const PROGRESS_EVERY = 200;

export async function runImport(args: string[]): Promise<number> {
  const { yes } = commandLine(
    'mini-agent import',
    'Copy MCP servers, memory, prompt history and conversations from Claude Code.',
  )
    .option('-y, --yes', 'do not ask')
    .parse(args, { from: 'user' })
    .opts<{ yes?: boolean }>();
  const places = findPlaces(plainOptions());
  const { steps, notes } = planImport(places, process.env);
  const print = (...lines: string[]): void => writeOut(lines.map((line) => `${line}\n`).join(''));
  if (steps.length === 0) {
    print(...notes, `There is nothing new to bring from ${shortPath(places, places.claudeDir)}.`);
    return 0;
  }
  print(
    `To copy into ${shortPath(places, places.stateDir)}:`,
    ...tally(steps, true).map((line) => `  ${line}`),
    ...notes,
    NOT_BROUGHT,
  );
  if (!yes && !(await mayGoAhead('Nothing was copied.'))) return 1;
  const done = await runSteps(steps);
  dropImportHint(places.stateDir);
  print(`Copied ${tally(done).join(', ') || 'nothing'}.`);
  if (done.some(({ kind }) => kind === 'conversation'))
    print('In a project, `mini-agent -c` goes on with the latest conversation, and -r lists them.');
  return 0;
}

function tally(steps: Step[], withNames = false): string[] {
  return [...new Set(steps.map(({ kind }) => kind))].map((kind) => {
    const own = steps.filter((step) => step.kind === kind);
    const names = withNames && kind.endsWith('server') ? `: ${own.map(({ origin }) => origin).join(', ')}` : '';
    return (
      counted(
        own.reduce((sum, { count = 1 }) => sum + count, 0),
        kind,
      ) + names
    );
  });
}

/** Resolves to those that worked. */
async function runSteps(steps: Step[]): Promise<Step[]> {
  const done: Step[] = [];
  const clear = isatty(2) ? '\r\x1b[K' : '';
  const remark = (text: string): void => {
    process.stderr.write(clear);
    writeError(text);
  };
  for (const [index, step] of steps.entries()) {
    if (clear || (index + 1) % PROGRESS_EVERY === 0)
      process.stderr.write(`${clear}${index + 1} of ${steps.length}${clear ? '' : '\n'}`);
    try {
      const text = await step.run();
      if (text) remark(`${step.origin}: ${text}.`);
      done.push(step);
    } catch (error) {
      if (['ENOSPC', 'EDQUOT', 'EROFS'].includes(codeOf(error) ?? ''))
        throw new Error(`${messageOf(error)}. Mend that, then import again.`);
      remark(`Left out ${step.origin}: ${messageOf(error)}.`);
    }
    // Lets Ctrl+C through.
    await nextTick();
  }
  process.stderr.write(clear);
  return done;
}
