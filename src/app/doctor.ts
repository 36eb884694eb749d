import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Config, loadConfig } from '../config/config.ts';
import { shortPath } from '../config/places.ts';
import { countItems } from '../config/trust.ts';
import { messageOf } from '../core/errors.ts';
import type { Runtime } from './runtime.ts';
import { unusedSetup } from './unused.ts';

const PROGRAMS = { bash: 'the Bash tool needs it', git: 'the git summary, /diff and worktrees need it' };

/** What is wrong with the set-up, each with its remedy. It calls no model. */
export function findProblems({ agent, config, mcp }: Runtime): string[] {
  const folders = (config.childEnv.PATH ?? '').split(delimiter);
  return [
    ...(agent.connection.keyAdvice ? [agent.connection.keyAdvice.replaceAll('\n', ' ')] : []),
    ...Object.entries(PROGRAMS).flatMap(([name, use]) =>
      folders.some((folder) => existsSync(join(folder, name)))
        ? []
        : `${name} is not on the PATH, and ${use}. Install it.`,
    ),
    ...stateProblems(config.stateDir),
    ...settingsProblems(config),
    ...new Set([
      ...unusedSetup(config),
      ...[...config.catalog.skipped(), ...config.mcp.skipped].map(
        ({ path, reason }) => `${shortPath(config, path)}: ${reason}.`,
      ),
    ]),
    ...config.notices.filter((notice) => notice.startsWith('The plugin')),
    ...mcp
      .status()
      .flatMap(({ name, error }) => (error ? `MCP server ${name}: ${error.split('\n', 1)[0]} See /mcp.` : [])),
  ];
}

function stateProblems(stateDir: string): string[] {
  const stats = statSync(stateDir, { throwIfNoEntry: false });
  if (!stats) return [];
  try {
    accessSync(stateDir, constants.W_OK);
  } catch {
    return [`${stateDir} is not writable, so nothing can be saved. Set MINI_AGENT_HOME to a folder that is.`];
  }
  return stats.mode & 0o077 ? [`Other users can look into ${stateDir}. Run chmod 700 on it.`] : [];
}

function settingsProblems(config: Config): string[] {
  try {
    loadConfig(config.options);
  } catch (error) {
    return [`The next start will fail. ${messageOf(error)}`];
  }
  const { withheld } = config.trust;
  return withheld.length > 0 ? [`Off until you run /trust: ${countItems(withheld, true)}.`] : [];
}
