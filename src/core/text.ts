import { type Block, isObject, type Piece, type TextBlock, type Trace, type Traced } from './blocks.ts';

/** Makes outside text safe to send: well-formed, and unable to open or close a reminder. */
export function asPlainText(text: string): string {
  return text.toWellFormed().replace(/<(?=\s*\/?\s*system-reminder)/gi, '&lt;');
}

/** A copy of JSON data without lone surrogates, which the API rejects. */
export function wellFormed<Value>(value: Value): Value {
  if (isWellFormed(value)) return value;
  if (typeof value === 'string') return value.toWellFormed() as Value;
  if (Array.isArray(value)) return value.map(wellFormed) as Value;
  return isObject(value) ? (Object.fromEntries(Object.entries(value).map(wellFormed)) as Value) : value;
}

function isWellFormed(value: unknown): boolean {
  if (typeof value === 'string') return value.isWellFormed();
  if (typeof value !== 'object' || !value) return true;
  return Object.keys(value).every(isWellFormed) && Object.values(value).every(isWellFormed);
}

/** Applies `asPlainText` to blocks, and drops the blank ones that the API rejects. */
export function asPlainBlocks<Kind extends Block>(blocks: readonly Kind[]): Kind[] {
  return blocks.flatMap((block) => {
    if (block.type !== 'text') return [block];
    return block.text.trim() ? [{ ...block, text: asPlainText(block.text) }] : [];
  });
}

export function textPart({ section, origin }: Trace, text: string): Traced<TextBlock> {
  return { section, origin, block: { type: 'text', text } };
}

export function reminderPart(piece: Piece): Traced<TextBlock> {
  return textPart(piece, `<system-reminder>\n${asPlainText(piece.text)}\n</system-reminder>`);
}

/** Shortens to at most `limit` code units without splitting a character. */
export function clip(text: string, limit: number): string {
  return text.length <= limit ? text : `${text.slice(0, limit - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** Shows control and direction-changing characters instead of letting a terminal obey them. */
export function printable(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0);
    return code < 0x20 ? String.fromCharCode(0x2400 + code) : `\\u${code.toString(16).padStart(4, '0')}`;
  });
}

/** The same for a row of a list, which a line break must not leave. */
export function printableLine(text: string): string {
  return printable(text).replaceAll('\n', '␊');
}

export function singleSpaced(text: string): string {
  return text.replace(/\s+/g, ' ').trim();
}

export function oneLine(text: string, limit = 200): string {
  return clip(singleSpaced(text), limit);
}

export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : plural}`;
}

/** As one word of a shell line. */
export function shellQuoted(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** The same for a person to read: without quotes where none are needed. */
export function shellWord(text: string): string {
  return /^[\w./:-]+$/.test(text) ? text : shellQuoted(text);
}

/** With a fence that nothing inside can close. */
export function fenced(text: string, language = ''): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}${language}\n${text.trimEnd()}\n${fence}`;
}

/** The same, once each has lost at most one letter. */
export function isNear(name: string, word: string): boolean {
  const forms = (text: string): string[] => [
    text,
    ...Array.from(text, (_, at) => text.slice(0, at) + text.slice(at + 1)),
  ];
  return name === word || (word.length > 3 && forms(word).some((form) => forms(name).includes(form)));
}

/** One by one, since a whole file may be more than a string can hold. */
export function* linesIn(bytes: Buffer): Generator<string> {
  for (let start = 0, end = 0; start < bytes.length; start = end + 1) {
    end = bytes.indexOf(0x0a, start);
    if (end < 0) end = bytes.length;
    yield bytes.toString('utf8', start, end);
  }
}
