import type { Piece, Traced } from '../core/blocks.ts';
import type { FileStamps } from '../core/entry.ts';

/** One message from the user, ready for the model. */
export interface Prompt {
  typed: string;
  parts: Traced[];
  /** Files that it attaches whole, which then count as read. */
  files?: FileStamps;
}

/** What waits for the next step. */
export class Inbox {
  prompts: Prompt[] = [];
  reminders: Piece[] = [];
  /** True when a reminder is worth a turn of its own, such as a background subagent's report. */
  urgent = false;
  onUrgent: (() => void) | undefined;

  remind(...pieces: Piece[]): void {
    this.reminders.push(...pieces);
  }

  wake(piece: Piece): void {
    this.remind(piece);
    this.urgent = true;
    this.onUrgent?.();
  }

  needsAnswer(): boolean {
    return this.urgent || this.prompts.length > 0;
  }
}
