import type { JsonObject } from '../core/blocks.ts';
import { isObject } from './json-file.ts';

export interface Document {
  /** Single values are strings, whatever they look like. */
  fields: JsonObject;
  body: string;
  /** Set when the fields cannot be relied on. A file that may hold a restriction is then not to be used. */
  problem?: string;
}

const PLAIN_FIELD = /^([A-Za-z][\w-]*): +([\p{L}\p{N}](?:(?!\s#).)*)$/u;
const FIELD_START = /^(\s*)["']?([A-Za-z][\w-]*)["']?[ \t]*[:：]/;
const RESTRICTIONS = /^((dis)?allowed)?tools$/;
/** Only these end a description, which often runs on with example dialogue such as "user: ...". */
const KNOWN_KEYS =
  /^(name|description|whentouse|argumenthint|arguments|disablemodelinvocation|userinvocable|((dis)?allowed)?tools|model|effort|agent|background|hooks|paths|permissionmode|maxturns|skills|mcpservers|isolation|color|omitclaudemd|type|metadata|license|version)$/;

/** `allowed-tools`, `allowed_tools` and `allowedTools` are one key. */
export function plainKey(key: string): string {
  return key.toLowerCase().replace(/[-_]/g, '');
}

/** Reads YAML frontmatter, and also what people write in its place. It never throws. */
export function parseFrontmatter(text: string): Document {
  const opening = /^\s*-{3,}[ \t]*\n/.exec(text);
  if (!opening) return { fields: {}, body: text };
  const rest = text.slice(opening[0].length);
  const closing = /^(?:-{3,}|\.{3})[ \t]*(?:\n|$)/m.exec(rest);
  const lines = rest.slice(0, closing?.index).split('\n');
  const filled = lines.filter((line) => line.trim());
  // A horizontal rule above ordinary text.
  if (filled.length > 0 && !filled.some((line) => /^[\s{]*["']?[\w-]+["']?\s*[:：]/.test(line)))
    return { fields: {}, body: text };
  if (!closing) return { fields: {}, body: text, problem: 'its frontmatter has no closing --- line' };
  const body = rest.slice(closing.index + closing[0].length);

  // Most files need no YAML parser.
  const plain = filled.map((line) => PLAIN_FIELD.exec(line.trimEnd())?.slice(1) ?? []);
  const fields: unknown =
    plain.every(([key = '']) => KNOWN_KEYS.test(plainKey(key))) &&
    new Set(plain.map(([key]) => key)).size === plain.length
      ? Object.fromEntries(plain)
      : parseYaml(lines.join('\n'));
  return isObject(fields) ? { fields, body } : { ...parseFieldByField(lines), body };
}

function parseYaml(text: string): unknown {
  // A require, unlike an import, keeps the library off the start-up path and this function synchronous.
  const { load, FAILSAFE_SCHEMA } = require('js-yaml') as typeof import('js-yaml');
  try {
    return load(text, { schema: FAILSAFE_SCHEMA });
  } catch {
    return undefined;
  }
}

function parseFieldByField(lines: string[]): Omit<Document, 'body'> {
  const chunks: { key: string; text: string }[] = [];
  for (const line of lines) {
    const [start = '', indent, key = ''] = FIELD_START.exec(line) ?? [];
    const current = chunks.at(-1);
    const inProse = current && /^(description|whentouse)$/.test(plainKey(current.key));
    const opens = indent
      ? RESTRICTIONS.test(plainKey(key))
      : key && (!inProse || KNOWN_KEYS.test(plainKey(key)) || /^context: *fork/.test(line));
    if (opens) chunks.push({ key, text: line.slice(start.length) });
    else if (current) current.text += `\n${line}`;
  }
  const fields = new Map<string, unknown>();
  let problem: string | undefined;
  for (const { key, text } of chunks) {
    if (fields.has(key)) {
      if (RESTRICTIONS.test(plainKey(key))) problem = `its frontmatter sets ${key} twice`;
      continue;
    }
    const parsed = parseYaml(`value: ${text}`);
    const isWhole = isObject(parsed) && Object.keys(parsed).length === 1;
    fields.set(key, isWhole ? parsed.value : looseValue(text, key));
  }
  return { fields: Object.fromEntries(fields), problem };
}

/** A value that YAML refuses, such as `Use when: x`, or a list of bare globs. */
function looseValue(text: string, key: string): string | string[] {
  // A commented-out tool must stay out.
  const kept = RESTRICTIONS.test(plainKey(key)) ? text.replace(/(^|\s)#.*/g, '') : text;
  const unquoted = (value: string): string => value.trim().replace(/^(["'])(.*)\1$/s, '$2');
  const [first = '', ...items] = kept.split(/\n[ \t]*- /);
  if (!first.trim() && items.length > 0) return items.map(unquoted);
  return unquoted(kept.replace(/^[ \t]*[>|][+-]?[ \t]*\n/, ''));
}
