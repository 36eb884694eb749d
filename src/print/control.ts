import type { App } from '../app/handle.ts';
import type { JsonObject } from '../core/blocks.ts';
import { oneOf } from '../core/errors.ts';
import { HOOK_EVENTS, type HookCallback } from '../core/hook.ts';
import { MODELS } from '../core/models.ts';
import type { InProcessServer, Options } from '../core/options.ts';
import type { CanUseTool, PermissionResult } from '../core/public.ts';
import { parseMode } from '../permissions/gate.ts';
import type { Channel } from './channel.ts';

// What the control requests of Claude Code's protocol mean here.

export interface Initialize {
  hooks?: Record<string, { matcher?: string; hookCallbackIds: string[]; timeout?: number }[]>;
  systemPrompt?: string[] | string;
  appendSystemPrompt?: string;
  agents?: JsonObject;
  jsonSchema?: JsonObject;
  sdkMcpServers?: string[];
  forwardSubagentText?: boolean;
}

export function withInitialize(options: Options, request: Initialize, channel: Channel): Options {
  const hookCallbacks = Object.entries(request.hooks ?? {}).flatMap(([event, groups]) =>
    groups.flatMap(({ matcher, hookCallbackIds, timeout }) =>
      hookCallbackIds.map(
        (id): HookCallback => ({
          event: oneOf(HOOK_EVENTS, event, 'hook event'),
          matcher,
          timeoutSeconds: timeout,
          call: (input, signal) =>
            channel.request(
              { subtype: 'hook_callback', callback_id: id, input, tool_use_id: input.tool_use_id },
              signal,
            ),
        }),
      ),
    ),
  );
  const inProcessServers = (request.sdkMcpServers ?? []).map(
    (name): InProcessServer => ({
      name,
      async exchange(message) {
        const { mcp_response } = await channel.request({ subtype: 'mcp_message', server_name: name, message });
        return 'id' in message ? (mcp_response as JsonObject) : undefined;
      },
    }),
  );
  return {
    ...options,
    systemPrompt: request.systemPrompt == null ? options.systemPrompt : [request.systemPrompt].flat().join('\n\n'),
    appendSystemPrompt: request.appendSystemPrompt ?? options.appendSystemPrompt,
    agents: request.agents ? { ...options.agents, ...request.agents } : options.agents,
    hookCallbacks,
    inProcessServers,
  };
}

export function askingHost(channel: Channel): CanUseTool {
  return (tool_name, input, { toolUseID, decisionReason, signal }) =>
    channel.request(
      { subtype: 'can_use_tool', tool_name, input, tool_use_id: toolUseID, decision_reason: decisionReason },
      signal,
    ) as Promise<PermissionResult>;
}

type Handler = (app: App, request: JsonObject) => Promise<JsonObject | void> | JsonObject | void;

const HANDLERS: Record<string, Handler> = {
  initialize: async (app) => ({
    commands: (await app.commands()).map(({ name, description, argumentHint = '' }) => ({
      name,
      description,
      argumentHint,
    })),
    agents: app.runtime.catalog.agentTypes().map(({ name, description }) => ({ name, description })),
    models: MODELS.map(({ id }) => ({ value: id, displayName: id, description: '' })),
    account: { apiKeySource: app.runtime.config.connection.credential?.source },
    output_style: 'default',
    available_output_styles: ['default'],
  }),
  interrupt: (app) => app.interrupt(),
  set_permission_mode: (app, { mode }) => app.setMode(parseMode(String(mode))),
  set_model: (app, { model }) => app.setModel(typeof model === 'string' ? model : 'default'),
  mcp_status: (app) => ({ mcpServers: app.runtime.mcp?.status() ?? [] }),
  stop_task(app, { task_id }) {
    const job = app.runtime.agent.background.running().find(({ id }) => id === task_id);
    if (!job) throw new Error(`No task with the id ${String(task_id)} is running.`);
    job.stop();
  },
};

export async function answerControl(app: App, request: JsonObject): Promise<JsonObject | void> {
  return HANDLERS[oneOf(Object.keys(HANDLERS), String(request.subtype), 'control request')]?.(app, request);
}
