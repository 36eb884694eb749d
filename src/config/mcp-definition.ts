import { dirname, resolve } from 'node:path';
import type { JsonObject } from '../core/blocks.ts';
import { oneOf, UsageError } from '../core/errors.ts';
import { checkShape } from './json-file.ts';

type Variables = Record<string, string>;

export interface StdioDefinition {
  type: 'stdio';
  command: string;
  args: string[];
  env: Variables;
  cwd: string | undefined;
}

export interface RemoteDefinition {
  type: 'http' | 'sse';
  url: URL;
  headers: Variables;
  headersHelper: string | undefined;
  oauth: { callbackPort?: number } & { [Key in (typeof OAUTH_TEXTS)[number]]?: string };
}

export type Definition = (StdioDefinition | RemoteDefinition) & { timeout?: number };

interface Written {
  type?: string;
  command?: string;
  args?: unknown[];
  env?: object;
  cwd?: string;
  url?: string;
  headers?: object;
  headersHelper?: string;
  oauth?: { callbackPort?: number };
  timeout?: number;
}

const OAUTH_TEXTS = [
  'clientId',
  'clientSecret',
  'clientMetadataUrl',
  'scopes',
  'authServerMetadataUrl',
  'grantType',
  'privateKey',
  'algorithm',
] as const;
const SCALAR = 'string or number or boolean';
const SHAPE = {
  type: 'string',
  command: 'string',
  args: [SCALAR],
  env: { '*': SCALAR },
  cwd: 'string',
  url: 'string',
  headers: { '*': SCALAR },
  headersHelper: 'string',
  oauth: { callbackPort: 'number', scopes: 'string or array' },
  timeout: 'number',
} as const;

export function isHeader(name: string, value: string): boolean {
  return /^[\w.-]+$/.test(name) && /^[\t\x20-\x7e]*$/.test(value.trim());
}

/** Checks an entry and fills in its variables. An error quotes the entry as written, so it shows no secret. */
export function readDefinition(
  { definition, origin, scope }: { definition: JsonObject; origin: string; scope?: string },
  variables: Variables,
  onUnset?: (name: string) => void,
): Definition {
  const written: Written = checkShape(definition, origin, SHAPE);
  const expand = (value: unknown): string =>
    String(value).replace(/\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g, (slot, name: string, fallback?: string) => {
      const set = Object.hasOwn(variables, name) ? variables[name] : undefined;
      if (fallback !== undefined) return set || fallback;
      if (set === undefined) onUnset?.(name);
      return set ?? slot;
    });

  const { command, args = [], env, cwd, url = '', timeout } = written;
  const given = written.type?.replace(/^streamable[-_]?http$/i, 'http') ?? (url && !command ? 'http' : 'stdio');
  const type = oneOf(['stdio', 'http', 'sse'], given, 'server type');
  if (type === 'stdio') {
    if (!command) throw new UsageError(`Its entry in ${origin} needs a "command" or a "url".`);
    return {
      type,
      command: expand(command),
      args: args.map(expand),
      env: expandAll(expand, env),
      // A project's file is written for its own folder, wherever the agent starts.
      cwd: scope === 'project' ? resolve(dirname(origin), expand(cwd ?? '')) : cwd && expand(cwd),
      timeout,
    };
  }
  return { type, timeout, ...readRemote(written, origin, expand) };
}

function expandAll(expand: (value: unknown) => string, table: object = {}): Variables {
  return Object.fromEntries(Object.entries(table).map(([name, value]) => [name, expand(value)]));
}

function readRemote(
  written: Written,
  origin: string,
  expand: (value: unknown) => string,
): Omit<RemoteDefinition, 'type'> {
  const address = expand(written.url ?? '');
  if (!/^https?:\/\/[^@/]+(\/|$)/i.test(address) || !URL.canParse(address)) {
    throw new UsageError(`Its "url" in ${origin} must be an http or https URL. A password goes in "headers".`);
  }
  const headers = expandAll(expand, written.headers);
  for (const [name, value] of Object.entries(headers)) {
    if (isHeader(name, value)) continue;
    throw new UsageError(`Its header "${name}" in ${origin} holds a character that no header can.`);
  }
  const texts = Object.entries(written.oauth ?? {}).map(([name, value]) => [name, expand([value].flat().join(' '))]);
  const oauth = { ...Object.fromEntries(texts), callbackPort: written.oauth?.callbackPort };
  return { url: new URL(address), headers, headersHelper: written.headersHelper, oauth };
}
