import { closeSync } from 'node:fs';
import { isatty } from 'node:tty';
import { stripVTControlCharacters } from 'node:util';
import { type AppProps, type CursorPosition, type Instance, render } from 'ink';
import type { ReactNode } from 'react';
import { type Printed, Screen, type Size } from '../components/screen.tsx';
import { widthOf } from './cells.ts';
import { KeyStream } from './key-stream.ts';

const { stdout } = process;
/** Ink leaves a row under its frame, and a row that has scrolled off the top can no longer be erased. */
const SPARE_ROWS = 2;
/** A frame for the wrong size leaves debris, so none is drawn while a window is dragged. tmux reports sizes 250 ms late. */
const RESIZE_PAUSE_MS = process.env.TMUX ? 300 : 100;
const SAVE_TITLE = '\x1b[22;0t';
const RESTORE_TITLE = '\x1b[23;0t';

/** The live rows that Ink drew last. The build adds both fields to Ink's `onRender`. */
interface Frame {
  output: string;
  cursor: CursorPosition;
}

/** Runs Ink on the terminal's own scrollback, and sees to what lies outside React: resizing, signals, the title. */
export class Terminal {
  #ink: Instance | undefined;
  #suspend: AppProps['suspendTerminal'] | undefined;
  #content: ReactNode;
  #pieces: string[][] = [];
  #onPrint: (() => void) | undefined;
  readonly #printed: Printed = {
    pieces: () => this.#pieces,
    subscribe: (listener) => {
      this.#onPrint = listener;
      return () => {};
    },
  };
  /** Lines that wait for the terminal to come back. */
  #held: string[] = [];
  #frame: Frame = { output: '', cursor: { x: 0, y: 0 } };
  #title = '';
  #isAway = false;
  #resizing: NodeJS.Timeout | undefined;

  /** What the live rows may take. */
  get room(): Size {
    return { columns: Math.max(10, stdout.columns || 80), rows: Math.max(3, (stdout.rows || 24) - SPARE_ROWS) };
  }

  show(content: ReactNode): void {
    this.#content = content;
    if (this.#ink) return this.#draw();
    // Before Ink's own listener, which knows nothing of rows that the terminal has rewrapped.
    stdout.on('resize', this.#resized);
    process.off('exit', dropClosedTerminal).on('exit', dropClosedTerminal);
    this.#followJobControl('on');
    // Keys typed before now were echoed by the terminal.
    stdout.write('\r\x1b[K');
    this.#ink = render(this.#view(false), {
      stdin: new KeyStream(),
      interactive: true,
      exitOnCtrlC: false,
      patchConsole: false,
      isScreenReaderEnabled: false,
      maxFps: 0,
      kittyKeyboard: { mode: 'auto', flags: ['disambiguateEscapeCodes', 'reportAlternateKeys'] },
      onRender: (frame) => (this.#frame = frame as object as Frame),
    });
  }

  /** Resolves when Ink has ended, and rejects when a component has thrown. */
  async ended(): Promise<void> {
    await this.#ink?.waitUntilExit();
  }

  /** Prints `lines` once, above the next frame. */
  print(lines: string[]): void {
    this.#held = this.#held.concat(lines);
    if (this.#isAway || this.#resizing) return;
    // One write for the whole frame, which React is about to draw, so that no half of it is seen.
    stdout.cork();
    setImmediate(() => stdout.uncork());
    if (this.#held.length === 0) return;
    this.#pieces = [...this.#pieces, this.#held.splice(0)];
    this.#onPrint?.();
  }

  /** For the bell and other codes that draw nothing. */
  signal(code: string): void {
    if (!this.#isAway) stdout.write(code);
  }

  setTitle(title: string): void {
    if (title === this.#title || this.#isAway) return;
    stdout.write(`${this.#title ? '' : SAVE_TITLE}\x1b]0;${title}\x1b\\`);
    this.#title = title;
  }

  /** Moves what is on the screen up into the scrollback. */
  scrollAway(): void {
    if (this.#isAway) return;
    const { rows } = this.room;
    this.#erase(`${'\n'.repeat(rows + 1)}\x1b[${rows}A`);
    this.#draw();
  }

  /** Hands the terminal, as it was found, to an editor or the shell. */
  async lend(work: () => Promise<void> | void): Promise<void> {
    if (this.#isAway) return;
    this.#leave();
    try {
      await this.#suspend?.(async () => {
        // Node stops reading a tick after its stream is paused.
        await new Promise(setImmediate);
        await work();
      });
    } finally {
      this.#isAway = false;
      this.#followJobControl('on');
      this.#ink?.clear();
      this.#draw();
    }
  }

  /** Stops this program, until the shell's `fg`. */
  readonly suspend = (): void => void this.lend(() => void process.kill(0, 'SIGTSTP'));

  close(lastLines: string[]): void {
    stdout.off('resize', this.#resized);
    clearTimeout(this.#resizing);
    this.#resizing = undefined;
    this.print(lastLines);
    this.#leave();
    this.#ink?.unmount();
    while (stdout.writableCorked) stdout.uncork();
  }

  #leave(): void {
    this.#erase(this.#title && RESTORE_TITLE);
    this.#title = '';
    this.#isAway = true;
    this.#followJobControl('off');
  }

  #followJobControl(change: 'on' | 'off'): void {
    process[change]('SIGTSTP', this.suspend)[change]('SIGCONT', this.#continued);
  }

  /** After a stop that could not be caught, the shell has written under the frame and reset the terminal's modes. */
  readonly #continued = (): void => {
    stdout.write('\n'.repeat(this.#frame.cursor.y));
    void this.lend(() => {});
  };

  #view(isHidden: boolean): ReactNode {
    return (
      <Screen
        room={this.room}
        printed={this.#printed}
        isHidden={isHidden}
        onReady={(suspend) => (this.#suspend = suspend)}
      >
        {this.#content}
      </Screen>
    );
  }

  #draw(): void {
    if (this.#isAway || this.#resizing) return;
    this.print([]);
    this.#ink?.rerender(this.#view(false));
  }

  #erase(then: string, extraRows = 0): void {
    stdout.cork();
    this.#ink?.clear();
    // From the very top left, tmux would move what is erased into the scrollback.
    if (extraRows > 0) stdout.write(`\x1b[${extraRows}A\x1b[2K\x1b[C\x1b[J\r`);
    this.#ink?.rerender(this.#view(true));
    this.#ink?.clear();
    stdout.write(then);
    stdout.uncork();
  }

  readonly #resized = (): void => {
    if (this.#isAway) return;
    const { columns } = this.room;
    const { output, cursor } = this.#frame;
    const widths = output.split('\n').map((row) => widthOf(stripVTControlCharacters(row).trimEnd()));
    const rewrapped = widths.slice(0, cursor.y);
    // Not every terminal rewraps the cursor's own row, and erasing a row too many would lose text.
    if (process.env.TMUX) rewrapped.push(cursor.x + 1);
    // This one also moves the cursor down for the rows under it.
    if (process.env.TERM_PROGRAM === 'vscode') rewrapped.push(...widths.slice(cursor.y + 1));
    const extraRows = rewrapped.reduce((sum, width) => sum + Math.max(0, Math.ceil(width / columns) - 1), 0);
    this.#erase('', extraRows);
    clearTimeout(this.#resizing);
    this.#resizing = setTimeout(() => {
      this.#resizing = undefined;
      this.#ink?.clear();
      this.#draw();
    }, RESIZE_PAUSE_MS);
  };
}

/** Node aborts on its way out when it cannot restore a terminal whose window was closed. */
function dropClosedTerminal(): void {
  if (!isatty(0)) for (const descriptor of [0, 1, 2]) closeSync(descriptor);
}
