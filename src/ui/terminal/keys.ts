import type { Key as InkKey } from 'ink';
import type { Action } from '../input/keymap.ts';

/** `name` is `text`, `paste`, or a key with its modifiers, such as `enter`, `ctrl+a` and `shift+tab`. */
export interface Key {
  name: string;
  text?: string;
  /** What the keymap makes of it, where it was pressed. */
  action?: Action;
}

const INK_NAMES = {
  upArrow: 'up',
  downArrow: 'down',
  leftArrow: 'left',
  rightArrow: 'right',
  pageUp: 'pageup',
  pageDown: 'pagedown',
  home: 'home',
  end: 'end',
  return: 'enter',
  tab: 'tab',
  backspace: 'backspace',
  delete: 'delete',
} as const;

const SYNONYMS: Record<string, string> = { 'ctrl+m': 'enter', 'ctrl+i': 'tab' };
/** No typist gets this many characters into one read. */
const PASTE_LENGTH = 200;
const QUIET_MS = 15;
const PASTE_QUIET_MS = 100;

/**
 * Turns Ink's input into keys. Several keys can come in one read, and so does a paste in a terminal that does
 * not mark it. Such a burst is gathered until it ends, so that a pasted line break never acts as Enter.
 */
export class KeyReader {
  #burst = '';
  #timer: NodeJS.Timeout | undefined;
  #pasteEndedInReturn = false;

  constructor(readonly onKey: (key: Key) => void) {}

  readonly paste = (text: string): void => {
    this.#endBurst();
    const rest = this.#pasteEndedInReturn ? text.replace(/^\n/, '') : text;
    this.#pasteEndedInReturn = text.endsWith('\r');
    this.onKey({ name: 'paste', text: rest.replace(/\r\n?/g, '\n') });
  };

  readonly input = (input: string, key: InkKey): void => {
    if (key.eventType === 'release') return;
    const special = Object.entries(INK_NAMES).find(([flag]) => key[flag as keyof InkKey])?.[1];
    const modifiers = modifiersOf(key, special !== undefined);
    const typed = special === 'enter' ? '\r' : special === 'tab' ? '\t' : input;
    if (typed && !modifiers && !key.super) return this.#type(typed);
    this.#endBurst();
    if (!key.escape) return this.#press(modifiers + (special ?? input));
    // Two quick presses arrive as one key.
    if (key.meta) this.#press('escape');
    this.#press('escape');
  };

  #press(name: string): void {
    this.onKey({ name: SYNONYMS[name] ?? name });
  }

  #type(text: string): void {
    this.#burst += text;
    if (text.length === 1 && !this.#timer) return this.#endBurst();
    if (!this.#timer && text.length < PASTE_LENGTH && !/[\r\n]/.test(text)) return this.#endBurst();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#endBurst(), looksPasted(this.#burst) ? PASTE_QUIET_MS : QUIET_MS);
  }

  #endBurst(): void {
    const burst = this.#burst;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#burst = '';
    if (!burst) return;
    if (looksPasted(burst)) return this.paste(burst);
    this.#pasteEndedInReturn = false;
    for (const text of burst.match(/[\0-\x1f]|[^\0-\x1f]+/g) ?? []) {
      const code = text.charCodeAt(0);
      if (code >= 0x20) this.onKey({ name: 'text', text });
      else this.#press(`ctrl+${String.fromCharCode(code + 64).toLowerCase()}`);
    }
  }
}

/** With a plain character, Shift is already in the text. */
function modifiersOf({ ctrl, meta, shift }: InkKey, isSpecial: boolean): string {
  return `${ctrl ? 'ctrl+' : ''}${meta ? 'alt+' : ''}${shift && (isSpecial || ctrl) ? 'shift+' : ''}`;
}

function looksPasted(burst: string): boolean {
  return burst.length >= PASTE_LENGTH || /[\r\n][^]|\t[^\r]/.test(burst);
}
