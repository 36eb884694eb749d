import { openApp } from '../app/app.ts';
import { inspect } from '../app/inspect.ts';
import { loadConfig } from '../config/config.ts';
import { reportOnStderr, writeOut } from '../print/streams.ts';
import { commandLine, optionsFrom, type RunFlags, withRunFlags } from './flags.ts';
import type { Lifetime } from './lifetime.ts';

export async function run(args: string[], lifetime: Lifetime): Promise<number> {
  const command = commandLine('mini-agent prompt', 'Show the exact request, without calling a model.')
    .argument('[text]')
    .option('--json', 'print the wire body and its blocks');
  withRunFlags(command).parse(args, { from: 'user' });
  const app = await openApp(
    loadConfig({ ...optionsFrom(command.opts<RunFlags>(), 'none'), sessionPersistence: false }),
  );
  lifetime.atEnd(() => app.close());
  app.subscribe(reportOnStderr);
  await app.runtime.mcp?.settled();
  const { request } = await inspect(app.runtime, command.args[0]);
  writeOut(`${JSON.stringify({ request: request.body, blocks: request.blocks() }, null, 2)}\n`);
  return 0;
}
