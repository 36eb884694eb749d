import { closeSync } from 'node:fs';
import { isatty } from 'node:tty';
import { Box, type Instance, render, Text, useApp, useCursor, useInput, usePaste, useStdout } from 'ink';
import type { ReactNode } from 'react';
import { fit, widthOf } from './cells.ts';
import { type Key, KeyReader } from './keys.ts';
import { RESET } from './style.ts';

export interface Size {
  columns: number;
  rows: number;
}

/** What takes the keys: the input box or a dialog. */
export interface Panel {
  rows: string[];
  /** The real cursor goes here, so that an input method composes in place. */
  caret?: { x: number; y: number };
}

/** The screen from top to bottom. */
export interface Frame {
  /** Printed once, as they are, and then left to the terminal's scrollback. */
  finished: string[];
  /** Work in progress. It changes many times a second, so it is written beside Ink and costs no layout. */
  activity: string[];
  panel: Panel;
}

interface Controls {
  write(text: string): void;
  suspendTerminal(work: () => Promise<void>): Promise<void>;
}

interface PanelProps {
  panel: Panel;
  keys: KeyReader;
  connect(controls: Controls): void;
}

function PanelView({ panel, keys, connect }: PanelProps): ReactNode {
  useInput(keys.input);
  usePaste(keys.paste);
  useCursor().setCursorPosition(panel.caret);
  connect({ write: useStdout().write, suspendTerminal: useApp().suspendTerminal });
  return (
    <Box flexDirection="column">
      {panel.rows.map((row, index) => (
        <Text key={index} wrap="truncate-end">
          {row || ' '}
        </Text>
      ))}
    </Box>
  );
}

const { stdout, stdin } = process;
/** Ink leaves a row under its frame, and a row that has scrolled off the top can no longer be erased. */
const SPARE_ROWS = 2;
/** A frame for the wrong size leaves debris, so none is drawn while a window is dragged. tmux reports sizes 250 ms late. */
const RESIZE_PAUSE_MS = process.env.TMUX ? 300 : 100;

/** Draws frames on the terminal's own scrollback. What is live always stays shorter than the window. */
export class Screen {
  readonly #ink: Instance;
  readonly #keys: KeyReader;
  #controls: Controls | undefined;
  #activity: string[] = [];
  #panel: Panel = { rows: [] };
  #away = false;
  #resizing: NodeJS.Timeout | undefined;

  /** `compose` is given the room that the live rows may take. */
  constructor(
    readonly compose: (room: Size) => Frame,
    onKey: (key: Key) => void,
  ) {
    this.#keys = new KeyReader(onKey);
    // Before Ink's own listener, which knows nothing of rows that the terminal has rewrapped.
    stdout.on('resize', this.#resized);
    process.off('exit', dropClosedTerminal).on('exit', dropClosedTerminal);
    // Keys typed before now were echoed by the terminal.
    stdout.write('\r\x1b[K');
    this.#ink = render(this.#view(), {
      interactive: true,
      exitOnCtrlC: false,
      patchConsole: false,
      maxFps: 0,
      kittyKeyboard: { mode: 'auto' },
    });
  }

  get room(): Size {
    return { columns: Math.max(10, stdout.columns || 80), rows: Math.max(3, (stdout.rows || 24) - SPARE_ROWS) };
  }

  draw(): void {
    if (!this.#away && !this.#resizing) this.#show(this.compose(this.room));
  }

  /** For the bell and other codes that draw nothing. */
  signal(code: string): void {
    if (!this.#away) stdout.write(code);
  }

  /** Moves what is on the screen up into the scrollback. */
  scrollAway(): void {
    if (this.#away) return;
    this.draw();
    const { rows } = this.room;
    this.#erase(`${'\n'.repeat(rows + 1)}\x1b[${rows}A`);
    this.draw();
  }

  /** Hands the terminal, as it was found, to an editor or the shell. */
  async lend(work: () => Promise<void> | void): Promise<void> {
    if (this.#away) return;
    this.#erase();
    this.#away = true;
    try {
      await this.#controls?.suspendTerminal(async () => {
        // Node goes on reading, and would take the editor's first keys, until its stream is paused.
        await new Promise(setImmediate);
        stdin.pause();
        await new Promise(setImmediate);
        await work();
      });
    } finally {
      this.#away = false;
      this.draw();
    }
  }

  close(lastLines: string[]): void {
    stdout.off('resize', this.#resized);
    this.#show({ finished: lastLines, activity: [], panel: { rows: [] } });
    this.#away = true;
    this.#ink.clear();
    this.#ink.unmount();
  }

  #view(): ReactNode {
    return <PanelView panel={this.#panel} keys={this.#keys} connect={(controls) => (this.#controls = controls)} />;
  }

  #show(frame: Frame): void {
    const { columns, rows } = this.room;
    const panel = clamp(frame.panel, columns, rows);
    const activity = frame.activity
      .slice(Math.max(0, frame.activity.length - (rows - panel.rows.length)))
      .map((row) => fit(row, columns));
    const samePanel = JSON.stringify(panel) === JSON.stringify(this.#panel);
    const sameAbove = frame.finished.length === 0 && JSON.stringify(activity) === JSON.stringify(this.#activity);
    const above = sameAbove ? '' : eraseUp(this.#activity.length) + printed(frame.finished) + unwrapped(activity);
    this.#panel = panel;
    this.#activity = activity;
    stdout.cork();
    if (samePanel && above) this.#controls?.write(above);
    else if (above) {
      stdout.write('\x1b[?2026h');
      this.#ink.clear();
      stdout.write(above);
    }
    if (!samePanel) this.#ink.rerender(this.#view());
    if (!samePanel && above) stdout.write('\x1b[?2026l');
    stdout.uncork();
  }

  #erase(then = '', extraRows = 0): void {
    this.#ink.clear();
    stdout.write(eraseUp(this.#activity.length + extraRows) + then);
    this.#activity = [];
    this.#panel = { rows: [] };
    this.#ink.rerender(this.#view());
    this.#ink.clear();
  }

  readonly #resized = (): void => {
    if (this.#away) return;
    const { columns } = this.room;
    const { rows, caret } = this.#panel;
    const rewrapped = [...this.#activity, ...rows.slice(0, caret?.y)].map((row) => widthOf(row.trimEnd()));
    // Not every terminal rewraps the cursor's own row, and erasing a row too many would lose text.
    if (caret && process.env.TMUX) rewrapped.push(caret.x + 1);
    // This one also moves the cursor down for the rows under it.
    if (caret && process.env.TERM_PROGRAM === 'vscode') rewrapped.push(...rows.slice(caret.y + 1).map(widthOf));
    stdout.cork();
    this.#erase(
      '',
      rewrapped.reduce((sum, width) => sum + Math.max(0, Math.ceil(width / columns) - 1), 0),
    );
    stdout.uncork();
    clearTimeout(this.#resizing);
    this.#resizing = setTimeout(() => {
      this.#resizing = undefined;
      this.draw();
    }, RESIZE_PAUSE_MS);
  };
}

/** Node aborts on its way out when it cannot restore a terminal whose window was closed. */
function dropClosedTerminal(): void {
  if (!isatty(0)) for (const descriptor of [0, 1, 2]) closeSync(descriptor);
}

function clamp({ rows, caret }: Panel, columns: number, height: number): Panel {
  const first = Math.max(0, Math.min(rows.length - height, caret?.y ?? Infinity));
  return {
    rows: rows.slice(first, first + height).map((row) => fit(row, columns)),
    caret: caret && { x: Math.min(caret.x, columns - 1), y: caret.y - first },
  };
}

function eraseUp(rows: number): string {
  return rows > 0 ? `\x1b[${rows}A\x1b[J` : '';
}

function printed(lines: string[]): string {
  return lines.length > 0 ? `${lines.join('\n')}${RESET}\n` : '';
}

/** Each stays one row, even where the terminal takes an emoji for wider than it was measured. */
function unwrapped(rows: string[]): string {
  return printed(rows.map((row) => (/[\u2600-\u27bf\ud83c-\ud83e]/.test(row) ? `\x1b[?7l${row}\x1b[?7h` : row)));
}
