import { setTimeout as sleep } from 'node:timers/promises';
import type { App } from '../app/handle.ts';
import type { ChoiceQuestion } from '../core/question.ts';
import { clip } from '../core/text.ts';
import type { Conversation } from './conversation.ts';
import { footerRows } from './footer.ts';
import { Composer } from './input/composer.ts';
import { headerLines } from './start-screen.ts';
import { oneLine } from './terminal/cells.ts';
import type { Key } from './terminal/keys.ts';
import { type Frame, Screen, type Size } from './terminal/screen.tsx';
import { style } from './terminal/style.ts';

const FRAME_MS = 100;
/** Keys that were typed ahead show before the rest of the REPL loads. */
const HEAD_START_MS = 20;
const SECOND_PRESS_MS = 1500;

/** One question before the REPL starts. Resolves to nothing on Esc or Ctrl+C. */
export async function askOnce(question: ChoiceQuestion): Promise<string[] | undefined> {
  return (await import('./dialogs/ask-once.ts')).askAlone(question);
}

/** Routes keys, and decides when to draw. No timer runs while nothing happens. */
export class Repl {
  /** Resolves when the user leaves. */
  readonly finished: Promise<unknown>;
  readonly #app: App;
  readonly #screen: Screen;
  readonly #composer: Composer;
  readonly #loading: Promise<Conversation>;
  #conversation: Conversation | undefined;
  #header: string[];
  #leave = (): void => {};
  /** A key that does something else when it is pressed again. */
  #firstPress: { name: string; hint: string; timer: NodeJS.Timeout } | undefined;
  #drawIsDue = false;
  #frameTimer: NodeJS.Timeout | undefined;
  #outdated = false;

  constructor(app: App, firstInput: string) {
    this.#app = app;
    this.#composer = new Composer(app, (text) => this.#send(text), this.#drawNow);
    this.#screen = new Screen(
      (room) => this.#compose(room),
      (key) => this.#press(key),
    );
    this.#header = headerLines(app, this.#screen.room.columns);
    this.#screen.draw();
    this.#loading = this.#load(firstInput ? 0 : HEAD_START_MS);
    this.finished = Promise.all([new Promise<void>((resolve) => (this.#leave = resolve)), this.#loading]);
    if (firstInput) this.#send(firstInput);
  }

  /** Restores the terminal and says how to resume. */
  stop(): void {
    const { sessionId, logPath } = this.#app.status();
    const transcript = this.#conversation?.transcript;
    const resumable = logPath && this.#app.history().some((entry) => entry.type === 'user');
    this.#screen.close([
      ...(transcript ? [...transcript.take(), ...transcript.pending()] : []),
      ...(resumable ? ['', style.dim('Resume this conversation with:'), `mini-agent --resume ${sessionId}`] : []),
    ]);
  }

  async #load(delayMs: number): Promise<Conversation> {
    await sleep(delayMs);
    const conversation = new (await import('./conversation.ts')).Conversation({
      app: this.#app,
      screen: this.#screen,
      draft: this.#composer.editor,
      changed: this.#drawSoon,
      leave: () => this.#leave(),
    });
    await conversation.start();
    this.#conversation = conversation;
    this.#drawNow();
    return conversation;
  }

  #send(text: string): void {
    void this.#loading.then(() => this.#app.send(text));
  }

  #press(key: Key): void {
    const again = this.#firstPress?.name === key.name;
    clearTimeout(this.#firstPress?.timer);
    this.#firstPress = undefined;
    if (key.name === 'ctrl+z') void this.#screen.lend(() => void process.kill(0, 'SIGTSTP'));
    else if (key.name === 'ctrl+l') this.#screen.scrollAway();
    else if (!this.#conversation?.press(key)) this.#pressInBox(key, again);
    this.#drawNow();
  }

  #pressInBox(key: Key, again: boolean): void {
    const composer = this.#composer;
    const { name } = key;
    const hasDraft = composer.editor.text !== '';
    if (name === 'escape' || name === 'ctrl+c') this.#cancel(name, again, hasDraft);
    else if (name === 'ctrl+d' && !hasDraft) {
      const { busy, jobs } = this.#app.status();
      if (again || !(busy || jobs.length > 0)) this.#leave();
      else this.#awaitSecondPress(name, 'Ctrl+D again to stop work and leave');
    } else if (name === 'shift+tab') {
      const { modes, mode } = this.#app.status();
      this.#app.setMode(modes[(modes.indexOf(mode) + 1) % modes.length] ?? mode);
    } else if (name === 'ctrl+g') {
      composer.cancel();
      void this.#loading.then((conversation) => conversation.editDraft());
    } else composer.press(key);
  }

  #cancel(name: string, again: boolean, hasDraft: boolean): void {
    if (this.#composer.cancel() && name === 'escape') return;
    if (name === 'ctrl+c' && again) return this.#leave();
    if (this.#app.status().busy) this.#app.interrupt();
    else if (name === 'escape') return this.#escapeAtRest(again, hasDraft);
    else this.#composer.clear();
    if (name === 'ctrl+c') this.#awaitSecondPress(name, 'Ctrl+C again to leave');
  }

  #escapeAtRest(again: boolean, hasDraft: boolean): void {
    if (!again) this.#awaitSecondPress('escape', `Esc again to ${hasDraft ? 'clear' : 'rewind'}`);
    else if (hasDraft) this.#composer.clear();
    else this.#send('/rewind');
  }

  #awaitSecondPress(name: string, hint: string): void {
    const timer = setTimeout(() => {
      this.#firstPress = undefined;
      this.#drawNow();
    }, SECOND_PRESS_MS);
    this.#firstPress = { name, hint, timer };
  }

  #compose(room: Size): Frame {
    const conversation = this.#conversation;
    const status = this.#app.status();
    const draft = this.#composer.editor.text;
    const dialog = conversation?.dialogs.view(room);
    const finished = [...this.#header.splice(0), ...(conversation?.transcript.take() ?? [])];
    if (dialog) {
      const kept = draft ? [style.dim(`❯ ${oneLine(clip(draft, room.columns - 16))} (your draft)`)] : [];
      return { finished, activity: ['', ...kept], panel: dialog };
    }
    if (status.busy) this.#drawSoon();
    const footer = footerRows(status, room.columns, conversation?.statusCommand.rows ?? []);
    if (this.#firstPress) footer[footer.length - 1] = `  ${style.yellow(this.#firstPress.hint)}`;
    const activity = conversation
      ? [...conversation.transcript.pending(), ...conversation.activity.rows(status, room.columns)]
      : [];
    return { finished, activity: [...activity, ''], panel: this.#composer.view(room, footer) };
  }

  /** Once for all the keys of one read. */
  readonly #drawNow = (): void => {
    if (this.#drawIsDue) return;
    this.#drawIsDue = true;
    setImmediate(() => {
      this.#outdated = false;
      this.#frameTimer ??= setTimeout(this.#endFrame, FRAME_MS);
      this.#drawIsDue = false;
      this.#screen.draw();
    });
  };

  /** Events, however many, cause one frame in each interval. */
  readonly #drawSoon = (): void => {
    if (this.#frameTimer) this.#outdated = true;
    else this.#drawNow();
  };

  readonly #endFrame = (): void => {
    this.#frameTimer = undefined;
    if (this.#outdated) this.#drawNow();
  };
}
