import { Bus } from '../app/bus.ts';
import { describeAgent, describeConfig } from '../app/config-report.ts';
import { createRuntime } from '../app/runtime.ts';
import type { Config } from '../config/config.ts';
import { reportOnStderr, writeOut } from '../print/streams.ts';

export async function showConfig(config: Config): Promise<number> {
  // First, so that it is there to read when a setting keeps the agent from starting.
  writeOut(`${describeConfig(config)}\n\n`);
  const bus = new Bus();
  bus.subscribe(reportOnStderr);
  writeOut(`${describeAgent(await createRuntime(inert(config), bus))}\n`);
  return 0;
}

/** The same configuration with nothing that starts a process or opens a conversation. */
function inert(config: Config): Config {
  return {
    ...config,
    layers: config.layers.map((layer) => ({ ...layer, settings: { ...layer.settings, hooks: undefined } })),
    settings: { ...config.settings, hooks: undefined, allowedMcpServers: [] },
    options: { ...config.options, continue: false, resume: undefined, forkSession: false, sessionPersistence: false },
  };
}
