import { isUtf8 } from 'node:buffer';
import { readFileSync } from 'node:fs';
import type { JsonObject } from '../../core/blocks.ts';
import { knownFilesOf } from '../../core/chain.ts';
import type { DiffHunk, ToolContext, ToolOutput } from '../../core/tool.ts';
import { displayPath, stampOf } from '../../host/files.ts';
import { MB, refuseLarger } from '../size.ts';
import { hunksOf } from './hunks.ts';
import { kindOf, notFound, statOrdinary } from './kind.ts';
import { applySplices, type Splice } from './line-ends.ts';
import { createFile, replaceContent } from './save.ts';
import { say } from './say.ts';

export { editText, writeText } from './replace.ts';

const MAX_BYTES = 100 * MB;
/** A larger original is left out of the structured result. */
const MAX_ORIGINAL_BYTES = MB;

/** A file as a string from which every byte can be had back. In an unknown encoding, each byte is a character. */
export interface TextFile {
  text: string;
  encoding: 'utf8' | 'utf-16le' | 'utf-16be' | 'unknown';
  bom: boolean;
  /** Absent for a file that does not exist yet. */
  bytes?: Buffer;
}

export interface Change {
  splices: Splice[];
  /** Goes before the file's name in the result. */
  report: string;
  data: JsonObject;
}

export interface ChangeRequest {
  path: string;
  mayCreate: boolean;
  change(file: TextFile): Change;
}

export function previewChange(request: ChangeRequest, context: ToolContext): DiffHunk[] {
  return prepare(request, context).hunks;
}

/** Nothing is awaited between the check for a stale file and the write. */
export function applyChange(request: ChangeRequest, context: ToolContext): ToolOutput {
  const { path } = request;
  const { file, change, hunks } = prepare(request, context);
  const after = encode(file, applySplices(file.text, change.splices));
  if (!file.bytes) createFile(path, after);
  else if (!after.equals(file.bytes)) replaceContent(path, file.bytes, after, context.workspace.outputDir);
  const count = (lines: string[], signs: string): number =>
    lines.filter((line) => signs.includes(line[0] ?? ' ')).length;
  return {
    content: `${change.report} ${displayPath(context.workspace.cwd, path)}.`,
    hunks,
    files: { [path]: stampOf(path) },
    data: {
      ...change.data,
      filePath: path,
      originalFile: file.bytes && file.bytes.length <= MAX_ORIGINAL_BYTES ? file.text : null,
      structuredPatch: hunks.map((hunk) => ({
        ...hunk,
        oldLines: count(hunk.lines, ' -'),
        newLines: count(hunk.lines, ' +'),
      })),
    },
  };
}

function prepare(request: ChangeRequest, context: ToolContext): { file: TextFile; change: Change; hunks: DiffHunk[] } {
  const file = load(request, context);
  const change = request.change(file);
  for (const { text } of change.splices) {
    if (file.encoding === 'unknown' && /[^\0-\x7f]/.test(text)) throw new Error(say('ascii-only'));
    if (!text.isWellFormed()) throw new Error('The new text holds half a character (a lone surrogate).');
  }
  return { file, change, hunks: hunksOf(file.text, change.splices) };
}

function load({ path, mayCreate }: ChangeRequest, context: ToolContext): TextFile {
  const stats = statOrdinary(path);
  if (!stats && !mayCreate) throw notFound(path, context);
  if (!stats) return { text: '', encoding: 'utf8', bom: false };
  if (stats.isDirectory()) throw new Error(`${path} is a folder.`);
  refuseLarger(stats.size, MAX_BYTES, 'Change it with a streaming command in Bash.');
  const file = decode(readFileSync(path));
  if (!file) throw new Error(`${path} is not a text file, so it was left alone.`);
  const known = knownFilesOf(context.log.chain);
  const stamp = stampOf(path);
  // A stamp holds the inode, so a file that was read by another of its names counts.
  if (stats.size === 0 || known.get(path) === stamp || [...known.values()].includes(stamp)) return file;
  throw new Error(say(known.has(path) ? 'stale' : 'unread', { path: displayPath(context.workspace.cwd, path) }));
}

function decode(bytes: Buffer): TextFile | undefined {
  const kind = kindOf(bytes);
  if (kind === 'text') {
    if (!isUtf8(bytes)) return { bytes, text: bytes.toString('latin1'), encoding: 'unknown', bom: false };
    const bom = bytes.toString('utf8', 0, 3) === '\ufeff';
    return { bytes, text: bytes.toString('utf8', bom ? 3 : 0), encoding: 'utf8', bom };
  }
  if ((kind !== 'utf-16le' && kind !== 'utf-16be') || bytes.length % 2 === 1) return undefined;
  const littleEndian = kind === 'utf-16le' ? bytes : Buffer.from(bytes).swap16();
  return { bytes, text: littleEndian.toString('utf16le', 2), encoding: kind, bom: true };
}

function encode({ encoding, bom }: TextFile, text: string): Buffer {
  const whole = bom ? `\ufeff${text}` : text;
  const bytes = Buffer.from(whole, encoding === 'unknown' ? 'latin1' : encoding === 'utf8' ? 'utf8' : 'utf16le');
  return encoding === 'utf-16be' ? bytes.swap16() : bytes;
}
