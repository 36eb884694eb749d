import type { App } from '../../app/handle.ts';
import type { ChoiceQuestion, PermissionQuestion } from '../../core/question.ts';
import type { Editor } from '../input/editor.ts';
import { beneath, type FullOutput } from '../output/tool-call.ts';
import type { Transcript } from '../output/transcript.ts';
import type { Key } from '../terminal/keys.ts';
import type { Panel, Size } from '../terminal/screen.tsx';
import { style } from '../terminal/style.ts';
import type { Menu } from './menu.ts';
import { choiceMenu, permissionMenu } from './questions.ts';
import { TypingGuard } from './typing-guard.ts';
import { Viewer } from './viewer.ts';

interface Open {
  id: number;
  question: PermissionQuestion | ChoiceQuestion;
  menu: Menu;
  /** False for a picker that the user has just asked for. */
  unbidden: boolean;
  shown: boolean;
}

/** The open questions, which are shown one at a time, and the viewer that can lie over them. */
export class Dialogs {
  readonly #guard = new TypingGuard();
  #open: Open[] = [];
  #viewer: Viewer | undefined;

  constructor(
    readonly app: App,
    readonly transcript: Transcript,
    readonly draft: Editor,
    /** What Ctrl+O can show, oldest first. */
    readonly outputs: () => FullOutput[],
  ) {}

  get asking(): boolean {
    return this.#open.length > 0;
  }

  open(id: number, question: Open['question'], unbidden: boolean): void {
    const menu =
      question.kind === 'permission'
        ? permissionMenu(question, (answer) => this.app.answer(id, answer))
        : choiceMenu(question, (answer) => {
            if (!answer && !unbidden) this.transcript.append(beneath([style.dim('Cancelled')]));
            this.app.answer(id, answer);
          });
    this.#open.push({ id, question, menu, unbidden, shown: false });
  }

  close(id: number): void {
    const { question, menu } = this.#open.find((open) => open.id === id) ?? {};
    // A plan is worth reading again while it is carried out.
    if (question?.kind === 'choice' && question.call && !menu?.bodyIsPrinted) {
      this.transcript.handle({ type: 'output', text: question.body ?? '', format: 'markdown' });
    }
    this.#open = this.#open.filter((open) => open.id !== id);
  }

  /** False when the key is for the input box. */
  press(key: Key): boolean {
    const [first] = this.#open;
    if (this.#viewer) {
      if (!this.#viewer.press(key)) this.#viewer = undefined;
      if (first) first.shown = false;
    } else if (key.name === 'ctrl+o' && this.outputs().length > 0) {
      this.#viewer = new Viewer(this.outputs());
    } else if (first) this.#pressInMenu(first, key);
    else {
      this.#guard.typed(key);
      return false;
    }
    return true;
  }

  view(room: Size): Panel | undefined {
    const [first] = this.#open;
    if (this.#viewer || !first) return this.#viewer?.view(room);
    const { question, menu } = first;
    const overflow = menu.overflow(room);
    this.transcript.print(overflow);
    if (overflow.length > 0 && question.kind === 'permission') this.transcript.diffsShown.add(question.callId);
    if (!first.shown) this.#guard.raise();
    first.shown = true;
    return menu.view(room);
  }

  #pressInMenu({ menu, unbidden, shown }: Open, key: Key): void {
    if (!unbidden) return menu.press(key);
    if (!shown) this.#guard.raise();
    const suits = menu.takes(key);
    if (!this.#guard.holdsBack(key, suits)) return menu.press(key);
    // A hasty answer is dropped, while a digit in the middle of a sentence is kept.
    if (this.draft.text || !suits) this.draft.press(key);
  }
}
