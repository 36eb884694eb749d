import say from '../../prompts/loop.md';
import { isObject, type JsonObject } from '../core/blocks.ts';
import { attempt } from '../core/errors.ts';
import type { Tool } from '../core/tool.ts';

// Models bring the names of other agents' tools with them. All names here are compared by `plain`.

const TOOL_NAMES: Record<string, string[]> = {
  Agent: ['Task'],
  Bash: ['shell', 'run_command', 'run_shell_command'],
  Edit: ['edit_file', 'str_replace', 'MultiEdit'],
  Read: ['read_file', 'view', 'LS', 'list_directory'],
  TaskStop: ['KillShell', 'KillBash'],
  Write: ['write_file', 'create_file'],
};

/** Each holds for any tool that has the parameter. */
const PARAMETER_NAMES: Record<string, string[]> = {
  '-A': ['after_context'],
  '-B': ['before_context'],
  '-C': ['context_lines'],
  '-i': ['case_insensitive', 'ignore_case'],
  command: ['cmd'],
  content: ['contents', 'file_text', 'text'],
  file_path: ['path', 'file', 'filename', 'absolute_path'],
  glob: ['include'],
  head_limit: ['limit', 'max_results'],
  new_string: ['new_str', 'new_text'],
  notebook_path: ['file_path', 'path'],
  offset: ['start_line'],
  old_string: ['old_str', 'old_text'],
  path: ['file_path', 'directory', 'dir'],
  pattern: ['query', 'regex', 'glob'],
  run_in_background: ['background'],
  task_id: ['shell_id', 'bash_id', 'id'],
  timeout: ['timeout_ms'],
};

/** Obeyed, or of no effect on the result, and not worth a place in the schema. */
const UNLISTED: Record<string, JsonObject> = {
  Agent: { name: {}, team_name: {} },
  AskUserQuestion: { answers: {}, metadata: {} },
  ExitPlanMode: { allowedPrompts: {} },
  Grep: { context: { type: 'integer' }, '-n': { type: 'boolean' } },
  Read: { allow_large: {}, end_line: { type: 'integer' } },
  TaskCreate: { metadata: {} },
  TaskUpdate: { metadata: {} },
  ToolSearch: { max_results: {} },
};

/** The case of a flag such as `-C` matters. */
const plain = (name: string): string => (name.startsWith('-') ? name : name.toLowerCase().replace(/[_-]/g, ''));

function meantBy(given: string, names: string[], others: Record<string, string[]>): string | undefined {
  const isSpelling = (name: string): boolean => plain(name) === plain(given);
  return names.includes(given) ? given : (names.find(isSpelling) ?? names.find((one) => others[one]?.some(isSpelling)));
}

export function findTool(tools: readonly Tool[], given: string): Tool | undefined {
  const builtIn = tools.flatMap(({ name, origin }) => (origin ? [] : name));
  const meant = (): string | undefined => meantBy(given, builtIn, TOOL_NAMES);
  return tools.find(({ name }) => name === given) ?? tools.find(({ name }) => name === meant());
}

/** The input as the tool's schema would have it. Throws for a parameter that a built-in tool does not have. */
export function respell({ name, schema, origin }: Tool, given: JsonObject): JsonObject {
  if (origin || !isObject(schema.properties)) return retyped(schema, given) as JsonObject;
  const properties = { ...UNLISTED[name], ...schema.properties };
  const input: JsonObject = {};
  const unknown: string[] = [];
  // Some models fill in every optional parameter, with null.
  for (const [key, value] of Object.entries(given).filter(([, filled]) => filled !== null)) {
    const meant = meantBy(key, Object.keys(properties), PARAMETER_NAMES);
    const clashes = meant && meant !== key && (input[meant] ?? given[meant] ?? value) !== value;
    if (!meant || clashes) unknown.push(key);
    else input[meant] = retyped(properties[meant], value);
  }
  if (unknown.length === 0) return input;
  const known = Object.keys(schema.properties).join(', ') || 'none';
  throw new Error(say('unknown-parameter', { name, unknown: unknown.join(', '), known }));
}

/** A string that spells the wanted type becomes it, at any depth. */
function retyped(schema: unknown, given: unknown): unknown {
  if (!isObject(schema)) return given;
  const { type, items, properties } = schema;
  const isSpelled = typeof given === 'string' && typeof type === 'string' && type !== 'string';
  // A longer number would be rounded.
  const isExact = isSpelled && !/\d{16}/.test(given);
  const value = isExact ? (attempt(() => JSON.parse(given.replace(/^[TF]/, plain)) as unknown) ?? given) : given;
  if (type === 'string' && Number.isSafeInteger(value)) return String(value);
  if (Array.isArray(value)) return value.map((item) => retyped(items, item));
  if (!isObject(value) || !isObject(properties)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, retyped(properties[key], field)]));
}
