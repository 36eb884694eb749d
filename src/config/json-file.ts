import { readFileSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import {
  applyEdits,
  findNodeAtLocation,
  getNodeValue,
  modify,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from 'jsonc-parser';
import type { JsonObject } from '../core/blocks.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import { decodeText, lock, readText, realPath } from '../host/files.ts';
import { makePrivateFolder } from '../host/private-files.ts';
import { readTextFile } from './text-files.ts';

/** JSON type names joined by "or"; a list of one shape; or an object's keys, where `*` stands for any other. */
export type Shape = string | readonly [Shape] | { readonly [key: string]: Shape };

const MAX_KILOBYTES = 4096;
/** How people write comments for programs that take strict JSON. */
const COMMENT_KEY = /^(\/\/|[_$]comment)/;

/** Undefined when there is no such file. */
export function readJsonFile(path: string, shape?: Shape): JsonObject | undefined {
  const file = readTextFile(path, MAX_KILOBYTES);
  if (file?.problem) throw new UsageError(`Cannot use ${path}: ${file.problem}.`);
  return file && parseJson(file.text, path, shape);
}

/** A flag's value, which is JSON text or the name of a file. `root` is what its paths are relative to. */
export function jsonFlag(
  flag: string,
  value: string,
  folder: string,
  shape?: Shape,
): { origin: string; root: string; read(): JsonObject } {
  const cwd = realPath(resolve(folder));
  if (value.trimStart().startsWith('{')) return { origin: flag, root: cwd, read: () => parseJson(value, flag, shape) };
  const path = resolve(cwd, value);
  const read = (): JsonObject => {
    try {
      return parseJson(pipedTexts.get(path) ?? readFlagFile(path), path, shape);
    } catch (error) {
      if (error instanceof UsageError) throw error;
      throw new UsageError(`${flag} takes a file or a JSON object, and cannot read ${path}: ${messageOf(error)}`);
    }
  };
  return { origin: path, root: dirname(path), read };
}

/** A flag may name a pipe, as in <(jq ...), which has its text only once in the life of the process. */
const pipedTexts = new Map<string, string>();

function readFlagFile(path: string): string {
  const text = readText(path);
  if (!statSync(path).isFile()) pipedTexts.set(path, text);
  return text;
}

/** Takes comments and trailing commas, and drops nulls. Throws a UsageError that names the file and line. */
function parseJson(text: string, origin: string, shape: Shape = {}, hasLines = true): JsonObject {
  const fail = (offset: number, problem: string): never => {
    const line = hasLines ? `, line ${text.slice(0, offset).split('\n').length}` : '';
    throw new UsageError(`${origin}${line}: ${problem}. Correct it and try again.`);
  };

  function check(node: Node, expected: Shape | undefined, path: string): unknown {
    const type = typeof expected === 'object' ? (Array.isArray(expected) ? 'array' : 'object') : expected;
    if (type && !type.split(' or ').includes(node.type)) {
      fail(node.offset, `${path || 'the whole text'} must be of type ${type}, not ${node.type}`);
    }
    const inner = new Map<string, Shape>(typeof expected === 'object' ? Object.entries(expected) : []);
    if (node.type === 'array')
      return node.children?.map((item, index) => check(item, inner.get('0'), `${path}[${index}]`));
    return node.type === 'object' ? checkFields(node, expected && inner, path) : node.value;
  }

  function checkFields(node: Node, shapes: Map<string, Shape> | '' | undefined, path: string): JsonObject {
    const fields = new Map<string, unknown>();
    for (const [key, value] of (node.children ?? []).map((property) => property.children as [Node, Node])) {
      const name = key.value as string;
      if (shapes && (value.type === 'null' || COMMENT_KEY.test(name))) continue;
      const place = path ? `${path}.${name}` : name;
      if (typeof fields.get(name) === 'object') fail(key.offset, `${place} appears twice, which would drop the first`);
      fields.set(name, check(value, shapes ? (shapes.get(name) ?? shapes.get('*')) : undefined, place));
    }
    return Object.fromEntries(fields);
  }

  const errors: ParseError[] = [];
  try {
    const root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
    const [first] = errors;
    if (first) {
      const problem = printParseErrorCode(first.error).replace(/\B(?=[A-Z])/g, ' ');
      const found = JSON.stringify(text.slice(first.offset, first.offset + 1));
      fail(first.offset, `not valid JSON (${problem.toLowerCase()} at ${found === '""' ? 'the end' : found})`);
    }
    return root ? (check(root, shape, '') as JsonObject) : {};
  } catch (error) {
    if (error instanceof RangeError) fail(0, 'the JSON is nested too deeply');
    throw error;
  }
}

/** For JSON that has been read already. */
export function checkShape(value: unknown, origin: string, shape: Shape): JsonObject {
  return parseJson(JSON.stringify(value), origin, shape, false);
}

/** Replaces one value in a JSON file, under a lock, keeping comments and links. Undefined removes it. */
export async function updateJsonFile(
  path: string,
  keys: string[],
  update: (current: unknown) => unknown,
): Promise<void> {
  const { writeFileSync } = await import('atomically');
  const target = realPath(path);
  makePrivateFolder(dirname(target));
  const release = await lock(target, { retries: 200, minTimeout: 5, maxTimeout: 100, randomize: true });
  try {
    const exists = readJsonFile(target) !== undefined;
    const text = exists ? decodeText(readFileSync(target)) : '{}\n';
    const root = parseTree(text, [], { allowTrailingComma: true });
    const node = root && findNodeAtLocation(root, keys);
    const current: unknown = node && structuredClone(getNodeValue(node));
    const next = update(structuredClone(current));
    if (JSON.stringify(next) === JSON.stringify(current)) return;
    writeFileSync(target, withValue(text, keys, current, next), exists ? {} : { mode: 0o600 });
  } finally {
    await release();
  }
}

/** A list that only grows is extended item by item, which keeps the comments inside it. */
function withValue(text: string, keys: string[], current: unknown, next: unknown): string {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
  const formattingOptions = { insertSpaces: indent[0] === ' ', tabSize: indent.length };
  const set = (before: string, place: (string | number)[], value: unknown): string =>
    applyEdits(before, modify(before, place, value, { formattingOptions }));
  if (!Array.isArray(current) || !Array.isArray(next) || current.some((item, index) => item !== next[index])) {
    return set(text, keys, next);
  }
  return next.slice(current.length).reduce((before: string, item) => set(before, [...keys, -1], item), text);
}
