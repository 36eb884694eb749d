import type { Key } from '../terminal/keys.ts';
import type { Editor } from './editor.ts';
import { motion, type Range, textObject } from './vim-motions.ts';

/** A count, an operator with its own count, and then a command, a motion or a text object. */
const COMMAND = /^([1-9]\d*)?(?:([dcy])([1-9]\d*)?)?(.*)$/su;
const SHORT_FORMS: Record<string, string> = { x: 'dl', X: 'dh', s: 'cl', S: 'cc', D: 'd$', C: 'c$', Y: 'yy' };
const MAX_COUNT = 9999;

/** Vim's normal and insert modes over an editor. */
export class Vim {
  mode: 'insert' | 'normal' = 'insert';
  #typed = '';
  #register = { text: '', linewise: false };
  #lastFind = '';
  /** The keys of the last change, for `.`, and those of the one that is being made. */
  #lastChange: Key[] = [];
  #change: Key[] | undefined;

  constructor(readonly editor: Editor) {}

  /** False when the key has its usual meaning. */
  press(key: Key): boolean {
    if (this.mode === 'insert') return this.#pressInInsert(key);
    if (key.name !== 'text' && key.name !== 'backspace') {
      const cancels = key.name === 'escape' && this.#typed !== '';
      this.#typed = '';
      return cancels;
    }
    const [first = 'h', ...rest] = key.text ?? '';
    const typed = this.#typed + first;
    const { text } = this.editor;
    this.#typed = this.#run(typed) ? '' : typed;
    this.#endCommand(typed, text);
    // Several keys came in one read.
    const more = { name: 'text', text: rest.join('') };
    if (more.text) this.#replay(more);
    return true;
  }

  #pressInInsert(key: Key): boolean {
    if (key.text !== undefined || key.name === 'backspace' || key.name === 'escape') this.#change?.push(key);
    if (key.name !== 'escape') return false;
    this.mode = 'normal';
    this.#lastChange = this.#change ?? this.#lastChange;
    this.#change = undefined;
    this.editor.moveTo(Math.max(this.editor.lineStart(), this.editor.before()));
    return true;
  }

  #replay(key: Key): void {
    if (!this.press(key)) this.editor.press(key);
  }

  #endCommand(typed: string, textBefore: string): void {
    const { editor } = this;
    const keys = [{ name: 'text', text: typed }];
    if (this.mode === 'insert') this.#change = keys;
    else if (editor.text !== textBefore && !/^\d*[u.]$/.test(typed)) this.#lastChange = keys;
    // In normal mode the caret is on a character, never after the last.
    if (this.mode === 'normal' && editor.caret === editor.lineEnd())
      editor.moveTo(Math.max(editor.lineStart(), editor.before()));
  }

  /** False while the command needs more keys. */
  #run(typed: string): boolean {
    const [, first = '', operator, second = '', rest = ''] = COMMAND.exec(typed) ?? [];
    if (!rest || /^[gfFtT]$/.test(rest) || (operator ? /^[ia]$/ : /^r$/).test(rest)) return false;
    const count = countOf(first, second);
    if (operator) this.#operate(operator, rest, count);
    else if (SHORT_FORMS[rest]) this.#run(first + SHORT_FORMS[rest]);
    else this.#act(rest, count);
    return true;
  }

  #act(command: string, count: number | undefined): void {
    if (this.#enterInsert(command) || this.#edit(command, count ?? 1)) return;
    this.editor.moveTo(this.#motion(command, count)?.to ?? this.editor.caret);
  }

  #motion(keys: string, count: number | undefined): ReturnType<typeof motion> {
    if (/^[fFtT]./su.test(keys)) this.#lastFind = keys;
    const reversed = this.#lastFind.replace(/^./, swapCase);
    return motion(this.editor, { ';': this.#lastFind, ',': reversed }[keys] ?? keys, count);
  }

  #enterInsert(command: string): boolean {
    const { editor } = this;
    const [start, end] = [editor.lineStart(), editor.lineEnd()];
    const indented = motion(editor, '^')?.to;
    const at = { i: editor.caret, a: Math.min(editor.after(), end), I: indented, A: end, o: end, O: start }[command];
    if (at === undefined) return false;
    editor.moveTo(at);
    if (/o/i.test(command)) editor.insert('\n');
    if (command === 'O') editor.moveTo(at);
    this.mode = 'insert';
    return true;
  }

  #edit(command: string, count: number): boolean {
    const { editor } = this;
    const { caret, text } = editor;
    const end = motion(editor, 'l', count)?.to ?? caret;
    if (command === 'u') editor.undo();
    else if (command === '.') for (const key of this.#lastChange) this.#replayWhole(key);
    else if (command === '~') editor.replace(caret, end, swapCase(text.slice(caret, end)));
    else if (command === 'p' || command === 'P') this.#put(command === 'p', count);
    else if (command === 'J') {
      const [gap] = /^\n[ \t]*/.exec(text.slice(editor.lineEnd())) ?? [];
      if (gap) editor.replace(editor.lineEnd(), editor.lineEnd() + gap.length, ' ');
    } else if (command.startsWith('r')) {
      editor.replace(
        caret,
        end,
        text.slice(caret, end).replace(/./gu, () => command.slice(1)),
      );
      editor.moveTo(Math.max(caret, editor.before()));
    } else return false;
    return true;
  }

  #replayWhole(key: Key): void {
    this.#typed = '';
    this.#replay(key);
  }

  #put(after: boolean, count: number): void {
    const { editor } = this;
    const { text, linewise } = this.#register;
    const inLine = after ? Math.min(editor.after(), editor.lineEnd()) : editor.caret;
    const at = linewise ? (after ? editor.lineEnd() : editor.lineStart()) : inLine;
    editor.replace(at, at, (linewise ? (after ? `\n${text}` : `${text}\n`) : text).repeat(count));
    editor.moveTo(linewise ? at + Number(after) : Math.max(at, editor.before()));
  }

  #operate(operator: string, keys: string, count: number | undefined): void {
    const { editor } = this;
    const range = /^[ia]./su.test(keys) ? textObject(editor, keys) : this.#rangeOf(operator, keys, count);
    if (!range) return;
    const { start, end, linewise = false } = range;
    this.#register = { text: editor.text.slice(start, end), linewise };
    if (operator === 'y') return editor.moveTo(linewise ? editor.caret : start);
    if (operator === 'c') this.mode = 'insert';
    if (operator === 'c' || !linewise) return editor.replace(start, end, '');
    if (end < editor.text.length) editor.replace(start, end + 1, '');
    else editor.replace(Math.max(0, start - 1), end, '');
    editor.moveTo(editor.lineStart());
  }

  #rangeOf(operator: string, keys: string, count: number | undefined): Range | undefined {
    const { editor } = this;
    const { caret, text } = editor;
    const changesWord = operator === 'c' && /^w$/i.test(keys) && /\S/.test(text[caret] ?? '');
    const target = this.#motion(keys === operator ? '_' : changesWord ? `c${keys}` : keys, count);
    if (!target) return undefined;
    const [start, end] = [Math.min(caret, target.to), Math.max(caret, target.to)];
    if (target.linewise) return { start: editor.lineStart(start), end: editor.lineEnd(end), linewise: true };
    if (/^w$/i.test(keys) && !count && !changesWord) return { start, end: Math.min(end, editor.lineEnd()) };
    return { start, end: target.inclusive ? editor.after(end) : end };
  }
}

function countOf(first: string, second: string): number | undefined {
  return first || second ? Math.min(MAX_COUNT, Number(first || 1) * Number(second || 1)) : undefined;
}

function swapCase(text: string): string {
  return text.replace(/\p{L}/gu, (it) => (it === it.toLowerCase() ? it.toUpperCase() : it.toLowerCase()));
}
