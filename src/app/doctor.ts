import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Config, loadConfig, shortPath } from '../config/config.ts';
import { listSettings } from '../config/settings.ts';
import { countPowers } from '../config/trust.ts';
import { messageOf } from '../core/errors.ts';
import { unusedKey } from './config-report.ts';
import { lacksKey, type Runtime } from './runtime.ts';

const PROGRAMS = { bash: 'the Bash tool needs it', git: 'the git summary, /diff and worktrees need it' };

/** What is wrong with the set-up, each with its remedy. It reads the files again and calls no model. */
export function findProblems({ config, catalog, mcp }: Runtime): string[] {
  const failedServers = (mcp?.status() ?? []).filter(({ error }) => error);
  return [
    ...(lacksKey(config) ? ['No API key is set. Export ANTHROPIC_API_KEY, or pass --base-url for a local model.'] : []),
    ...Object.entries(PROGRAMS).flatMap(([name, use]) =>
      isOnPath(name, config) ? [] : `${name} is not on the PATH, and ${use}. Install it.`,
    ),
    ...stateProblems(config),
    ...settingsProblems(config),
    ...catalog.skipped().map(({ path, reason }) => `${shortPath(config, path)}: ${reason}.`),
    ...failedServers.map(({ name, error }) => `MCP server ${name}: ${error?.split('\n', 1)[0]} See /mcp.`),
  ];
}

function isOnPath(name: string, { childEnv }: Config): boolean {
  return (childEnv.PATH ?? '').split(delimiter).some((folder) => existsSync(join(folder, name)));
}

function stateProblems({ stateDir }: Config): string[] {
  const stats = statSync(stateDir, { throwIfNoEntry: false });
  if (!stats) return [];
  try {
    accessSync(stateDir, constants.W_OK);
  } catch {
    return [`${stateDir} is not writable, so nothing can be saved. Set MINI_AGENT_HOME to a folder that is.`];
  }
  return stats.mode & 0o077 ? [`Other users can look into ${stateDir}. Run chmod 700 on it.`] : [];
}

function settingsProblems(running: Config): string[] {
  let config: Config;
  try {
    config = loadConfig(running.options);
  } catch (error) {
    return [`The next start will fail. ${messageOf(error)}`];
  }
  const problems = config.layers.flatMap(({ settings, origin }) => {
    const keys = new Set(
      listSettings(settings).flatMap(([path]) => (path === '$schema' ? [] : (unusedKey(path) ?? []))),
    );
    return keys.size > 0 ? `${shortPath(config, origin)}: mini-agent does not use ${[...keys].join(', ')}.` : [];
  });
  if (JSON.stringify(config.settings) !== JSON.stringify(running.settings)) {
    problems.push('The settings have changed since the start. Start again with --continue to be sure of them all.');
  }
  if (config.untrusted.length > 0) problems.push(`Off until you run /trust: ${countPowers(config.untrusted)}.`);
  return problems;
}
