import type { Editor } from './editor.ts';

export interface Range {
  start: number;
  end: number;
  linewise?: boolean;
}

interface Target {
  to: number;
  /** An operator also takes the character at the target. */
  inclusive?: boolean;
  linewise?: boolean;
}

const WORD = /[\p{L}\p{N}\p{M}_]+|[^\p{L}\p{N}\p{M}_\s]+/gu;
const BRACKETS = ['()b', '[]', '{}B', '<>'];

/** Where a motion leads from the caret. `cw` is the `w` of a change, which stops at the word's end. */
export function motion(editor: Editor, keys: string, count?: number): Target | undefined {
  const { text, caret } = editor;
  const times = count ?? 1;
  const [start, end] = [editor.lineStart(), editor.lineEnd()];
  if (/^(c?w|b|e)$/i.test(keys)) return wordMotion(editor, keys, times);
  if (/^[fFtT]./su.test(keys)) return findMotion(editor, keys, times);
  const repeated = (step: (from: number) => number): number =>
    Array.from({ length: times }).reduce<number>((from) => step(from), caret);
  const line = text.slice(0, caret).split('\n').length;
  const toLine = (number: number, column = 0): Target => {
    const lineStart = editor.lineStart(text.split('\n', Math.max(1, number)).join('\n').length);
    return { to: Math.min(lineStart + column, editor.lineEnd(lineStart)), linewise: true };
  };
  const right = (): Target => ({ to: repeated((from) => Math.min(end, editor.after(from))) });
  const motions: Record<string, () => Target> = {
    h: () => ({ to: repeated((from) => Math.max(start, editor.before(from))) }),
    l: right,
    ' ': right,
    0: () => ({ to: start }),
    '^': () => ({ to: start + text.slice(start, end).search(/\S|$/) }),
    $: () => ({ to: end }),
    j: () => toLine(line + times, caret - start),
    k: () => toLine(line - times, caret - start),
    _: () => toLine(line + times - 1),
    gg: () => toLine(times),
    G: () => toLine(count ?? text.length),
  };
  return motions[keys]?.();
}

function wordsOf(text: string, keys: string): Range[] {
  const words = [...text.matchAll(/[WBE]/.test(keys) ? /\S+/g : WORD)];
  return words.map(({ index, 0: word }) => ({ start: index, end: index + word.length }));
}

function wordMotion(editor: Editor, keys: string, times: number): Target {
  const { text, caret } = editor;
  const words = wordsOf(text, keys);
  const kind = keys.toLowerCase();
  if (kind === 'b') return { to: words.filter(({ start }) => start < caret).at(-times)?.start ?? 0 };
  if (kind === 'w') return { to: words.filter(({ start }) => start > caret)[times - 1]?.start ?? text.length };
  const from = kind === 'e' ? editor.after() : caret;
  return { to: editor.before(words.filter(({ end }) => end > from)[times - 1]?.end ?? text.length), inclusive: true };
}

function findMotion(editor: Editor, keys: string, times: number): Target | undefined {
  const { text } = editor;
  const forward = /^[ft]/.test(keys);
  let at = editor.caret;
  for (let found = 0; found < times; found++) {
    at = forward ? text.indexOf(keys.slice(1), at + 1) : text.slice(0, at).lastIndexOf(keys.slice(1));
    if (at < editor.lineStart() || at > editor.lineEnd()) return undefined;
  }
  const to = { t: editor.before(at), T: editor.after(at) }[keys[0] ?? ''] ?? at;
  return { to, inclusive: forward };
}

/** `iw`, `a"`, `i(` and their kin. */
export function textObject(editor: Editor, keys: string): Range | undefined {
  const { text, caret } = editor;
  const [scope, kind = ''] = keys;
  if (/w/i.test(kind)) {
    const word = wordsOf(text, kind).find(({ end }) => end > caret);
    return word && scope === 'a' ? { ...word, end: word.end + text.slice(word.end).search(/[^ \t]|$/) } : word;
  }
  const around = /["'`]/.test(kind) ? quoted(editor, kind) : bracketed(editor, kind);
  return around && scope === 'i' ? { start: around.start + 1, end: around.end - 1 } : around;
}

function quoted(editor: Editor, quote: string): Range | undefined {
  const from = editor.lineStart();
  return [...editor.text.slice(from, editor.lineEnd()).matchAll(new RegExp(`${quote}.*?${quote}`, 'g'))]
    .map(({ index, 0: whole }) => ({ start: from + index, end: from + index + whole.length }))
    .find(({ end }) => end > editor.caret);
}

function bracketed({ text, caret }: Editor, kind: string): Range | undefined {
  const [open, close] = BRACKETS.find((pair) => pair.includes(kind)) ?? '';
  const opened: number[] = [];
  for (let at = 0; at < text.length; at++) {
    if (text[at] === open) opened.push(at);
    const start = text[at] === close ? opened.pop() : undefined;
    if (start !== undefined && start <= caret && at >= caret) return { start, end: at + 1 };
  }
  return undefined;
}
