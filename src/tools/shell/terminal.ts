// oxlint-disable no-control-regex
/** In turn: a control sequence, a string such as a title or a link, any other escape, and a move within the line. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what is looked for
const CONTROL = /\x1b\[([0-?]*)[ -/]*([@-~])|\x1b[\]P_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\x1b[ -/]*[0-~]|\r?\n|[\r\b]/g;

/** Programs ask for a move of 999 to find the edge. */
const MAX_MOVE = 200;
/** A line this long is no progress bar, and would have wrapped, so a carriage return does not write over it. */
const WRAPPED = 2000;

/** The text that a terminal of endless width would hold in the end. What a cleared screen held is kept. */
export function finalText(output: string): string {
  if (!/[\b]|\r(?!\n)/.test(output) && !output.includes('\x1b')) return output;
  const screen = new Screen();
  let from = 0;
  for (const { 0: control, 1: argument = '', 2: action, index } of output.matchAll(CONTROL)) {
    if (index > from) screen.write(output.slice(from, index));
    screen.obey(action ?? control, Number.parseInt(argument, 10) || 0);
    from = index + control.length;
  }
  screen.write(output.slice(from));
  return screen.lines.join('\n').toWellFormed();
}

class Screen {
  readonly lines = [''];
  #row = 0;
  #column = 0;

  write(text: string): void {
    const line = this.lines[this.#row] ?? '';
    const end = this.#column + text.length;
    // Slicing would copy a long line at each of its colours.
    this.lines[this.#row] =
      this.#column >= line.length
        ? line.padEnd(this.#column) + text
        : line.slice(0, this.#column) + text + line.slice(end);
    this.#column = end;
  }

  obey(action: string, argument: number): void {
    const count = Math.min(argument || 1, MAX_MOVE);
    if (action.endsWith('\n')) this.#moveTo(this.#row + 1, 0);
    else if (action === '\r') this.#moveTo(this.#row + Number(this.#column > WRAPPED), 0);
    else if (action === '\b' || action === 'D') this.#moveTo(this.#row, this.#column - count);
    else if (action === 'C') this.#column += count;
    else if (action === 'G') this.#column = count - 1;
    else if (action === 'A' || action === 'B')
      this.#moveTo(this.#row + (action === 'A' ? -count : count), this.#column);
    else if (action === 'F' || action === 'E') this.#moveTo(this.#row + (action === 'F' ? -count : count), 0);
    else this.#erase(action, argument);
  }

  #erase(action: string, extent: number): void {
    const line = this.lines[this.#row] ?? '';
    const erasesBelow = action === 'J' && extent === 0;
    if (erasesBelow) this.lines.length = this.#row + 1;
    if (action !== 'K' && !erasesBelow) return;
    if (extent === 0 && this.#column < line.length) this.lines[this.#row] = line.slice(0, this.#column);
    if (extent === 1) this.lines[this.#row] = line.slice(this.#column).padStart(line.length);
    if (extent === 2) this.lines[this.#row] = '';
  }

  #moveTo(row: number, column: number): void {
    this.#row = Math.max(row, 0);
    this.#column = Math.max(column, 0);
    this.lines[this.#row] ??= '';
  }
}
