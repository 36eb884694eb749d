import { isUtf8 } from 'node:buffer';
import { accessSync, constants, readFileSync } from 'node:fs';
import say from '../../../prompts/tools/file-notes.md';
import type { JsonObject } from '../../core/blocks.ts';
import { MB, refuseLarger } from '../../core/size.ts';
import type { DiffHunk, PlannedCall, ToolContext, ToolOutput } from '../../core/tool.ts';
import { displayPath, stampOf } from '../../host/files.ts';
import { createFile, replaceContent } from '../../host/save.ts';
import { locatePath } from '../parameters.ts';
import { hunksOf } from './hunks.ts';
import { kindOf, notFound, statOrdinary } from './kind.ts';
import { type Knowledge, knowledgeOf, noteUnseen, noteWriting, requireKnown } from './known.ts';
import { applySplices, type Splice } from './line-ends.ts';
import { requireSecretsKept } from './masked.ts';
import { newErrors } from './new-errors.ts';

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
  /** Absent for an empty file, of which there is nothing to know. */
  knowledge?: Knowledge;
}

export interface Change {
  splices: Splice[];
  /** Goes before the file's name in the result. */
  report: string;
  data: JsonObject;
  /** Why the model must read the file again before it changes more. */
  outdates?: string;
  /** Follows the result. */
  note?: string;
}

type PreparedChange = Change & { file: TextFile; hunks: DiffHunk[] };

/** What one call of Edit, Write or NotebookEdit wants done. */
export interface Changer {
  mayCreate?: boolean;
  replacesAll?: boolean;
  /** It names the text that it replaces, so the file need not have been read. */
  quotesFile?: boolean;
  change(file: TextFile): Change;
}

/** Works out the change, and refuses one that is not safe. */
function prepareChange(path: string, changer: Changer, context: ToolContext): PreparedChange {
  const file = load(path, changer, context);
  const change = changer.change(file);
  for (const { text } of change.splices) requireEncodable(file, text);
  requireSecretsKept(path, file.text, change.splices, context);
  return { ...change, file, hunks: hunksOf(file.text, change.splices) };
}

/** Nothing is awaited between the checks and the write. */
async function applyChange(path: string, changer: Changer, context: ToolContext): Promise<ToolOutput> {
  const { workspace, log } = context;
  const { file, splices, hunks, report, data, outdates, note } = prepareChange(path, changer, context);
  const text = applySplices(file.text, splices);
  const after = encode(file, text);
  if (!file.bytes) createFile(path, after);
  else if (!after.equals(file.bytes)) replaceContent(path, file.bytes, after, workspace.outputDir);
  if (changer.replacesAll || !file.text) noteWriting(path, log);
  else if (file.knowledge !== 'current') noteUnseen(path, log);
  const notes = [outdates, file.knowledge === 'stale' && say('had-changed'), note].filter(Boolean);
  const files = outdates ? undefined : { [path]: stampOf(path) };
  const errors = await newErrors({ path, before: file.text, after: text }, context);
  return {
    content: [[`${report} ${displayPath(workspace.cwd, path)}.`, ...notes].join(' '), ...errors].join('\n'),
    hunks,
    files,
    data: {
      ...data,
      filePath: path,
      originalFile: file.bytes && file.bytes.length <= MAX_ORIGINAL_BYTES ? file.text : null,
      structuredPatch: hunks.map((hunk) => ({
        ...hunk,
        oldLines: hunk.lines.filter((line) => line[0] !== '+').length,
        newLines: hunk.lines.filter((line) => line[0] !== '-').length,
      })),
    },
  };
}

export function requireEncodable({ encoding }: TextFile, text: string): void {
  if (encoding === 'unknown' && /[^\0-\x7f]/.test(text)) throw new Error(say('ascii-only'));
  if (!text.isWellFormed()) throw new Error('The text holds half a character (a lone surrogate).');
}

function load(path: string, { mayCreate, replacesAll = false, quotesFile }: Changer, context: ToolContext): TextFile {
  const stats = statOrdinary(path);
  if (!stats && !mayCreate) throw notFound(path, context);
  if (!stats) return { text: '', encoding: 'utf8', bom: false };
  if (stats.isDirectory()) throw new Error(`${path} is a folder.`);
  refuseLarger(stats.size, MAX_BYTES, 'Change it with a streaming command in Bash.');
  const file = decode(readFileSync(path));
  if (!file) throw new Error(`${path} is not a text file, so it was left alone.`);
  if (stats.size > 0) file.knowledge = knowledgeOf(path, replacesAll, context.log);
  // A match or a near miss tells what the file holds, so a file that a rule keeps from Read must go through Read.
  const needsReading = replacesAll || (file.knowledge !== 'current' && !(quotesFile && context.gate.canRead(path)));
  if (file.knowledge && needsReading) requireKnown(path, replacesAll, context);
  // The system lets root write any file, so the mode counts too.
  if (!(stats.mode & 0o222)) throw new Error(say('read-only', { path }));
  try {
    accessSync(path, constants.W_OK);
  } catch {
    throw new Error(say('read-only', { path }));
  }
  return file;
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

/** The plan of a tool that changes one file. The file is read for the preview, and again for the write. */
export function planChange(given: string, context: ToolContext, changer: Changer): PlannedCall {
  if (given.endsWith('/')) throw new Error(`${given} names a folder. Give the path of a file.`);
  const path = locatePath(context.workspace, given, changer.mayCreate);
  const title = displayPath(context.workspace.cwd, path);
  return {
    title,
    effects: [{ kind: 'write', path }],
    preview: () => ({ kind: 'diff', path: title, hunks: prepareChange(path, changer, context).hunks }),
    run: () => applyChange(path, changer, context),
  };
}
