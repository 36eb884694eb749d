import { setTimeout as sleep } from 'node:timers/promises';
import type { ComponentType, ReactNode } from 'react';
import type { App } from '../app/handle.ts';
import type { ChoiceQuestion } from '../core/question.ts';
import { shellWord } from '../core/text.ts';
import { Keyboard, Layer } from './components/keyboard.tsx';
import { Prompt } from './components/prompt.tsx';
import { Keymap } from './input/keymap.ts';
import { JobsPanel } from './panels/jobs.tsx';
import { TranscriptPanel } from './panels/transcript.tsx';
import { headerLines } from './start-screen.ts';
import { Store, StoreContext, useStore } from './store.ts';
import type { Key } from './terminal/keys.ts';
import { style } from './terminal/style.ts';

/** Keys that were typed ahead show before the rest of the REPL loads. */
const HEAD_START_MS = 20;

/** One question before the REPL starts. Resolves to nothing on Esc or Ctrl+C. */
export async function askOnce(question: ChoiceQuestion): Promise<string[] | undefined> {
  return (await import('./dialogs/ask-once.tsx')).askAlone(question);
}

/** The live area, from top to bottom. Of a panel, a question and the input box, the first that is there has the keys. */
function LiveArea({ Turn }: { Turn: ComponentType | undefined }): ReactNode {
  const { panel, conversation } = useStore(({ changes }) => changes);
  return (
    <>
      {Turn && <Turn />}
      <Layer isOnTop={!panel && !conversation?.questions.length}>
        <Prompt />
      </Layer>
      {panel}
    </>
  );
}

export class Repl {
  /** Resolves when the user leaves. */
  readonly finished: Promise<unknown>;
  readonly #store: Store;
  readonly #keymap: Keymap;
  readonly #loading: Promise<void>;

  constructor(app: App, firstInput: string) {
    let leave = (): void => {};
    const left = new Promise<void>((resolve) => (leave = resolve));
    this.#store = new Store(app, (text) => this.#send(text), leave);
    this.#keymap = new Keymap(app.keybindings);
    const { terminal } = this.#store;
    terminal.print(headerLines(app, terminal.room.columns));
    this.#show();
    this.#loading = this.#load(firstInput ? 0 : HEAD_START_MS);
    this.finished = Promise.race([Promise.all([left, this.#loading]), terminal.ended()]);
    if (firstInput) this.#send(firstInput);
  }

  /** Restores the terminal and says how to resume. */
  stop(): void {
    const { app, conversation, terminal } = this.#store;
    const { sessionId, logPath } = app.status();
    const transcript = conversation?.transcript;
    const resumable = logPath && app.history().some((entry) => entry.type === 'user');
    const command = ['mini-agent', '--resume', sessionId, ...app.facts().resumeFlags].map(shellWord).join(' ');
    terminal.close([
      ...(transcript ? [...transcript.take(), ...transcript.pending()] : []),
      ...(resumable ? ['', style.dim('Resume this conversation with:'), command] : []),
    ]);
  }

  #show(Turn?: ComponentType): void {
    this.#store.terminal.show(
      <StoreContext value={this.#store}>
        <Keyboard keymap={this.#keymap} onKey={(key) => this.#pressAnywhere(key)}>
          <LiveArea Turn={Turn} />
        </Keyboard>
      </StoreContext>,
    );
  }

  async #load(delayMs: number): Promise<void> {
    await sleep(delayMs);
    const [{ Conversation }, { Turn }] = await Promise.all([
      import('./conversation.ts'),
      import('./components/turn.tsx'),
    ]);
    const conversation = new Conversation(this.#store);
    await conversation.start();
    this.#store.conversation = conversation;
    this.#show(Turn);
    this.#store.drawNow();
  }

  #send(text: string): void {
    const store = this.#store;
    if (text === '/tasks' && store.conversation?.work().length) store.open(<JobsPanel />);
    else void this.#loading.then(() => store.app.send(text));
  }

  #pressAnywhere({ action }: Key): boolean {
    const store = this.#store;
    store.conversation?.userIsBack();
    if (action === 'app:suspend') store.terminal.suspend();
    else if (action === 'app:redraw') store.terminal.scrollAway();
    else if (action === 'app:toggleTranscript' && !store.panel) store.open(<TranscriptPanel />);
    else return false;
    return true;
  }
}
