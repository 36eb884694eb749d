import { checkShape, jsonFlag } from '../config/json-file.ts';
import type { JsonObject } from '../core/blocks.ts';
import { oneOf, UsageError } from '../core/errors.ts';
import { HOOK_EVENTS, type HookCallback } from '../core/hook.ts';
import type { InProcessServer, Options } from '../core/options.ts';
import type { Channel } from './channel.ts';

/** The control request with which a host shapes the conversation. The Python SDK sends null for what is unset. */
export interface Initialize extends JsonObject {
  model?: string;
  hooks?: Record<string, { matcher?: string | null; hookCallbackIds: string[]; timeout?: number }[]> | null;
  systemPrompt?: string[] | string | null;
  appendSystemPrompt?: string;
  agents?: JsonObject;
  skills?: string[];
  title?: string;
  jsonSchema?: JsonObject;
  forwardSubagentText?: boolean;
  settings?: JsonObject;
  disallowedTools?: string[];
  additionalDirectories?: string[];
  plugins?: { path: string; skipMcpDiscovery?: boolean }[];
  mcpServers?: JsonObject;
  sdkMcpServers?: string[];
  sdkMcpServerConfigs?: Record<string, JsonObject>;
}

const SHAPE = {
  model: 'string',
  hooks: 'object',
  systemPrompt: 'string or array',
  appendSystemPrompt: 'string',
  agents: 'object',
  skills: 'string or array',
  title: 'string',
  jsonSchema: 'object',
  forwardSubagentText: 'boolean',
  settings: 'object',
  disallowedTools: 'string or array',
  additionalDirectories: 'string or array',
  plugins: [{ path: 'string' }],
  mcpServers: 'object',
  sdkMcpServers: ['string'],
  sdkMcpServerConfigs: { '*': 'object' },
} as const;

/**
 * The SDK's other options, in any spelling. Going on without one would run another agent than the host has asked for.
 * What is in neither list passes, since each release of the SDK adds fields about its own display.
 */
const REFUSED_FIELDS = `agent allowedTools appendSubagentSystemPrompt betas continue cwd effort env fallbackModel
  forkSession managedSettings maxBudgetUsd maxThinkingTokens maxTurns outputFormat permissionMode persistSession
  planModeInstructions profile provider baseUrl apiKey resume sandbox sessionId settingSources strictMcpConfig thinking
  toolAliases tools workspaceTrust`;
/** The SDK's mark for where a prompt stops being the same for everyone. */
const CACHE_BOUNDARY = '__SYSTEM_PROMPT_DYNAMIC_BOUNDARY__';

function refuseUnsupported(request: Initialize, options: Options): void {
  const given = Object.fromEntries(Object.entries(request).filter(([, value]) => value !== null));
  checkShape(given, 'initialize', SHAPE);
  const plain = (field: string): string => field.replace(/[-_]/g, '').toLowerCase();
  const known = [...REFUSED_FIELDS.split(/\s+/), ...Object.keys(SHAPE)].map(plain);
  const refused = Object.keys(given).filter((field) => !(field in SHAPE) && known.includes(plain(field)));
  if (Object.values(request.sdkMcpServerConfigs ?? {}).some(({ tools }) => tools)) refused.push('tool policies');
  if (request.plugins?.some((plugin) => plugin.skipMcpDiscovery)) refused.push('skipMcpDiscovery');
  if (request.settings && options.settings) refused.push('settings beside --settings');
  if (refused.length > 0) throw new UsageError(`initialize does not support ${refused.join(', ')}.`);
}

export function withInitialize(options: Options, request: Initialize, channel: Channel): Options {
  refuseUnsupported(request, options);
  const { mcpServers } = request;
  const promptParts = [request.systemPrompt ?? []].flat().filter((part) => part !== CACHE_BOUNDARY);
  const servers = new Set([...(request.sdkMcpServers ?? []), ...hostedServersInFlags(options)]);
  return {
    ...options,
    model: request.model || options.model,
    systemPrompt: request.systemPrompt == null ? options.systemPrompt : promptParts.join('\n\n'),
    appendSystemPrompt: request.appendSystemPrompt ?? options.appendSystemPrompt,
    agents: request.agents ? { ...options.agents, ...request.agents } : options.agents,
    skills: Array.isArray(request.skills) ? request.skills : undefined,
    name: request.title ?? options.name,
    settings: request.settings ? JSON.stringify(request.settings) : options.settings,
    disallowedTools: joined(options.disallowedTools, request.disallowedTools),
    addDir: joined(options.addDir, request.additionalDirectories),
    pluginDir: joined(
      options.pluginDir,
      request.plugins?.map(({ path }) => path),
    ),
    mcpConfig: joined(options.mcpConfig, mcpServers && [JSON.stringify({ mcpServers })]),
    hookCallbacks: hookCallbacks(request, channel),
    // Only a host that has opened with `initialize` is known to answer control requests.
    answerElicitation:
      'subtype' in request
        ? (asked, signal) => channel.request({ subtype: 'elicitation', ...asked }, signal)
        : undefined,
    inProcessServers: [...servers].map((name) => hostedServer(name, channel)),
  };
}

function joined(fromFlags: string[] = [], fromHost?: string[]): string[] {
  return fromFlags.concat(fromHost ?? []);
}

function hookCallbacks({ hooks }: Initialize, channel: Channel): HookCallback[] {
  const callbackFor =
    (callback_id: string): HookCallback['call'] =>
    (input, signal) =>
      channel.request({ subtype: 'hook_callback', callback_id, input, tool_use_id: input.tool_use_id }, signal);
  return Object.entries(hooks ?? {}).flatMap(([name, groups]) => {
    const event = oneOf(HOOK_EVENTS, name, 'hook event');
    return groups.flatMap(({ matcher, hookCallbackIds, timeout: timeoutSeconds }) =>
      hookCallbackIds.map((id) => ({ event, matcher: matcher ?? undefined, timeoutSeconds, call: callbackFor(id) })),
    );
  });
}

/** The Python SDK names its in-process servers in `--mcp-config`, with the type `sdk`. */
function hostedServersInFlags(options: Options): string[] {
  return (options.mcpConfig ?? []).filter(Boolean).flatMap((value) => {
    const servers = jsonFlag('--mcp-config', value, options.cwd).read().mcpServers ?? {};
    return Object.entries(servers).flatMap(([name, entry]) => (entry?.type === 'sdk' ? name : []));
  });
}

function hostedServer(name: string, channel: Channel): InProcessServer {
  return {
    name,
    async exchange(message) {
      const { mcp_response } = await channel.request({ subtype: 'mcp_message', server_name: name, message });
      return 'id' in message ? (mcp_response as JsonObject) : undefined;
    },
  };
}
