import type { HookHandler } from '../config/settings.ts';
import { asObject, type JsonObject, valueAt } from '../core/blocks.ts';
import type { HookScope, Verdict } from '../core/hook.ts';
import { exactJson } from '../core/integers.ts';
import { clip } from '../core/text.ts';
import { fullFetch } from '../host/fetch.ts';

// The hooks that start no process. Each resolves to what a command would print, and throws when it has no answer.

export type CallTool = (server: string, tool: string, input: JsonObject, signal: AbortSignal) => Promise<string>;

interface Use {
  handler: HookHandler;
  input: JsonObject;
  scope: HookScope;
  signal: AbortSignal;
  callTool: CallTool;
  /** A plugin's. */
  variables?: Record<string, string>;
}

/** Each type, with the fields that it cannot do without and its own time limit. */
export const HANDLERS: Record<string, { needs: string[]; seconds?: number; answer?(use: Use): Promise<string> }> = {
  command: { needs: ['command'] },
  http: { needs: ['url'], answer: post },
  prompt: { needs: ['prompt'], seconds: 30, answer: askModel },
  agent: { needs: ['prompt'], seconds: 60, answer: askModel },
  mcp_tool: { needs: ['server', 'tool'], answer: useTool },
};

async function post({ handler, input, scope, signal, variables }: Use): Promise<string> {
  const env = { ...scope.workspace.env, ...variables };
  const allowed = [handler.allowedEnvVars].flat();
  const headers = new Headers({ 'content-type': 'application/json' });
  for (const [name, value] of Object.entries(asObject(handler.headers))) {
    const filled = String(value).replace(/\$\{(\w+)\}|\$([A-Za-z_]\w*)/g, (_slot, braced?: string, bare?: string) => {
      const variable = braced ?? bare ?? '';
      return (allowed.includes(variable) && env[variable]) || '';
    });
    headers.set(name, filled.replace(/[\r\n\0]/g, ''));
  }
  const request = { method: 'POST', headers: Object.fromEntries(headers), body: JSON.stringify(input), signal };
  // A redirect would take the input to an address that nobody has approved.
  const response = await fullFetch(env)(String(handler.url), { ...request, redirect: 'manual' }).catch(
    (error: Error) => {
      throw error.cause ?? error;
    },
  );
  const body = await response.text();
  if (!response.ok) throw new Error(`HTTP ${response.status} ${clip(body, 200)}`);
  // Such as a proxy's sign-in page, which has judged nothing.
  if (/^\s*<(!doctype )?html\b/i.test(body)) throw new Error('It answered with a web page.');
  return body;
}

async function askModel({ handler, input, scope, signal }: Use): Promise<string> {
  const written = String(handler.prompt);
  const json = exactJson(input);
  const prompt = written.includes('$ARGUMENTS')
    ? written.replaceAll('$ARGUMENTS', () => json)
    : `${written}\n\n${json}`;
  const event = input.hook_event_name;
  const atStop = event === 'Stop' || event === 'SubagentStop';
  const model = typeof handler.model === 'string' ? handler.model : undefined;
  const verdict = await scope.judge({ prompt, model, atStop, withTools: handler.type === 'agent' }, signal);
  if (verdict.ok) return '';
  if (atStop && verdict.impossible) return JSON.stringify({ systemMessage: `A hook gave up: ${verdict.reason}` });
  return JSON.stringify(objection(event, verdict, handler.type === 'prompt' && !handler.continueOnBlock));
}

function objection(event: unknown, { reason }: Verdict, interrupt: boolean): JsonObject {
  if (event === 'PermissionRequest')
    return { hookSpecificOutput: { decision: { behavior: 'deny', message: reason, interrupt } } };
  return { decision: 'block', reason, hookSpecificOutput: { interrupt } };
}

/** `${tool_input.file_path}` in a text stands for that field of the input. */
function useTool({ handler, input, signal, callTool }: Use): Promise<string> {
  const field = (_slot: string, path: string): string => {
    const value = valueAt(input, path);
    return typeof value === 'string' ? value : (JSON.stringify(value) ?? '');
  };
  const filled = JSON.parse(JSON.stringify(handler.input ?? {}), (_key, value: unknown) =>
    typeof value === 'string' ? value.replace(/\$\{([\w.]+)\}/g, field) : value,
  ) as JsonObject;
  return callTool(String(handler.server), String(handler.tool), filled, signal);
}
