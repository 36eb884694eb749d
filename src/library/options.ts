import { oneOf, UsageError } from '../core/errors.ts';
import type { Options } from '../core/options.ts';
import type { QueryOptions } from '../core/public.ts';
import { isDirectory } from '../host/files.ts';
import { toAgentTool } from './tool.ts';

/** A caller without types gets an error too: an option that is silently dropped may be one that restricts. */
const NAMES_BY_TYPE: Record<string, string[]> = {
  string:
    'cwd apiKey baseUrl provider profile model effort systemPrompt appendSystemPrompt promptLayout settings permissionMode resume sessionId'.split(
      ' ',
    ),
  array: 'fallbackModel omitSections settingSources tools allowedTools disallowedTools addDir pluginDir'.split(' '),
  boolean: ['trustProject', 'continue', 'forkSession', 'sessionPersistence', 'includePartialMessages'],
  object: ['env', 'settings', 'mcpServers', 'agents', 'jsonSchema', 'signal'],
  'positive number': ['maxTurns', 'maxBudgetUsd'],
  function: ['canUseTool', 'onNotice'],
};

function typeOf(value: unknown): string {
  if (typeof value === 'number' && value > 0) return 'positive number';
  return Array.isArray(value) ? 'array' : value === null ? 'null' : typeof value;
}

function check(options: QueryOptions): void {
  for (const [given, value] of Object.entries(options)) {
    if (value === undefined) continue;
    const name = oneOf([...new Set(Object.values(NAMES_BY_TYPE).flat())].sort(), given, 'option');
    const types = Object.keys(NAMES_BY_TYPE).filter((type) => NAMES_BY_TYPE[type]?.includes(name));
    if (!types.includes(typeOf(value)))
      throw new UsageError(`The option ${name} must be of type ${types.join(' or ')}.`);
  }
  if (options.cwd !== undefined && !isDirectory(options.cwd)) {
    throw new UsageError(`The option cwd must be a folder, and ${options.cwd} is none.`);
  }
}

export function toRunOptions(options: QueryOptions): Options {
  check(options);
  const { tools, settings, mcpServers, canUseTool, ...same } = options;
  const own = (tools ?? []).filter((entry) => typeof entry !== 'string').map(toAgentTool);
  const ownNames = own.map(({ name }) => name);
  const twice = ownNames.find((name, index) => ownNames.indexOf(name) < index);
  if (twice) throw new UsageError(`Two of the tools are named ${twice}.`);
  return {
    ...same,
    cwd: same.cwd ?? process.cwd(),
    env: same.env ?? process.env,
    audience: 'none',
    settingSources: same.settingSources ?? [],
    settings: typeof settings === 'object' ? JSON.stringify(settings) : settings,
    mcpConfig: mcpServers && [JSON.stringify({ mcpServers })],
    tools: tools?.filter((entry) => typeof entry === 'string'),
    customTools: own,
    allowedTools: [...(same.allowedTools ?? []), ...(canUseTool ? [] : ownNames)],
  };
}
