import { isObject } from '../core/blocks.ts';
import { attempt } from '../core/errors.ts';
import { oncePer } from '../core/once-per.ts';
import { Fields, plainKey } from './fields.ts';
import type { TextFile } from './text-files.ts';

export interface Document {
  fields: Fields;
  body: string;
  /** Set when the fields cannot be relied on. A file that may hold a restriction is then not to be used. */
  problem?: string;
}

/** Licence notes and linters' marks often stand above it, as comments. */
const OPENING = /^\s*(?:<!--(?:(?!-->).)*-->\s*)*-{3,}[ \t]*\n/s;
const CLOSING = /^(?:-{3,}|\.{3})[ \t]*(?:\n|$)/m;
const LOOKS_LIKE_A_FIELD = /^[\s{]*["']?[\w-]+["']?\s*[:：]/;
/** `key: value`, where the value starts with a letter or digit and has no comment. */
const PLAIN_FIELD = /^([A-Za-z][\w-]*): +([\p{L}\p{N}](?:(?!\s#).)*)$/u;
const FIELD_START = /^(\s*)["']?([A-Za-z][\w-]*)["']?[ \t]*[:：]/;

const TOOL_LIMITS = ['tools', 'allowedtools', 'disallowedtools'];
const PROSE = ['description', 'whentouse'];
const OTHER_KEYS = `name argumenthint arguments disablemodelinvocation userinvocable model effort agent background hooks
  paths permissionmode maxturns skills mcpservers isolation color omitclaudemd type metadata license version
  keepcodinginstructions forceforplugin`;
const KNOWN_KEYS = new Set([...TOOL_LIMITS, ...PROSE, ...OTHER_KEYS.split(/\s+/)]);

const limitsTools = (key: string): boolean => TOOL_LIMITS.includes(plainKey(key));
const isKnown = (key = ''): boolean => KNOWN_KEYS.has(plainKey(key));

/** Reads YAML frontmatter, and also what people write in its place. It never throws. */
export const documentOf = oncePer(({ text }: TextFile): Document => {
  const withoutFields = { fields: new Fields({}), body: text };
  const opening = OPENING.exec(text);
  if (!opening) return withoutFields;
  const rest = text.slice(opening[0].length);
  const closing = CLOSING.exec(rest);
  const lines = rest.slice(0, closing?.index).split('\n');
  const filled = lines.filter((line) => line.trim());
  const isHorizontalRule = filled.length > 0 && !filled.some((line) => LOOKS_LIKE_A_FIELD.test(line));
  if (isHorizontalRule) return withoutFields;
  if (!closing) return { ...withoutFields, problem: 'its frontmatter has no closing --- line' };
  const body = rest.slice(closing.index + closing[0].length);

  // Most files need no YAML parser.
  const pairs = filled.map((line) => PLAIN_FIELD.exec(line.trimEnd())?.slice(1) ?? []);
  const isPlain = pairs.every(([key]) => isKnown(key)) && new Set(pairs.map(([key]) => key)).size === pairs.length;
  const values: unknown = isPlain ? Object.fromEntries(pairs) : parseYaml(lines.join('\n'));
  return isObject(values) ? { fields: new Fields(values), body } : { ...parseFieldByField(lines), body };
});

function parseYaml(text: string): unknown {
  // A require, unlike an import, keeps the library off the start-up path and this function synchronous.
  const { load, FAILSAFE_SCHEMA } = require('js-yaml') as typeof import('js-yaml');
  return attempt(() => load(text, { schema: FAILSAFE_SCHEMA }));
}

function splitFields(lines: string[]): { key: string; text: string }[] {
  const chunks: { key: string; text: string }[] = [];
  for (const line of lines) {
    const [start = '', indent, key = ''] = FIELD_START.exec(line) ?? [];
    const current = chunks.at(-1);
    // A description often runs on with example dialogue such as "user: ...", so only a known key ends it.
    const inProse = current && PROSE.includes(plainKey(current.key));
    const opens = indent ? limitsTools(key) : key && (!inProse || isKnown(key) || /^context: *fork/.test(line));
    if (opens) chunks.push({ key, text: line.slice(start.length) });
    else if (current) current.text += `\n${line}`;
  }
  return chunks;
}

function parseFieldByField(lines: string[]): Omit<Document, 'body'> {
  const fields = new Map<string, unknown>();
  let problem: string | undefined;
  for (const { key, text } of splitFields(lines)) {
    if (fields.has(key)) {
      if (limitsTools(key)) problem = `its frontmatter sets ${key} twice`;
      continue;
    }
    const parsed = parseYaml(`value: ${text}`);
    const isWhole = isObject(parsed) && Object.keys(parsed).length === 1;
    fields.set(key, isWhole ? parsed.value : looseValue(text, key));
  }
  return { fields: new Fields(Object.fromEntries(fields)), problem };
}

/** A value that YAML refuses, such as `Use when: x`, or a list of bare globs. */
function looseValue(text: string, key: string): string | string[] {
  // A commented-out tool must stay out.
  const kept = limitsTools(key) ? text.replace(/(^|\s)#.*/g, '') : text;
  const unquoted = (value: string): string => value.trim().replace(/^(["'])(.*)\1$/s, '$2');
  const [first = '', ...items] = kept.split(/\n[ \t]*- /);
  if (!first.trim() && items.length > 0) return items.map(unquoted);
  return unquoted(kept.replace(/^[ \t]*[>|][+-]?[ \t]*\n/, ''));
}
