import type { Piece, Traced } from '../core/blocks.ts';
import type { FileStamps } from '../core/entry.ts';

/** One message from the user, ready for the model. */
export interface Prompt {
  typed: string;
  parts: Traced[];
  /** Files that it attaches whole, which then count as read. */
  files?: FileStamps;
}

/** Something that the user sent. */
export interface Input {
  text: string;
  /** It may join a running turn. */
  joins: boolean;
  /** A command that changes nothing, so that a prompt behind it need not wait. */
  readOnly?: boolean;
  /** Runs it as a command, or makes its prompt, once. Never rejects. */
  read(signal: AbortSignal): Promise<Prompt | undefined>;
  /** Called once it has been dealt with. */
  done?(): void;
}

interface Reminder {
  piece: Piece;
  /** It is worth a turn of its own, or logging at an exit, as a background subagent's report is. */
  wakes?: boolean;
}

/** The one queue of what waits for the model, in the order it came. */
export class Inbox {
  #items: (Input | Reminder)[] = [];

  /** For the next conversation: the user's input and subagents' reports. Other reminders are about this one. */
  forAnother(): Inbox {
    const inbox = new Inbox();
    inbox.#items = this.#items.filter((item) => 'text' in item || item.wakes);
    return inbox;
  }

  get inputs(): Input[] {
    return this.#items.filter((item) => 'text' in item);
  }

  get reminders(): Piece[] {
    return this.#items.flatMap((item) => ('piece' in item ? item.piece : []));
  }

  get wakes(): boolean {
    return this.#items.some((item) => 'piece' in item && item.wakes);
  }

  add(input: Input): void {
    this.#items.push(input);
  }

  /** Puts a prompt first, for the turn that it starts. */
  lead(prompt: Prompt): void {
    this.#items.unshift({ text: prompt.typed, joins: true, read: async () => prompt });
  }

  remind(...pieces: Piece[]): void {
    this.#items.push(...pieces.map((piece) => ({ piece })));
  }

  wake(piece: Piece): void {
    this.#items.push({ piece, wakes: true });
  }

  /** False when it had already left. */
  remove(input: Input): boolean {
    const index = this.#items.indexOf(input);
    return index >= 0 && this.#items.splice(index, 1).length > 0;
  }

  takeReminders(): Piece[] {
    const { reminders } = this;
    this.#items = this.inputs;
    return reminders;
  }

  /** The next prompt that joins the turn, left in its place. One behind a command waits, unless that is read-only. */
  async peek(signal: AbortSignal): Promise<{ input: Input; prompt: Prompt } | undefined> {
    signal.throwIfAborted();
    const first = (): Input | undefined => this.inputs.find(({ readOnly }) => !readOnly);
    const input = first();
    if (!input?.joins) return undefined;
    const prompt = await input.read(signal);
    if (prompt && first() === input) return { input, prompt };
    if (this.remove(input)) input.done?.();
    return this.peek(signal);
  }
}
