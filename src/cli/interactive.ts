import { openApp } from '../app/app.ts';
import { type Config, loadConfig } from '../config/config.ts';
import { trustProject, trustQuestion } from '../config/trust.ts';
import type { Options } from '../core/options.ts';
import { loadRepl } from '../ui/load.ts';
import type { Lifetime } from './lifetime.ts';

export async function runInteractive(options: Options, firstInput: string, lifetime: Lifetime): Promise<number> {
  const config = await settleTrust(loadConfig(options));
  if (!config) return 130;
  const app = await openApp(config);
  lifetime.atEnd(() => app.close('prompt_input_exit'));
  const { Repl } = await loadRepl();
  const repl = new Repl(app, firstInput);
  lifetime.atEnd(() => repl.stop());
  await repl.finished;
  return 0;
}

/** Resolves to nothing when the user leaves instead of answering. */
async function settleTrust(config: Config): Promise<Config | undefined> {
  if (config.untrusted.length === 0) return config;
  const answer = await (await loadRepl()).askOnce(trustQuestion(config, config.untrusted));
  if (answer?.[0] !== 'yes') return answer && config;
  await trustProject(config);
  // A link that is now trusted may lead to more.
  return settleTrust(loadConfig(config.options));
}
