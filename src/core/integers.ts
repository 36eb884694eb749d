import { MB } from './size.ts';

// An integer that a JavaScript number would round, such as a 64-bit id, is held as a string behind a noncharacter.
// That survives the log and every library, and becomes a number again where JSON leaves the program.

const MARK = '\ufdd0';
const STRING_OR_NUMBER = /"(?:[^"\\]+|\\.?)*"?|-?\d[\d.eE+-]*/g;
const MARKED = /(?<!\\)"\ufdd0(-?\d+)"/g;
/** A longer line is passed on, for the reader to refuse. */
const MAX_HELD = 64 * MB;

/** The value of an integer's digits: a number where that loses none. */
function integerOf(digits: string): number | string {
  return /^-?[1-9]\d{15,}$/.test(digits) && String(Number(digits)) !== digits ? MARK + digits : Number(digits);
}

/** Prepares JSON text, or whole lines of it, for parsing. */
export function markIntegers(json: string): string {
  if (!/\d{16}/.test(json)) return json;
  return json.replace(STRING_OR_NUMBER, (token) =>
    typeof integerOf(token) === 'string' ? `"${MARK}${token}"` : token,
  );
}

export function unmarkIntegers(json: string): string {
  return json.includes(MARK) ? json.replace(MARKED, '$1') : json;
}

/** `JSON.stringify`, with every digit. */
export function exactJson(value: unknown, indent?: number): string {
  return unmarkIntegers(JSON.stringify(value, null, indent));
}

/** With numbers in place of the marked integers. A value that has none is returned itself. */
export function rounded<Value>(value: Value): Value {
  const json = JSON.stringify(value) ?? '';
  const exact = unmarkIntegers(json);
  return exact === json ? value : (JSON.parse(exact) as Value);
}

/** With their digits as strings, for a body that is signed before it could be unmarked. */
export function integersAsText<Value>(value: Value): Value {
  const json = JSON.stringify(value);
  return json.includes(MARK) ? (JSON.parse(json.replace(MARKED, '"$1"')) as Value) : value;
}

/** Marks a stream of JSON or of server-sent events, and holds an unfinished line back. No chunk means the end. */
export function lineMarker(): (chunk?: Uint8Array) => Buffer {
  const decoder = new TextDecoder();
  let held = '';
  return (chunk) => {
    const text = decoder.decode(chunk, { stream: chunk !== undefined });
    const end = chunk && held.length < MAX_HELD ? text.lastIndexOf('\n') + 1 : text.length;
    const lines = chunk && end === 0 ? '' : held + text.slice(0, end);
    held = (lines ? '' : held) + text.slice(end);
    return Buffer.from(lines.replace(/(?<![^\n])(?!id:)[^\n]+/g, markIntegers));
  };
}
