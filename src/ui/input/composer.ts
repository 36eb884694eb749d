import { type App, KEY_HELP } from '../../app/handle.ts';
import { fit, oneLine, padded, widthOf } from '../terminal/cells.ts';
import type { Key } from '../terminal/keys.ts';
import type { Panel, Size } from '../terminal/screen.tsx';
import { rule, style } from '../terminal/style.ts';
import { Completer, type Suggestions } from './completion.ts';
import { Editor } from './editor.ts';
import { History } from './history.ts';

const MAX_DRAFT_ROWS = 10;
const MAX_MENU_ROWS = 8;

/** The input box: the editor with its history, its search and its menu of completions. */
export class Composer {
  readonly editor = new Editor();
  readonly #history: History;
  readonly #completer: Completer;
  /** `before` is the text that the suggestions are for. */
  #menu: (Suggestions & { before: string; selected: number }) | undefined;
  #lastLookUp = 0;
  /** The first entry is the draft that was there before. */
  #recall: { entries: string[]; at: number } | undefined;
  #search: { query: Editor; skipped: number; draft: string; found: boolean } | undefined;

  constructor(
    app: App,
    readonly submit: (text: string) => void,
    readonly changed: () => void,
  ) {
    this.#history = new History(app.facts());
    this.#completer = new Completer(app);
  }

  /** Closes the menu or the search. False when neither was open. */
  cancel(): boolean {
    const wasOpen = Boolean(this.#menu ?? this.#search);
    if (this.#search) this.editor.set(this.#search.draft);
    this.#search = undefined;
    this.#closeMenu();
    return wasOpen;
  }

  /** Empties the box. Undo brings the text back. */
  clear(): void {
    this.editor.set('');
    this.#recall = undefined;
    this.#closeMenu();
  }

  press(key: Key): void {
    const { editor } = this;
    const { name } = key;
    if (name === 'ctrl+r' || this.#search) return this.#pressInSearch(key);
    if (this.#pressInMenu(name)) return;
    if (name === 'enter') return this.#enter();
    if (name === 'up' || name === 'down') {
      if (!editor.moveRow(name === 'up' ? -1 : 1)) this.#recallNext(name === 'up' ? 1 : -1);
      return this.#closeMenu();
    }
    editor.press(key);
    if (name === 'paste') this.#closeMenu();
    else this.#suggest();
  }

  view({ columns, rows }: Size, footer: string[]): Panel {
    const { text } = this.editor;
    const draft = this.editor.view(columns - 2, Math.max(1, Math.min(MAX_DRAFT_ROWS, Math.floor(rows / 2) - 1)));
    const isShell = text.startsWith('!');
    const paint = isShell ? style.magenta : style.dim;
    const label = draft.partial ? `── ${this.#position()} · ctrl+g opens an editor ` : isShell ? '── shell ' : '';
    const hint = style.dim(oneLine(this.#completer.argumentHint(text) ?? ''));
    const box = [
      paint((label + rule(columns)).slice(0, columns)),
      ...draft.rows.map((row, index) => (index === 0 ? `❯ ${row}${hint}` : `  ${row}`)),
      // No second rule: terminals disagree on where the cursor goes when a wide row under it is rewrapped.
      '',
    ];
    if (this.#search) {
      const row = `  ${this.#search.found ? 'search history' : 'no match'}: ${oneLine(this.#search.query.text)}`;
      return { rows: [...box, row], caret: { x: widthOf(row), y: box.length } };
    }
    const keys = text === '?' ? KEY_HELP.split('\n').map((row) => style.dim(`  ${row}`)) : undefined;
    const below = this.#menuRows(columns, Math.min(MAX_MENU_ROWS, rows - box.length)) ?? keys ?? footer;
    return { rows: [...box, ...below], caret: { x: draft.caret.x + 2, y: draft.caret.y + 1 } };
  }

  #position(): string {
    const { text, caret } = this.editor;
    return `line ${text.slice(0, caret).split('\n').length} of ${text.split('\n').length}`;
  }

  #enter(): void {
    const { text, caret } = this.editor;
    if (text[caret - 1] === '\\') return this.editor.replace(caret - 1, caret, '\n');
    if (!text.trim()) return;
    this.clear();
    this.#history.add(text.trimEnd());
    this.submit(text.trimEnd());
  }

  #recallNext(step: 1 | -1): void {
    if (!this.#recall?.at) this.#recall = { entries: ['', ...this.#history.entries()], at: 0 };
    const { entries, at } = this.#recall;
    const next = entries[at + step];
    if (next === undefined) return;
    entries[at] = this.editor.text;
    this.#recall.at += step;
    this.editor.set(next);
  }

  #pressInSearch(key: Key): void {
    const { editor } = this;
    if (!this.#search) {
      this.#search = { query: new Editor(), skipped: 0, draft: editor.text, found: true };
      return this.#closeMenu();
    }
    const search = this.#search;
    if (key.name !== 'ctrl+r' && key.name !== 'backspace' && key.text === undefined) {
      // The match stays in the box, to be read or changed before it is sent.
      this.#search = undefined;
      return editor.press(key);
    }
    search.query.press(key);
    const query = search.query.text.toLowerCase();
    const matches = this.#history.entries().filter((entry) => entry.toLowerCase().includes(query));
    search.skipped = key.name === 'ctrl+r' ? Math.min(search.skipped + 1, matches.length - 1) : 0;
    search.found = matches.length > 0;
    editor.set(matches[search.skipped] ?? search.draft);
  }

  #pressInMenu(name: string): boolean {
    const menu = this.#menu;
    const { editor } = this;
    const chosen = menu?.items[menu.selected];
    if (!menu || !chosen) return false;
    if (name === 'up' || name === 'down') {
      menu.selected = (menu.selected + (name === 'up' ? menu.items.length - 1 : 1)) % menu.items.length;
      return true;
    }
    // A menu that lags behind the typing must not choose for the user.
    if ((name !== 'tab' && name !== 'enter') || menu.before !== editor.text.slice(0, editor.caret)) return false;
    if (name === 'enter' && menu.before.slice(menu.start) === chosen.text.trimEnd()) return false;
    const runs = name === 'enter' && menu.kind === 'command' && editor.caret === editor.text.length;
    editor.replace(menu.start, editor.caret, chosen.text);
    this.#closeMenu();
    if (runs) this.#enter();
    else this.#suggest();
    return true;
  }

  #closeMenu(): void {
    this.#menu = undefined;
    this.#lastLookUp++;
  }

  #suggest(): void {
    const before = this.editor.text.slice(0, this.editor.caret);
    if (before === this.#menu?.before) return;
    const lookUp = ++this.#lastLookUp;
    const show = (found?: Suggestions): void => {
      if (lookUp !== this.#lastLookUp || !(found ?? this.#menu)) return;
      this.#menu = found?.items.length ? { ...found, before, selected: 0 } : undefined;
      this.changed();
    };
    this.#completer.suggest(before).then(show, () => show());
  }

  #menuRows(columns: number, height: number): string[] | undefined {
    if (!this.#menu) return undefined;
    const { items, selected, kind } = this.#menu;
    const first = Math.max(0, selected - height + 1);
    const widest = items.reduce((most, { label }) => Math.max(most, label.length), 0);
    const labelWidth = kind === 'path' ? columns - 2 : Math.min(widest + 2, 24, Math.floor(columns / 2));
    return items.slice(first, first + height).map(({ label, description = '' }, index) => {
      const name = padded(kind === 'path' ? keepEnd(oneLine(label), labelWidth) : `${oneLine(label)} `, labelWidth);
      const rest = oneLine(description);
      return fit(first + index === selected ? style.cyan(`❯ ${name}${rest}`) : `  ${name}${style.dim(rest)}`, columns);
    });
  }
}

/** A path is told from its neighbours by its end. */
function keepEnd(path: string, columns: number): string {
  return path.length <= columns ? path : `…${path.slice(1 - columns).toWellFormed()}`;
}
