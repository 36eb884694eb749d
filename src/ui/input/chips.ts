/** Code points that no text uses. Each stands for one chip, which therefore moves and deletes as one character. */
const FIRST_CODE = 0x10f000;
const CHIP = /[\u{10f000}-\u{10fffd}]/gu;

/** Pastes and images, which a draft shows by a short label. */
export class Chips {
  readonly #all: { label: string; text: string }[] = [];

  /** Returns the character to put in the draft. */
  add(noun: string, text: string, size = ''): string {
    const number = this.#all.filter(({ label }) => label.startsWith(`[${noun} #`)).length + 1;
    return String.fromCodePoint(FIRST_CODE + this.#all.push({ label: `[${noun} #${number}${size}]`, text }) - 1);
  }

  /** Puts each chip's label or text in its place. */
  spell(draft: string, part: 'label' | 'text'): string {
    if (this.#all.length === 0) return draft;
    return draft.replace(CHIP, (chip) => this.#all[(chip.codePointAt(0) ?? 0) - FIRST_CODE]?.[part] ?? chip);
  }

  /** The character of a chip in `draft` that holds `text`. */
  find(draft: string, text: string): string | undefined {
    return draft.match(CHIP)?.find((chip) => this.spell(chip, 'text') === text);
  }
}
