import type { App } from '../app/handle.ts';
import { messageOf } from '../core/errors.ts';
import type { AgentEvent, TurnResult } from '../core/event.ts';
import { clip } from '../core/text.ts';
import { copyToClipboard, editFile, editText } from '../host/desktop.ts';
import { Dialogs } from './dialogs/dialogs.ts';
import type { Editor } from './input/editor.ts';
import { Activity, taskRow } from './output/activity.ts';
import { Transcript } from './output/transcript.ts';
import { sourceLines } from './start-screen.ts';
import { StatusCommand } from './status-command.ts';
import { oneLine } from './terminal/cells.ts';
import type { Key } from './terminal/keys.ts';
import type { Screen } from './terminal/screen.tsx';
import { rule, style } from './terminal/style.ts';

interface Host {
  app: App;
  screen: Screen;
  draft: Editor;
  /** Asks for a new frame soon. */
  changed(): void;
  leave(): void;
}

const LONG_TURN_MS = 10_000;
const IDLE_MS = 60_000;
const CAUSES = { clear: 'New conversation', resume: 'Resumed', rewind: 'Rewound' };

/** All of the REPL that follows the agent's events. It loads after the input box is on the screen. */
export class Conversation {
  readonly transcript: Transcript;
  readonly activity = new Activity();
  readonly dialogs: Dialogs;
  readonly statusCommand: StatusCommand;
  readonly #host: Host;
  #turnStartedAt: number | undefined;
  #idleTimer: NodeJS.Timeout | undefined;
  #tasksWereOpen = false;

  constructor(host: Host) {
    this.#host = host;
    this.transcript = new Transcript(() => host.screen.room.columns);
    this.dialogs = new Dialogs(host.app, this.transcript, host.draft, () => [
      ...this.transcript.fullOutputs,
      ...this.activity.outputs(),
    ]);
    this.statusCommand = new StatusCommand(host.app, host.changed);
  }

  async start(): Promise<void> {
    const { app, screen } = this.#host;
    const sources = await app.sources().catch(() => []);
    this.transcript.append(sourceLines(app, sources, screen.room.columns));
    this.transcript.replay(app.history());
    app.subscribe((event) => this.#handle(event));
    this.statusCommand.refresh();
  }

  /** False when the key is for the input box. */
  press(key: Key): boolean {
    clearTimeout(this.#idleTimer);
    return this.dialogs.press(key);
  }

  async editDraft(): Promise<void> {
    const { app, draft } = this.#host;
    await this.#lendScreen(async () => draft.set(await editText(app.facts(), draft.text)));
  }

  #handle(event: AgentEvent): void {
    this.transcript.handle(event);
    this.activity.handle(event);
    if (event.type === 'question') this.#ask(event);
    else if (event.type === 'question-closed') this.dialogs.close(event.id);
    else if (!event.parentCallId) this.#act(event);

    this.#host.changed();
  }

  #act(event: AgentEvent): void {
    const { app, screen, draft } = this.#host;
    switch (event.type) {
      case 'turn-start':
        this.#turnStartedAt = Date.now();
        return clearTimeout(this.#idleTimer);
      case 'tool-end':
        return this.#showFinishedTasks();
      case 'turn-end':
        return this.#endTurn(event.result);
      case 'job-end':
        // It also explains a turn that starts by itself.
        this.transcript.notice('info', `Background ${event.job.kind} ended: ${oneLine(clip(event.job.title, 100))}`);
        return this.#act({ type: 'status' });
      case 'status':
        if (!app.status().busy) this.activity.rest(app.status());
        return this.statusCommand.refresh();
      case 'entry':
        return this.statusCommand.refresh();
      case 'draft':
        return draft.set(draft.text ? `${event.text}\n${draft.text}` : event.text);
      case 'conversation':
        this.#tasksWereOpen = false;
        if (event.cause === 'clear') screen.scrollAway();
        this.transcript.print([style.dim(`${rule(2)} ${CAUSES[event.cause]} ${rule(12)}`)]);
        return this.transcript.replay(app.history());
      case 'copy':
        screen.signal(`\x1b]52;c;${Buffer.from(event.text).toString('base64')}\x07`);
        return void copyToClipboard(app.facts(), event.text);
      case 'exit':
        return this.#host.leave();
    }
  }

  #endTurn({ outcome, apiMs }: TurnResult): void {
    const wasLong = Date.now() - (this.#turnStartedAt ?? Date.now()) >= LONG_TURN_MS;
    if (wasLong && outcome !== 'interrupted') this.#notify('The turn has ended');
    this.#turnStartedAt = undefined;
    this.#idleTimer = setTimeout(this.#host.app.reportIdle, IDLE_MS).unref();
    this.statusCommand.refresh(apiMs);
  }

  /** The live list goes when its last task is done, so it is printed then. */
  #showFinishedTasks(): void {
    const { tasks } = this.#host.app.status();
    const areOpen = tasks.some(({ status }) => status !== 'completed');
    if (this.#tasksWereOpen && !areOpen) this.transcript.print(tasks.map(taskRow));
    this.#tasksWereOpen = areOpen;
  }

  #ask({ id, question, parentCallId }: Extract<AgentEvent, { type: 'question' }>): void {
    const { app } = this.#host;
    if (question.kind === 'edit') {
      void this.#lendScreen(() => editFile(app.facts(), question.path)).then((edited) =>
        app.answer(id, edited || undefined),
      );
      return;
    }
    // Any other question is the picker of a command that the user has just sent.
    const unbidden = question.kind === 'permission' || Boolean(question.call ?? parentCallId ?? this.#turnStartedAt);
    const news = question.kind === 'permission' ? `Allow ${question.tool}?` : question.title;
    if (unbidden && !this.dialogs.asking) this.#notify(news);
    this.dialogs.open(id, question, unbidden);
  }

  async #lendScreen(work: () => Promise<void>): Promise<boolean> {
    try {
      await this.#host.screen.lend(work);
      return true;
    } catch (error) {
      this.transcript.notice('error', messageOf(error));
      this.#host.changed();
      return false;
    }
  }

  #notify(text: string): void {
    const { app, screen } = this.#host;
    const channel = app.facts().display.preferredNotifChannel ?? '';
    if (channel.startsWith('iterm2')) screen.signal(`\x1b]9;mini-agent: ${oneLine(clip(text, 100))}\x1b\\`);
    if (channel !== 'iterm2' && channel !== 'notifications_disabled') screen.signal('\x07');
  }
}
