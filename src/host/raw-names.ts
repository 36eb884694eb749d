import { isUtf8 } from 'node:buffer';
import { readdirSync } from 'node:fs';

// A file's name is any bytes, and Node garbles those that are not UTF-8. Here each such byte is a lone surrogate,
// which no other name holds and which JSON keeps.

const RAW_BYTE = /([\udc80-\udcff])/u;
const RAW_BYTES = new RegExp(RAW_BYTE, 'gu');
const FIRST_SURROGATE = 0xdc00;

export const isRaw = (path: string): boolean => RAW_BYTE.test(path);

/** As Node gives such a name. */
export const isGarbled = (path: string): boolean => path.includes('\ufffd');

function nameFrom(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  return String.fromCharCode(...[...bytes].map((byte) => (byte < 0x80 ? byte : FIRST_SURROGATE + byte)));
}

const byteOf = (character: string): number => character.charCodeAt(0) - FIRST_SURROGATE;

/** The path as Node's file functions need it. */
export function onDisk(path: string): string | Buffer {
  if (!isRaw(path)) return path;
  return Buffer.concat(path.split(RAW_BYTE).map((part) => (isRaw(part) ? Buffer.of(byteOf(part)) : Buffer.from(part))));
}

export function exactNamesIn(folder: string): string[] {
  const names = readdirSync(onDisk(folder));
  return names.some(isGarbled) ? readdirSync(onDisk(folder), 'buffer').map(nameFrom) : names;
}

/** For people and for the model, whose endpoint refuses a lone surrogate. */
export function spelledOut(path: string): string {
  return path.replace(RAW_BYTES, (character) => `\\x${byteOf(character).toString(16)}`);
}
