import { existsSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { unescape as decodePercents } from 'node:querystring';
import type { JsonObject } from '../../core/blocks.ts';
import type { Workspace } from '../../core/tool.ts';
import { displayPath } from '../../host/files.ts';
import { resolvePath } from '../../tools/parameters.ts';

interface Mention {
  /** What was written. */
  text: string;
  /** The read that it asks for. Absent when it names nothing that exists. */
  call?: { kind: 'file' | 'resource'; input: JsonObject };
}

/** A fenced block, closed or not, or inline code. An `@` in there is a decorator or a package. */
const CODE = /^ {0,3}(```|~~~)[\s\S]*?(^ {0,3}\1|$(?![\s\S]))|`[^`\n]*`/gm;
/** Up to an unescaped ASCII space: the names of macOS screenshots hold a narrow one. */
const WORD = String.raw`(?:\\.|[^ \t\r\n\\]){1,4096}`;
const NOT_IN_ADDRESS = String.raw`(?<![\w@./\\-])`;
const QUOTED_WITH_LINES = String.raw`(["'])(.{1,4096}?)\1([#:][\dL-]*)?`;
const AT_MENTION = new RegExp(`${NOT_IN_ADDRESS}@(?:${QUOTED_WITH_LINES}|(${WORD}))`, 'g');
const ROOT = '(?:~?/|file://)';
const SINGLE_QUOTED = String.raw`'(${ROOT}(?:[^'\n]|'\\''){1,4096})'`;
const DOUBLE_QUOTED = String.raw`"(${ROOT}[^"\n]{1,4096})"`;
const DROPPED = new RegExp(String.raw`(?<![^ \t\n])(?:${SINGLE_QUOTED}|${DOUBLE_QUOTED}|(${ROOT}${WORD}))`, 'g');
const IMAGE = /\.(png|jpe?g|gif|webp)$/i;
const LINES = /^(?:#L?|:)(\d+)(?:-L?(\d+))?/;
/** Where a path may end and the sentence go on, also in scripts that put no space there. */
const PATH_END = /[#,;:!?)\]}>'"*\u3000-\u9fff\uac00-\ud7af\uff00-\uffef’”—…]|\.+(?![\p{L}\p{N}_/])|$/gu;
const MAX_GUESSES = 100;

export function findMentions(text: string, workspace: Workspace, servers: (name: string) => boolean): Mention[] {
  return [...text.replace(CODE, ' ').matchAll(AT_MENTION)].map(([written, , quoted, lines = '', bare = '']) => {
    const [, server = '', uri] = /^([^:/]+):(.+?)[.,;!?)]*$/.exec(quoted ?? bare) ?? [];
    const input = quoted ? fileAt(quoted, lines, workspace) : longestFile(unescaped(bare), workspace);
    if (uri && !LINES.test(`:${uri}`) && servers(server)) {
      return { text: written, call: { kind: 'resource', input: { server, uri } } };
    }
    return { text: written, call: input && { kind: 'file', input } };
  });
}

/** After a `cd`, the file in the shell's folder that a mention of `path` may have meant instead. */
export function namesakeOf({ cwd, shellCwd }: Workspace, path: string): string | undefined {
  const other = resolve(shellCwd, relative(cwd, path));
  return other !== path && existsSync(other) ? displayPath(cwd, other) : undefined;
}

/** Terminals paste a dropped file's full path: in quotes, with escaped spaces, as a URL, or plain on a line of its own. */
export function findDroppedImages(text: string, workspace: Workspace): Mention[] {
  const words = [...text.matchAll(DROPPED)].map(
    ([, single, double, bare = '']) =>
      single?.replaceAll("'\\''", "'") ?? double ?? unescaped(bare).replace(/[.,;:!?]$/, ''),
  );
  const lines = text.match(/^\/.{1,4096}?\.(png|jpe?g|gif|webp)\b/gim) ?? [];
  return [...words, ...lines].flatMap((word) => {
    const input = IMAGE.test(word) && fileAt(word.startsWith('file://') ? fromUrl(word) : word, '', workspace);
    return input ? { text: word, call: { kind: 'file' as const, input } } : [];
  });
}

function fromUrl(url: string): string {
  return decodePercents(url.replace(/^file:\/\/(localhost)?/, ''));
}

function unescaped(word: string): string {
  return word.replace(/\\(.)/g, '$1');
}

function longestFile(word: string, workspace: Workspace): JsonObject | undefined {
  for (const { index } of [...word.matchAll(PATH_END)].slice(0, MAX_GUESSES).reverse()) {
    const path = word.slice(0, index);
    // "docs/说明.md" is a missing file, not the folder and a sentence.
    if (!path || (path.endsWith('/') && /^\p{L}/u.test(word.slice(index)))) continue;
    const input = fileAt(path, word.slice(index), workspace);
    if (input) return input;
  }
  return undefined;
}

function fileAt(path: string, rest: string, workspace: Workspace): JsonObject | undefined {
  // The menu of files starts at the working folder, so that comes before the shell's.
  const file_path = [workspace.cwd, workspace.shellCwd]
    .map((cwd) => resolvePath({ ...workspace, cwd }, path))
    .find(existsSync);
  if (!file_path) return undefined;
  const [, from, to = from] = LINES.exec(rest) ?? [];
  if (!from) return { file_path };
  return { file_path, offset: Math.min(Number(from), Number(to)), limit: Math.abs(Number(to) - Number(from)) + 1 };
}
