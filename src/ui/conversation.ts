import { basename } from 'node:path';
import { createElement } from 'react';
import type { JobInfo } from '../core/background.ts';
import type { AgentEvent, TurnResult } from '../core/event.ts';
import type { Answer, ChoiceQuestion, PermissionQuestion } from '../core/question.ts';
import { clip } from '../core/text.ts';
import { copyToClipboard, editFile } from '../host/desktop.ts';
import { Activity, taskRow } from './output/activity.ts';
import { Transcript } from './output/transcript.ts';
import { AsidePanel } from './panels/aside.tsx';
import { sourceLines } from './start-screen.ts';
import { StatusCommand } from './status-command.ts';
import type { Store } from './store.ts';
import { asRow } from './terminal/cells.ts';
import { dotted, rule, style } from './terminal/style.ts';
import { BACKGROUND_QUERY } from './terminal/tint.ts';
import { type Work, workOf } from './work.ts';

export interface OpenQuestion {
  id: number;
  question: PermissionQuestion | ChoiceQuestion;
  /** False for a picker that the user has just asked for. */
  isUnbidden: boolean;
  bodyIsPrinted?: boolean;
}

const LONG_TURN_MS = 10_000;
/** After the start screen, and before a first prompt has been typed. */
const WARM_UP_MS = 200;
const IDLE_MS = 60_000;
const CAUSES = { clear: 'New conversation', resume: 'Resumed', rewind: 'Rewound' };

/** Keeps the REPL's state in step with the handle's events. */
export class Conversation {
  readonly transcript: Transcript;
  readonly activity = new Activity();
  readonly statusCommand: StatusCommand;
  /** They are shown one at a time. */
  questions: OpenQuestion[] = [];
  /** Given on the tabs of one dialog, for the questions of its call that are still to come. */
  #answersAhead: { callId?: string; answers: string[][] } = { answers: [] };
  #aside: { id: string; panel: unknown } | undefined;
  #turnStartedAt: number | undefined;
  #idleTimer: NodeJS.Timeout | undefined;
  #tasksWereOpen = false;
  /** A command that the user has sent is being dealt with. */
  #inCommand = false;
  #takeTerminalBack: (() => void) | undefined;

  constructor(readonly store: Store) {
    this.transcript = new Transcript(
      () => store.terminal.room.columns,
      () => store.app.facts().cwd,
    );
    this.statusCommand = new StatusCommand(store.app, store.drawSoon);
  }

  async start(): Promise<void> {
    const { app, terminal } = this.store;
    const sources = await app.sources().catch(() => []);
    this.transcript.append(sourceLines(app, sources, terminal.room.columns));
    this.transcript.replay(app.history());
    app.subscribe((event) => this.#handle(event));
    this.statusCommand.refresh();
    terminal.signal(BACKGROUND_QUERY);
    setTimeout(app.warmUp, WARM_UP_MS).unref();
  }

  userIsBack(): void {
    clearTimeout(this.#idleTimer);
  }

  work(): Work[] {
    return workOf(this.store.app, this.activity);
  }

  readonly answer = (
    { id, question, isUnbidden, bodyIsPrinted }: OpenQuestion,
    given?: Answer,
    ahead: string[][] = [],
  ): void => {
    if (question.kind === 'choice') {
      this.#answersAhead = { callId: question.call?.id, answers: ahead };
      const asksAgain = Array.isArray(given) && question.keys?.some(({ key }) => key === given[1]);
      if (!given && !isUnbidden) this.transcript.cancel();
      // A plan is worth reading again while it is carried out.
      if (question.call && !bodyIsPrinted && !asksAgain)
        this.transcript.handle({ type: 'output', text: question.body ?? '', format: 'markdown' });
    } else if (typeof given === 'object' && 'note' in given && given.note)
      this.transcript.notes.set(question.callId, given.note);
    this.store.app.answer(id, given);
  };

  printBody(open: OpenQuestion, lines: string[]): void {
    open.bodyIsPrinted = true;
    this.transcript.print(lines);
    if (open.question.kind === 'permission') this.transcript.diffsShown.add(open.question.callId);
    this.store.drawNow();
  }

  /** Tells the terminal's tabs apart. */
  setTitle(): void {
    const { app, status, terminal } = this.store;
    const { projectRoot, env } = app.facts();
    if (env.CLAUDE_CODE_DISABLE_TERMINAL_TITLE || /^(dumb|linux)$/.test(env.TERM ?? '')) return;
    const state = this.questions.length > 0 ? 'asking' : status.busy ? 'working' : 'idle';
    terminal.setTitle(asRow(dotted(state, basename(projectRoot), this.transcript.topic)));
  }

  #handle(event: AgentEvent): void {
    this.transcript.handle(event);
    this.activity.handle(event);
    if (['input', 'input-end', 'turn-start'].includes(event.type)) this.#inCommand = event.type === 'input';
    if (event.type === 'question') this.#ask(event);
    else if (event.type === 'question-closed') this.questions = this.questions.filter(({ id }) => id !== event.id);
    else if (!event.parentCallId) this.#act(event);
    // These change where the next key goes.
    if (event.type === 'question' || event.type === 'question-closed' || event.type === 'draft') this.store.drawNow();
    else this.store.drawSoon();
  }

  #act(event: AgentEvent): void {
    const { app, terminal, draft } = this.store;
    switch (event.type) {
      case 'turn-start':
        this.#turnStartedAt = Date.now();
        return clearTimeout(this.#idleTimer);
      case 'tool-end':
        return this.#showFinishedTasks();
      case 'turn-end':
        return this.#endTurn(event.result);
      case 'job-end':
        this.#announceEnd(event.job, event.failure);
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
        if (event.cause === 'clear') terminal.scrollAway();
        this.transcript.print([style.dim(`${rule(2)} ${CAUSES[event.cause]} ${rule(12)}`)]);
        return this.transcript.replay(app.history());
      case 'copy':
        terminal.signal(`\x1b]52;c;${Buffer.from(event.text).toString('base64')}\x07`);
        return void copyToClipboard(app.facts(), event.text);
      case 'aside':
        return this.#showAside(event);
      case 'exit':
        return this.store.leave();
    }
  }

  #endTurn({ outcome, apiMs }: TurnResult): void {
    const wasLong = Date.now() - (this.#turnStartedAt ?? Date.now()) >= LONG_TURN_MS;
    if (wasLong && outcome !== 'interrupted') this.#notify('The turn has ended');
    this.#turnStartedAt = undefined;
    this.#idleTimer = setTimeout(this.store.app.reportIdle, IDLE_MS).unref();
    this.statusCommand.refresh(apiMs);
  }

  /** It also explains a turn that starts by itself. */
  #announceEnd({ kind, title }: JobInfo, failure: string | undefined): void {
    const waits = kind === 'agent' && !this.store.app.history().some((entry) => entry.type === 'user');
    const note = waits ? '. Its report goes with your first prompt.' : '';
    const text = `Background ${kind} ended: ${asRow(clip(title, 100))}${failure ? ` (${asRow(failure)})` : ''}`;
    this.transcript.notice(failure && failure !== 'stopped' ? 'warning' : 'info', text + note);
  }

  /** The live list goes when its last task is done, so it is printed then. */
  #showFinishedTasks(): void {
    const { tasks } = this.store.app.status();
    const areOpen = tasks.some(({ status }) => status !== 'completed');
    if (this.#tasksWereOpen && !areOpen) this.transcript.print(tasks.map(taskRow));
    this.#tasksWereOpen = areOpen;
  }

  #ask({ id, question, parentCallId }: Extract<AgentEvent, { type: 'question' }>): void {
    const { app, terminal } = this.store;
    if (question.kind === 'terminal') return this.#lendToShell(question.isWanted, () => app.answer(id, true));
    if (question.kind === 'edit') {
      const editing = this.store.attempt(() => terminal.lend(() => editFile(app.facts(), question.path)));
      return void editing.then((edited) => app.answer(id, edited || undefined));
    }
    const { callId, answers } = this.#answersAhead;
    if (question.kind === 'choice' && callId === question.call?.id && answers.length > 0)
      return app.answer(id, answers.shift());
    const isPicker = this.#inCommand && this.questions.length === 0 && !parentCallId;
    const unbidden = question.kind === 'permission' || Boolean(question.call) || !isPicker;
    const news = question.kind === 'permission' ? `Allow ${question.tool}?` : question.title;
    if (unbidden && this.questions.length === 0) this.#notify(news);
    this.questions.push({ id, question, isUnbidden: unbidden });
  }

  #lendToShell(isWanted: boolean, done: () => void): void {
    this.#takeTerminalBack?.();
    if (!isWanted) return done();
    const { terminal } = this.store;
    terminal.print(this.transcript.take());
    this.transcript.shellOutputIsShown = true;
    const back = new Promise<void>((resolve) => (this.#takeTerminalBack = resolve));
    void this.store.attempt(() =>
      terminal.lend(async () => {
        done();
        await back;
        // A row of blanks wraps only if its last line is unfinished.
        process.stdout.write(`${' '.repeat(terminal.room.columns)}\r\x1b[K`);
      }),
    );
  }

  /** One that the user has closed stays closed. */
  #showAside({ id, title, text }: Extract<AgentEvent, { type: 'aside' }>): void {
    if (this.#aside?.id === id && this.#aside.panel !== this.store.panel) return;
    const panel = createElement(AsidePanel, { key: id, title, text });
    this.#aside = { id, panel };
    this.store.open(panel);
  }

  #notify(text: string): void {
    const { app, terminal } = this.store;
    const channel = app.facts().display.preferredNotifChannel ?? '';
    if (channel.startsWith('iterm2')) terminal.signal(`\x1b]9;mini-agent: ${asRow(clip(text, 100))}\x1b\\`);
    if (channel !== 'iterm2' && channel !== 'notifications_disabled') terminal.signal('\x07');
  }
}
