import { Editor } from '../input/editor.ts';
import { boxed, cut, fit, marked, oneLine, padded, widthOf } from '../terminal/cells.ts';
import type { Key } from '../terminal/keys.ts';
import type { Panel, Size } from '../terminal/screen.tsx';
import { dotted, rule, style } from '../terminal/style.ts';

export interface Option {
  label: string;
  description?: string;
  /** The user types something after choosing it. */
  takesText?: boolean;
}

interface MenuSpec {
  title: string;
  /** What the question is about. */
  body(columns: number): string[];
  /** Between the body and the options. */
  lead?: string;
  options: Option[];
  multiple?: boolean;
  searchable?: boolean;
  escapeHint: string;
  /** `text` is what was typed for an option that takes some. */
  answer(chosen: Option[], text: string): void;
  dismiss(): void;
}

const MAX_LISTED = 10;
const STEPS: Record<string, number> = { up: -1, down: 1, tab: 1, pageup: -MAX_LISTED, pagedown: MAX_LISTED };

/** A question with options: every dialog that asks something is one of these. */
export class Menu {
  readonly #ticked = new Set<Option>();
  /** The search, or the text for an option. */
  readonly #field = new Editor();
  #typingFor: Option | undefined;
  #selected = 0;
  #body: { columns: number; rows: string[] } | undefined;
  #printedLines: number | undefined;
  readonly #widest = { label: 0, description: 0 };

  constructor(readonly spec: MenuSpec) {
    for (const { label, description } of spec.options) {
      if (!description) continue;
      this.#widest.label = Math.max(this.#widest.label, widthOf(label));
      this.#widest.description = Math.max(this.#widest.description, widthOf(description));
    }
  }

  get bodyIsPrinted(): boolean {
    return this.#printedLines !== undefined;
  }

  /** Whether typed text is meant for the dialog. */
  takes({ name, text }: Key): boolean {
    if (text === undefined || this.#typingFor || this.spec.searchable) return true;
    return name === 'text' && (/^[1-9]$/.test(text) || (text === ' ' && Boolean(this.spec.multiple)));
  }

  press(key: Key): void {
    const { spec } = this;
    if (this.#typingFor) return this.#type(key, this.#typingFor);
    const options = this.#options();
    const step = STEPS[key.name];
    if (step) this.#selected = Math.max(0, Math.min(options.length - 1, this.#selected + step));
    else if (key.name === 'escape' || key.name === 'ctrl+c') spec.dismiss();
    else if (key.name === 'enter') this.#choose(options[this.#selected], true);
    else if (spec.multiple && key.text === ' ') this.#choose(options[this.#selected], false);
    else if (spec.searchable) {
      this.#field.press(key);
      this.#selected = 0;
    } else if (key.text && options[Number(key.text) - 1]) {
      this.#selected = Number(key.text) - 1;
      this.#choose(options[this.#selected], !spec.multiple);
    }
  }

  /** A body too tall for the window is handed over once, to be printed whole above the dialog. */
  overflow(room: Size): string[] {
    if (this.#printedLines !== undefined) return [];
    const body = this.#bodyRows(room);
    if (body.length === 0 || this.#layOut(room, body, MAX_LISTED).rows.length <= room.rows) return [];
    const lines = this.spec.body(room.columns);
    this.#printedLines = lines.length;
    return [...this.#titleRows(room), ...lines];
  }

  view(room: Size): Panel {
    const printed = this.#printedLines;
    const note = `↑ ${printed === 1 ? 'It is' : `All ${printed} lines are`} printed above.`;
    const body = printed === undefined ? this.#bodyRows(room) : [style.yellow(note)];
    let panel = this.#layOut(room, body, MAX_LISTED);
    for (let listed = MAX_LISTED - 1; listed > 0 && panel.rows.length > room.rows; listed--) {
      panel = this.#layOut(room, body, listed);
    }
    return panel;
  }

  #type(key: Key, option: Option): void {
    if (key.name === 'enter') this.spec.answer([...this.#ticked, option], this.#field.text.trim());
    else if (key.name === 'escape') this.#typingFor = undefined;
    else if (key.name === 'ctrl+c') this.spec.dismiss();
    else this.#field.press(key);
  }

  #choose(option: Option | undefined, final: boolean): void {
    if (!option) return;
    if (option.takesText) {
      if (this.spec.searchable) this.spec.answer([option], this.#field.text.trim());
      else this.#typingFor = option;
    } else if (final) this.spec.answer(this.#ticked.size > 0 ? [...this.#ticked] : [option], '');
    else if (!this.#ticked.delete(option)) this.#ticked.add(option);
  }

  #options(): Option[] {
    const { options, searchable } = this.spec;
    if (!searchable) return options;
    const words = this.#field.text.toLowerCase().split(/\s+/).filter(Boolean);
    return options.filter(({ label, description = '', takesText }) =>
      takesText ? words.length > 0 : words.every((word) => `${label} ${description}`.toLowerCase().includes(word)),
    );
  }

  #titleRows({ columns }: Size): string[] {
    return paragraph('', this.spec.title, columns).map((row) => style.bold(row));
  }

  #bodyRows({ columns }: Size): string[] {
    if (this.#body?.columns !== columns) {
      this.#body = { columns, rows: this.spec.body(columns).flatMap((line) => cut(line, columns)) };
    }
    return this.#body.rows;
  }

  #layOut(room: Size, body: string[], count: number): Panel {
    const { columns } = room;
    const { lead, multiple, searchable, escapeHint } = this.spec;
    const options = this.#options();
    const first = Math.max(0, this.#selected - count + 1);
    const rows = [style.cyan(rule(columns)), ...this.#titleRows(room), ...body, ''];
    let caret: Panel['caret'];
    const addField = (mark: string): void => {
      const field = this.#field.view(columns - widthOf(mark), 3);
      caret = { x: field.caret.x + widthOf(mark), y: field.caret.y + rows.length };
      rows.push(...marked(style.dim(mark), field.rows));
    };
    if (lead) rows.push(...paragraph('', lead, columns).map((row) => style.dim(row)));
    if (searchable) addField('Search: ');
    for (const [offset, option] of options.slice(first, first + count).entries()) {
      rows.push(...this.#optionRows(option, first + offset, columns));
      if (option === this.#typingFor) addField('     › ');
    }
    if (options.length === 0) rows.push(style.dim('  Nothing matches.'));
    const hint = this.#typingFor
      ? 'enter sends · esc goes back'
      : dotted(
          options.length > count && `${this.#selected + 1} of ${options.length}`,
          multiple && 'space ticks',
          'enter chooses',
          escapeHint,
        );
    return { rows: [...rows, ...boxed('', hint, columns).map((row) => style.dim(row))], caret };
  }

  #optionRows(option: Option, index: number, columns: number): string[] {
    const { searchable, multiple } = this.spec;
    const isSelected = index === this.#selected;
    const box = multiple && !option.takesText ? `[${this.#ticked.has(option) ? 'x' : ' '}] ` : '';
    const mark = `${isSelected ? '❯' : ' '} ${searchable ? '' : `${index + 1}. `}${box}`;
    const paint = (row: string): string => (isSelected ? style.cyan(row) : row);
    const description = oneLine(option.description ?? '');
    const labelWidth = widthOf(mark) + this.#widest.label + 2;
    if (searchable) {
      const width = Math.min(labelWidth, Math.max(Math.floor(columns / 2), columns - this.#widest.description));
      const row = mark + oneLine(option.label);
      return [description ? paint(padded(fit(row, width - 2), width)) + style.dim(description) : paint(row)];
    }
    const label = paragraph(mark, option.label, columns).map(paint);
    if (!description) return label;
    if (labelWidth + this.#widest.description <= columns)
      return [padded(label.join(''), labelWidth) + style.dim(description)];
    return [...label, ...paragraph(' '.repeat(widthOf(mark)), description, columns).map((row) => style.dim(row))];
  }
}

function paragraph(mark: string, text: string, columns: number): string[] {
  return boxed(mark, oneLine(text), columns);
}
