import { Option } from 'commander';
import { openApp } from '../app/app.ts';
import { loadConfig } from '../config/config.ts';
import { shortPath } from '../config/places.ts';
import { exactJson } from '../core/integers.ts';
import { gatherInput } from '../print/stdin.ts';
import { reportOnStderr, writeOut } from '../print/streams.ts';
import { StructuredOutput } from '../print/structured-output.ts';
import { report } from '../prompt/report.ts';
import { commandLine, optionsFrom, type RunFlags, withRunFlags } from './flags.ts';
import type { Lifetime } from './lifetime.ts';
import { parseWithPrompt } from './prompt-words.ts';
import { type ScriptFlags, withScriptFlags } from './scripted.ts';

interface Flags extends RunFlags, ScriptFlags {
  full?: boolean;
  json?: boolean;
}

export async function runInspector(args: string[], lifetime: Lifetime): Promise<number> {
  const command = commandLine('mini-agent prompt', 'Show the exact request that -p would send, and call no model.')
    .argument('[text...]')
    .option('--full', "print each block's text")
    .addOption(new Option('--json', 'print the wire body and its blocks').conflicts('full'))
    .addOption(new Option('-p, --print').hideHelp());
  const prompt = parseWithPrompt(withScriptFlags(withRunFlags(command)), args);
  const flags = command.opts<Flags>();
  const given = {
    ...optionsFrom(flags, flags.permissionPromptTool ? 'program' : 'none'),
    sessionPersistence: false,
    inspectOnly: true,
  };
  const app = await openApp(loadConfig(flags.jsonSchema ? new StructuredOutput(flags.jsonSchema).addTo(given) : given));
  lifetime.atEnd(() => app.close());
  app.subscribe(reportOnStderr);
  // No text is needed here, so a blank one stands in, and a silent stdin is not waited for.
  const input = await gatherInput(prompt || ' ');
  const inspection = await app.inspect(input);
  const { request, blocks } = inspection;
  const places = app.facts();
  const width = Math.max(process.stdout.columns || 80, 60);
  const text = flags.json
    ? exactJson({ request, blocks }, 2)
    : report(inspection, {
        detail: flags.full ? 'full' : 'blocks',
        width,
        shortPath: (path) => shortPath(places, path),
      });
  writeOut(`${text}\n`);
  return 0;
}
