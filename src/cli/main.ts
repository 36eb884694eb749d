import { CommanderError } from 'commander';
import { messageOf, UsageError } from '../core/errors.ts';
import { writeError } from '../print/streams.ts';
import { Lifetime } from './lifetime.ts';
import { runCommand } from './run.ts';
import { SUBCOMMANDS } from './subcommands.ts';

async function dispatch(args: string[], lifetime: Lifetime): Promise<number> {
  const subcommand = SUBCOMMANDS.find(({ name }) => name === args[0]);
  return subcommand ? subcommand.run(args.slice(1), lifetime) : runCommand(args, lifetime);
}

function exitCodeFor(error: unknown): number {
  // Commander has printed its own message, or the help.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  writeError(messageOf(error));
  return error instanceof UsageError ? 2 : 1;
}

// A library's notes to its programmers, such as "experimental", would be printed into the REPL.
process.removeAllListeners('warning');

const lifetime = new Lifetime();
process.on('uncaughtException', (error) => {
  lifetime.atEnd(() => exitCodeFor(error));
  void lifetime.end(1);
});
void dispatch(process.argv.slice(2), lifetime)
  .catch(exitCodeFor)
  .then((code) => lifetime.end(code));
