import { scenario } from '../support/scenario.ts';
import { openTerminal } from '../support/terminal.ts';

/** A scenario with the REPL started and ready for keys. */
export async function repl(steps = [], { args = [], files = {}, baselines = 1, ...terminalOptions } = {}) {
  const sandbox = await scenario(steps, { files, baselines });
  const terminal = openTerminal(sandbox, args, terminalOptions);
  await terminal.ready();
  return { ...sandbox, terminal };
}

export const count = (text, wanted) => text.split(wanted).length - 1;

export const lastWords = ({ body }) => body.messages.findLast(({ role }) => role === 'user').content.at(-1).text;

/** The input box is back, and nothing is running. */
export const AT_REST = /^(?![^]*esc interrupts)[^]*\n─+\n❯.*\n\n +\w/;

export const CLEARS = /\x1b\[[23]J|\x1bc|\x1b\[\?1049h/;
