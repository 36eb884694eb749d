import type { App } from '../app/handle.ts';
import type { JsonObject } from '../core/blocks.ts';
import { oneOf } from '../core/errors.ts';
import type { CanUseTool, PermissionResult } from '../core/public.ts';
import { parseMode } from '../permissions/modes.ts';
import type { Channel } from './channel.ts';

// What the control requests of Claude Code's protocol mean here.

export function askingHost(channel: Channel): CanUseTool {
  return (tool_name, input, { toolUseID, decisionReason, suggestions, signal }) => {
    const context = { tool_use_id: toolUseID, decision_reason: decisionReason, permission_suggestions: suggestions };
    return channel.request(
      { subtype: 'can_use_tool', tool_name, input, ...context },
      signal,
    ) as Promise<PermissionResult>;
  };
}

type Handler = (app: App, request: JsonObject) => Promise<JsonObject | void> | JsonObject | void;

const HANDLERS: Record<string, Handler> = {
  initialize: (app) => ({
    commands: app.commands().map(({ name, description, argumentHint = '' }) => ({
      name,
      description,
      argumentHint,
    })),
    agents: app.loaded().agentTypes,
    models: app.choices().models.map((value) => ({ value, displayName: value, description: '' })),
    account: { apiKeySource: app.facts().credentialSource },
    output_style: app.loaded().outputStyle,
    available_output_styles: app.loaded().outputStyles,
    // The SDK waits for these. A field that cannot be applied has failed the request by now.
    settings_applied: true,
    disallowed_tools_applied: true,
    additional_directories_applied: true,
    plugins_applied: true,
    mcp_servers_applied: true,
  }),
  interrupt: (app, { cancel_queued }) => app.interrupt(cancel_queued === true),
  set_permission_mode: (app, { mode }) => app.setMode(parseMode(String(mode))),
  set_model: (app, { model }) => app.setModel(typeof model === 'string' ? model : 'default'),
  mcp_status: (app) => ({ mcpServers: app.loaded().mcpServers }),
  stop_task: (app, { task_id }) => app.stopJob(String(task_id)),
};

export async function answerControl(app: App, request: JsonObject): Promise<JsonObject | void> {
  return HANDLERS[oneOf(Object.keys(HANDLERS), String(request.subtype), 'control request')]?.(app, request);
}
