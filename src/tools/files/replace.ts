import say from '../../../prompts/tools/file-notes.md';
import { clip } from '../../core/text.ts';
import type { EditInput } from '../edit.ts';
import { type Change, type Changer, requireEncodable, type TextFile } from './change.ts';
import { countNewlines } from './hunks.ts';
import { countChanges, endsLinesWithCr, joinSplices, offsetsIn, type Splice, splicerFor, withLf } from './line-ends.ts';
import { describeMiss } from './nearest.ts';
import { numbered } from './page.ts';
import { restoreTags } from './reminder-tags.ts';

/** In GBK, Big5 and Shift-JIS, the second byte of a character can look like ASCII. */
const MAYBE_ONE_CHARACTER = /^[\x81-\xfe][0-9@-~]/;
const MAX_LISTED = 10;
const LINE_LIMIT = 120;

export function textWriter(content: string): Changer {
  return { mayCreate: true, replacesAll: true, change: (file) => writeText(file, content) };
}

export function textEditor(input: EditInput): Changer {
  return { mayCreate: input.old_string === '', quotesFile: true, change: (file) => editText(file, input) };
}

function writeText(file: TextFile, content: string): Change {
  const [, wanted] = restoreTags(file.text, '', file.bom ? content.replace(/^\ufeff/, '') : content);
  const end = file.text.length;
  const splice = wanted.includes('\r\n') ? { start: 0, end, text: wanted } : splicerFor(file.text)(0, end, wanted);
  const replaced =
    splice.text === wanted
      ? 'Replaced'
      : `Kept the ${endsLinesWithCr(file.text) ? 'CR' : 'CRLF'} line ends, and replaced`;
  return {
    splices: [splice],
    report: file.bytes ? replaced : 'Created',
    data: { type: file.bytes ? 'update' : 'create', content },
  };
}

function editText(file: TextFile, input: EditInput): Change {
  const { old_string: oldString, new_string: newString, replace_all: replaceAll = false } = input;
  if (oldString === newString) throw new Error('old_string and new_string are the same.');
  if (!oldString && file.text) throw new Error('old_string is empty, but the file is not.');
  requireEncodable(file, oldString);
  const toLf = endsLinesWithCr(file.text) ? (text: string) => text.replace(/\r\n?/g, '\n') : withLf;
  const plain = toLf(file.text);
  const [sought, wanted] = restoreTags(plain, toLf(oldString), newString);
  const matches = sought ? findMatches(plain, sought, replaceAll) : [0];
  if (matches.length === 0) {
    throw new Error(describeMiss(file.encoding === 'unknown' ? withLf(String(file.bytes)) : plain, sought));
  }
  const splitsCharacter = (at: number): boolean => at > 0 && MAYBE_ONE_CHARACTER.test(plain.slice(at - 1, at + 1));

  // Line ends are written as given only where they are what the call is about.
  const isLiteral = sought === toLf(wanted) || (wanted.includes('\r\n') && !oldString.includes('\r\n'));
  const offset = offsetsIn(file.text);
  const splice = splicerFor(file.text);
  function* eachSplice(): Generator<Splice> {
    for (
      let at = matches[0] ?? -1;
      at >= 0;
      at = replaceAll && sought ? plain.indexOf(sought, at + sought.length) : -1
    ) {
      if (file.encoding === 'unknown' && splitsCharacter(at)) throw new Error(say('half-character'));
      const [start, end] = [offset(at), offset(at + sought.length)];
      yield isLiteral ? { start, end, text: wanted } : splice(start, end, toLf(wanted));
    }
  }
  const splices = joinSplices(file.text, eachSplice());
  return {
    splices,
    report: matches.length > 1 ? `Made ${countChanges(splices)} replacements in` : 'Edited',
    note: matches.length > 1 && file.knowledge !== 'current' ? listReplaced(plain, matches) : undefined,
    data: { oldString, newString, replaceAll, userModified: false },
  };
}

/** Several matches in lines that the model has not read may include one that it did not mean. */
function listReplaced(text: string, matches: number[]): string {
  const lines = matches.slice(0, MAX_LISTED).map((at) => {
    const before = text.slice(0, at);
    const line = text.slice(before.lastIndexOf('\n') + 1, at + LINE_LIMIT).split('\n', 1)[0] ?? '';
    return numbered(countNewlines(before) + 1, clip(line.trim(), LINE_LIMIT));
  });
  return say('replaced-in', { lines: [...new Set(lines), ...(matches.length > MAX_LISTED ? ['…'] : [])].join('\n') });
}

/** The first few. */
function findMatches(text: string, sought: string, all: boolean): number[] {
  const matches: number[] = [];
  // Matches that overlap make a single edit ambiguous too.
  const step = all ? sought.length : 1;
  for (let at = text.indexOf(sought); at >= 0; at = text.indexOf(sought, at + step)) {
    if (matches.push(at) > MAX_LISTED) break;
  }
  if (all || matches.length < 2) return matches;
  const lines = matches.slice(0, MAX_LISTED).map((at) => countNewlines(text.slice(0, at)) + 1);
  const count = matches.length > MAX_LISTED ? `over ${MAX_LISTED}` : matches.length;
  throw new Error(say('ambiguous', { count, lines: lines.join(', ') }));
}
