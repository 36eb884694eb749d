import type { App } from '../app/handle.ts';
import type { AgentEvent, Denial, TurnResult } from '../core/event.ts';
import type { ContentBlock, InitMessage, MessageBody, ModelUsage, ResultMessage } from '../core/public.ts';
import { VERSION } from '../core/version.ts';

// Claude Code's stream-json messages, made from the loop's events.

export interface Detail {
  includePartialMessages?: boolean;
  includeHookEvents?: boolean;
  forwardSubagentText?: boolean;
}

export function initMessage(app: App): InitMessage {
  const { tools, skills, agentTypes, plugins, mcpServers, outputStyle } = app.loaded();
  const { cwd, credentialSource = 'none' } = app.facts();
  const { model, mode } = app.status();
  return {
    type: 'system',
    subtype: 'init',
    cwd,
    model,
    tools,
    mcp_servers: mcpServers.map(({ name, status }) => ({ name, status })),
    permissionMode: mode,
    slash_commands: app.commands().map(({ name }) => name),
    skills,
    agents: agentTypes.map(({ name }) => name),
    plugins,
    output_style: outputStyle,
    apiKeySource: credentialSource,
    mini_agent_version: VERSION,
  };
}

export function messagesFor(event: AgentEvent, detail: Detail): MessageBody[] {
  const parent_tool_use_id = event.parentCallId ?? null;
  switch (event.type) {
    case 'entry': {
      if (event.entry.type !== 'assistant') return [];
      const { id, model, usage, content } = event.entry;
      return (content as ContentBlock[])
        .filter((block) => !parent_tool_use_id || detail.forwardSubagentText || block.type === 'tool_use')
        .map((block) => ({
          type: 'assistant',
          message: { id, type: 'message', role: 'assistant', model, content: [block], stop_reason: null, usage },
          parent_tool_use_id,
        }));
    }
    case 'tool-end': {
      const content = [event.result as ContentBlock];
      return [{ type: 'user', message: { role: 'user', content }, parent_tool_use_id, tool_use_result: event.data }];
    }
    case 'stream':
      return detail.includePartialMessages ? [{ type: 'stream_event', event: event.event, parent_tool_use_id }] : [];
    case 'hook-start':
    case 'hook-end':
      return detail.includeHookEvents ? [hookMessage(event)] : [];
    default:
      return progressMessages(event);
  }
}

function progressMessages(event: AgentEvent): MessageBody[] {
  const type = 'system';
  switch (event.type) {
    case 'denied': {
      const { tool, callId, reason } = event.denial;
      return [{ type, subtype: 'permission_denied', tool_name: tool, tool_use_id: callId, message: reason }];
    }
    case 'retry': {
      const { attempt, maxAttempts, delayMs, status = null, error } = event;
      const retry = { attempt, max_retries: maxAttempts, retry_delay_ms: delayMs, error_status: status, error };
      return [{ type, subtype: 'api_retry', ...retry }];
    }
    case 'compact-start':
      return [{ type, subtype: 'status', status: 'compacting' }];
    case 'compact-end': {
      const { trigger, tokensBefore, tokensAfter } = event;
      const compact_metadata = { trigger, pre_tokens: tokensBefore, post_tokens: tokensAfter };
      return [{ type, subtype: 'compact_boundary', compact_metadata }];
    }
    case 'subagent-start': {
      const { id, callId, description, agentType, background } = event;
      const task = { task_id: id, tool_use_id: callId, task_type: 'local_agent', description };
      return [{ type, subtype: 'task_started', ...task, subagent_type: agentType, is_backgrounded: background }];
    }
    case 'subagent-end': {
      const { id, callId, outcome, report, logPath = '' } = event;
      const status = outcome === 'completed' ? outcome : outcome === 'interrupted' ? 'stopped' : 'failed';
      const task = { task_id: id, tool_use_id: callId, status, summary: report, output_file: logPath };
      return [{ type, subtype: 'task_notification', ...task }];
    }
    default:
      return [];
  }
}

function hookMessage(event: Extract<AgentEvent, { type: 'hook-start' | 'hook-end' }>): MessageBody {
  const hook = { type: 'system' as const, hook_id: event.id, hook_name: event.name, hook_event: event.event };
  if (event.type === 'hook-start') return { ...hook, subtype: 'hook_started' };
  const { stdout, stderr, exitCode } = event;
  const outcome = exitCode === 0 ? 'success' : 'error';
  return { ...hook, subtype: 'hook_response', output: stdout + stderr, stdout, stderr, exit_code: exitCode, outcome };
}

export interface Ended extends Omit<TurnResult, 'outcome'> {
  outcome: keyof typeof ENDINGS;
  structuredOutput?: unknown;
}

const ENDINGS = {
  completed: ['success', 'completed'],
  failed: ['success', 'api_error'],
  interrupted: ['error_during_execution', 'aborted_streaming'],
  'hook-stopped': ['error_during_execution', 'hook_stopped'],
  'max-turns': ['error_max_turns', 'max_turns'],
  'max-budget': ['error_max_budget_usd', 'budget_exhausted'],
  /** The input never became a turn. */
  refused: ['error_during_execution', 'model_error'],
  unstructured: ['error_max_structured_output_retries', 'model_error'],
} as const;

export function resultMessage(app: App, ended: Ended, denials: Denial[], durationMs: number): ResultMessage {
  const [subtype, terminal_reason] = ENDINGS[ended.outcome];
  const { dollars = null, ...usage } = app.status().spend;
  return {
    type: 'result',
    subtype,
    is_error: ended.outcome !== 'completed',
    ...(subtype === 'success' ? { result: ended.error ?? ended.text } : { errors: [ended.error ?? 'Interrupted.'] }),
    structured_output: ended.structuredOutput,
    api_error_status: ended.apiStatus,
    terminal_reason,
    stop_reason: ended.stopReason ?? null,
    num_turns: ended.steps,
    duration_ms: durationMs,
    duration_api_ms: ended.apiMs,
    total_cost_usd: dollars,
    usage,
    modelUsage: usageByModel(app),
    permission_denials: denials.map(({ tool, callId, input }) => ({
      tool_name: tool,
      tool_use_id: callId,
      tool_input: input,
    })),
  };
}

function usageByModel(app: App): Record<string, ModelUsage> {
  const entries = app.spending().map(({ model, spend }): [string, ModelUsage] => [
    model.id,
    {
      inputTokens: spend.input_tokens,
      outputTokens: spend.output_tokens,
      cacheReadInputTokens: spend.cache_read_input_tokens,
      cacheCreationInputTokens: spend.cache_creation_input_tokens,
      webSearchRequests: spend.server_tool_use?.web_search_requests ?? 0,
      costUSD: spend.dollars ?? null,
      contextWindow: model.contextWindow,
      maxOutputTokens: model.maxOutput,
    },
  ]);
  return Object.fromEntries(entries);
}
