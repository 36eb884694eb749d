import { Option } from 'commander';
import { openApp } from '../app/app.ts';
import { describeRequest, inspect } from '../app/inspect.ts';
import { loadConfig } from '../config/config.ts';
import { gatherInput } from '../print/stdin.ts';
import { reportOnStderr, writeOut } from '../print/streams.ts';
import { StructuredOutput } from '../print/structured-output.ts';
import { showBlocks } from '../prompt/report.ts';
import { commandLine, optionsFrom, type RunFlags, withRunFlags } from './flags.ts';
import type { Lifetime } from './lifetime.ts';
import { type ScriptFlags, withScriptFlags } from './scripted.ts';

interface Flags extends RunFlags, ScriptFlags {
  full?: boolean;
  json?: boolean;
}

export async function run(args: string[], lifetime: Lifetime): Promise<number> {
  const command = commandLine('mini-agent prompt', 'Show the exact request that -p would send, and call no model.')
    .argument('[text...]')
    .option('--full', "print each block's text")
    .addOption(new Option('--json', 'print the wire body and its blocks').conflicts('full'))
    .addOption(new Option('-p, --print').hideHelp());
  withScriptFlags(withRunFlags(command)).parse(args, { from: 'user' });
  const flags = command.opts<Flags>();
  const given = { ...optionsFrom(flags, flags.permissionPromptTool ? 'program' : 'none'), sessionPersistence: false };
  const app = await openApp(loadConfig(flags.jsonSchema ? new StructuredOutput(flags.jsonSchema).addTo(given) : given));
  lifetime.atEnd(() => app.close());
  app.subscribe(reportOnStderr);
  // No text is needed here, so a blank one stands in, and a silent stdin is not waited for.
  const input = await gatherInput(command.args.join(' ') || ' ');
  await app.runtime.mcp?.settled();
  const rehearsal = await inspect(app.runtime, input);
  const { request, logged } = rehearsal;
  const width = Math.max(process.stdout.columns || 80, 60);
  const text = flags.json
    ? JSON.stringify({ request: request.body, blocks: showBlocks(request, logged) }, null, 2)
    : describeRequest(app.runtime, rehearsal, { detail: flags.full ? 'full' : 'blocks', width });
  writeOut(`${text}\n`);
  return 0;
}
