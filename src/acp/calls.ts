import { resolve } from 'node:path';
import type { ToolCall, ToolCallContent, ToolCallUpdate, ToolKind } from '@agentclientprotocol/sdk';
import { isObject, type JsonObject, type ToolResult, textOf } from '../core/blocks.ts';
import { integersAsText } from '../core/integers.ts';
import { fenced, oneLine } from '../core/text.ts';
import type { DiffHunk, ToolView } from '../core/tool.ts';

const KINDS = new Map<string, ToolKind>([
  ['Read', 'read'],
  ['Edit', 'edit'],
  ['Write', 'edit'],
  ['NotebookEdit', 'edit'],
  ['Glob', 'search'],
  ['Grep', 'search'],
  ['LSP', 'search'],
  ['Bash', 'execute'],
  ['WebFetch', 'fetch'],
  ['WebSearch', 'fetch'],
  ['Agent', 'think'],
  ['ExitPlanMode', 'switch_mode'],
]);

export const kindOf = (tool: string): ToolKind => KINDS.get(tool) ?? 'other';

export function titleOf(tool: string, title: string): string {
  return oneLine(tool === 'Bash' && title ? title : `${tool} ${title}`, 300);
}

export function pendingCall(id: string, tool: string, input: JsonObject, cwd: string): ToolCall {
  const path = [input.file_path, input.notebook_path, input.filePath].find((value) => typeof value === 'string');
  const line = [input.offset, input.line].find(
    (value): value is number => Number.isInteger(value) && Number(value) > 0,
  );
  const locations = path ? [{ path: resolve(cwd, path), line }] : [];
  return {
    toolCallId: id,
    title: tool,
    kind: kindOf(tool),
    status: 'pending',
    locations,
    rawInput: integersAsText(input),
  };
}

export function finishedCall(view: ToolView, result: ToolResult, cwd: string, data?: unknown): ToolCallUpdate {
  const { name, title, hunks = [] } = view;
  const update: ToolCallUpdate = {
    toolCallId: result.tool_use_id,
    title: titleOf(name, title),
    status: result.is_error ? 'failed' : 'completed',
    content: [codeBlock(textOf(result.content))],
  };
  if (hunks.length === 0) return update;
  // A subagent in a worktree has another folder.
  const path = isObject(data) && typeof data.filePath === 'string' ? data.filePath : resolve(cwd, title);
  const notes = textOf(result.content).split('\n').slice(1).join('\n');
  return {
    ...update,
    content: [...diffsOf(path, hunks), ...(notes ? [codeBlock(notes)] : [])],
    locations: hunks.map(({ newStart }) => ({ path, line: Math.max(newStart, 1) })),
  };
}

export function diffsOf(path: string, hunks: DiffHunk[]): ToolCallContent[] {
  return hunks.map(({ lines }) => {
    const side = (other: string): string =>
      lines.flatMap((line) => (line[0] === other ? [] : `${line.slice(1)}\n`)).join('');
    return { type: 'diff', path, oldText: side('+') || null, newText: side('-') };
  });
}

export const markdown = (text: string): ToolCallContent => ({ type: 'content', content: { type: 'text', text } });
/** Editors render all text as Markdown, where an image in a tool's output would be fetched. */
export const codeBlock = (text: string): ToolCallContent => markdown(fenced(text));
