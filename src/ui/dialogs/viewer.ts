import type { FullOutput } from '../output/tool-call.ts';
import { cut } from '../terminal/cells.ts';
import type { Key } from '../terminal/keys.ts';
import type { Panel, Size } from '../terminal/screen.tsx';
import { dotted, rule, style } from '../terminal/style.ts';

const FRAME_ROWS = 4;
const PAGER_KEYS: Record<string, string> = { k: 'up', j: 'down', b: 'pageup', ' ': 'pagedown', g: 'home', G: 'end' };

/** Pages through recent outputs in full, starting at the newest. */
export class Viewer {
  #index: number;
  #top = 0;
  #height = 1;
  /** A running command's output is followed until the user scrolls up. */
  #follows = true;
  #laidOut: { key: string; rows: string[] } | undefined;

  constructor(readonly outputs: FullOutput[]) {
    this.#index = outputs.length - 1;
  }

  /** False when the key closes the viewer. */
  press({ name, text }: Key): boolean {
    const page = this.#height;
    const scroll = { up: -1, down: 1, pageup: -page, pagedown: page, home: -Infinity, end: Infinity }[
      PAGER_KEYS[text ?? ''] ?? name
    ];
    const lastTop = (this.#laidOut?.rows.length ?? 0) - page;
    this.#top = Math.max(0, Math.min(lastTop, this.#top + (scroll ?? 0)));
    this.#follows = this.#top >= lastTop;
    const next = this.#index + (name === 'left' ? -1 : name === 'right' ? 1 : 0);
    if (next !== this.#index && this.outputs[next]) [this.#index, this.#top] = [next, 0];
    return !['escape', 'enter', 'ctrl+o', 'ctrl+c', 'q'].includes(text ?? name);
  }

  view({ columns, rows: height }: Size): Panel {
    const output = this.outputs[this.#index];
    const key = `${this.#index} ${columns}`;
    if (this.#laidOut?.key !== key || output?.live) {
      this.#laidOut = { key, rows: output?.lines(columns).flatMap((line) => cut(line, columns)) ?? [] };
    }
    const { rows } = this.#laidOut;
    this.#height = Math.max(1, height - FRAME_ROWS);
    if (output?.live && this.#follows) this.#top = Math.max(0, rows.length - this.#height);
    const shown = rows.slice(this.#top, this.#top + this.#height);
    const hint = dotted(
      rows.length > shown.length && `↑↓ ${this.#top + 1}-${this.#top + shown.length} of ${rows.length}`,
      this.outputs.length > 1 && `←→ ${columns < 60 ? '' : 'output '}${this.#index + 1}/${this.outputs.length}`,
      'esc closes',
    );
    return { rows: [style.cyan(rule(columns)), output?.title ?? '', ...shown, style.dim(hint)] };
  }
}
