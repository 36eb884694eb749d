import { Readable } from 'node:stream';
import { withoutBackgroundAnswer } from './tint.ts';

const PASTE_START = '\x1b[200~';
const PASTE_END = '\x1b[201~';
const FIRST_KEYPAD_CODE = 57399;
/** In the order of their codes. */
const KEYPAD = '0123456789./*-+\r=,';
/** For a terminal that does not report which key of the Latin layout was pressed. */
const CYRILLIC = 'йцукенгшщзфывапролдячсмить';
const LATIN = 'qwertyuiopasdfghjklzxcvbnm';
const CTRL_OR_ALT = 0b110;

const { stdin } = process;

/** The terminal's input as Ink reads it: a paste comes in one piece, and keys in the forms that Ink knows. */
export class KeyStream extends Readable {
  readonly isTTY = true;
  /** Ink would search all of an unfinished paste again at each read. */
  #paste: string[] | undefined;
  #lastRead = '';

  override _read(): void {}

  /** Reading stops with raw mode, or it would take the first keys of a program that is lent the terminal. */
  setRawMode(isOn: boolean): void {
    stdin.setRawMode(isOn).off('data', this.#receive);
    if (isOn) stdin.setEncoding('utf8').on('data', this.#receive).resume();
    else stdin.pause();
  }

  readonly #receive = (input: string): void => {
    const text = withoutBackgroundAnswer(input);
    // A mark may be split between two reads.
    const seen = this.#lastRead + text;
    this.#lastRead = seen.slice(1 - PASTE_END.length);
    const [start, end] = [seen.lastIndexOf(PASTE_START), seen.lastIndexOf(PASTE_END)];
    if (start > end) this.#paste ??= [];
    if (this.#paste) this.#paste.push(text);
    else this.push(start < 0 ? inKnownForms(text) : text);
    if (!this.#paste || end <= start) return;
    this.push(this.#paste.join(''));
    this.#paste = undefined;
  };
}

function inKnownForms(text: string): string {
  return text
    .replace(/\x1b\[27;(\d+);(\d+)~/g, '\x1b[$2;$1u')
    .replace(/\x1b\[(\d+)(?::\d*(?::(\d+))?)?(?:;(\d+))?u/g, (whole, given: string, base?: string, held = '1') => {
      const code = Number(given);
      const isShortcut = (Number(held) - 1) & CTRL_OR_ALT;
      const keypad = KEYPAD[code - FIRST_KEYPAD_CODE];
      if (keypad && keypad !== '\r' && !isShortcut) return keypad;
      if (code < 0x80 || keypad || !isShortcut) return whole;
      const latin = base ?? LATIN[CYRILLIC.indexOf(String.fromCharCode(code))]?.charCodeAt(0);
      return latin ? `\x1b[${latin};${held}u` : whole;
    });
}
