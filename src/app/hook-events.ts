import type { Agent } from '../agent/agent.ts';
import type { Config } from '../config/config.ts';
import type { Entry } from '../core/entry.ts';
import type { AgentEvent, TurnResult } from '../core/event.ts';
import { isInside } from '../host/files.ts';
import type { Runtime } from './runtime.ts';

const API_ERRORS: Record<number, string> = {
  401: 'authentication_failed',
  402: 'billing_error',
  403: 'authentication_failed',
  404: 'model_not_found',
  429: 'rate_limit',
  529: 'overloaded',
};
const SETTINGS_SOURCES: Record<string, string> = { managed: 'policy', project: 'project', local: 'local' };

/** Fires the hook events that only report, from the events that say the same to front ends. */
export function hookReporter(runtime: Runtime): (event: AgentEvent) => void {
  let { choice } = runtime.agent;
  let directories = runtime.agent.gate.directories;

  function reportStatus(agent: Agent): void {
    const [from_model, to_model] = [choice, agent.choice].map((target) => runtime.setup.models.describe(target).id);
    const added = agent.gate.directories.filter((directory) => !directories.includes(directory));
    const rootsChanged = added.length > 0 || directories.length !== agent.gate.directories.length;
    [choice, directories] = [agent.choice, agent.gate.directories];
    if (from_model !== to_model) void agent.hook('PostModelSwitch', { from_model, to_model });
    for (const directory of added) void agent.hook('DirectoryAdded', { directory, source: 'slash_command' });
    if (rootsChanged) runtime.mcp.rootsChanged();
  }

  return (event) => {
    const { agent, hooks, config } = runtime;
    if (event.parentCallId) return;
    if (event.type === 'status') reportStatus(agent);
    if (event.type === 'entry') reportInstructions(agent, config, event.entry);
    if (event.type === 'compact-end') {
      hooks.hold(() => agent.hook('PostCompact', { trigger: event.trigger, compact_summary: event.summary }));
    }
    if (event.type !== 'turn-end') return;
    const { outcome, error: error_details, text: last_assistant_message } = event.result;
    if (outcome === 'interrupted') void agent.hook('Interrupt', { source: 'user', reason: 'stop' });
    if (outcome !== 'failed') return;
    hooks.hold(() => agent.hook('StopFailure', { error: kindOf(event.result), error_details, last_assistant_message }));
  };
}

function kindOf({ apiStatus, stopReason }: TurnResult): string {
  if (!apiStatus) return stopReason === 'max_tokens' ? 'max_output_tokens' : 'unknown';
  return API_ERRORS[apiStatus] ?? (apiStatus >= 500 ? 'server_error' : 'invalid_request');
}

function reportInstructions(agent: Agent, config: Config, entry: Entry): void {
  if (entry.type !== 'baseline' && entry.type !== 'user') return;
  for (const [file_path, text] of Object.entries(entry.seen?.instructions ?? {})) {
    if (!text || !file_path.startsWith('/')) continue;
    const later = file_path.includes('/.claude/rules/') ? 'path_glob_match' : 'nested_traversal';
    const load_reason = entry.type === 'user' ? later : entry.reason === 'compact' ? 'compact' : 'session_start';
    void agent.hook('InstructionsLoaded', { file_path, memory_type: memoryTypeOf(config, file_path), load_reason });
  }
}

function memoryTypeOf({ managedDirs, claudeDir, stateDir }: Config, path: string): string {
  if (managedDirs.some((folder) => isInside(folder, path))) return 'Managed';
  if (isInside(claudeDir, path) || isInside(stateDir, path)) return 'User';
  return path.endsWith('.local.md') ? 'Local' : 'Project';
}

/** Lets ConfigChange hooks decide on a saved change. It is applied before the next prompt or call, unless one objects. */
export function vetChange({ agent, hooks, setup, config }: Runtime, file_path: string, apply: () => void): void {
  const scope = config.layers.find(({ origin }) => origin === file_path)?.scope;
  const isSettings = scope !== undefined || /\/settings(\.local)?\.json$/.test(file_path);
  if (!isSettings || !setup.hooks.some(({ event }) => event === 'ConfigChange')) return apply();
  const inProject = file_path.endsWith('.local.json') ? 'local' : memoryTypeOf(config, file_path).toLowerCase();
  hooks.hold(async () => {
    const source = `${SETTINGS_SOURCES[scope ?? inProject] ?? 'user'}_settings`;
    const { block } = await agent.hook('ConfigChange', { source, file_path });
    if (!block || source === 'policy_settings') return apply();
    agent.notify('warning', `A ConfigChange hook keeps the change in ${file_path} from this run. ${block.text}`);
  });
}
