import { type Block, roughTitleOf, type StreamEvent } from '../../core/blocks.ts';
import type { Chain, Entry, UserContent } from '../../core/entry.ts';
import type { AgentEvent, TurnResult } from '../../core/event.ts';
import { shellLinesIn } from '../../core/shell-line.ts';
import { clip, counted, oneLine } from '../../core/text.ts';
import { historyOf, openCalls } from '../../prompt/history.ts';
import { cut, outputLines } from '../terminal/cells.ts';
import { shortCount, style } from '../terminal/style.ts';
import { type Looks, MarkdownStream, renderMarkdown } from './markdown.ts';
import { type Level, renderNotice, renderOutput, renderPrompt, renderWholePrompt } from './message.ts';
import {
  beneath,
  type FinishedCall,
  isExploring,
  renderCall,
  renderRun,
  renderShellLine,
  renderWholeCall,
  withLinks,
} from './tool-call.ts';

/** Lines that were printed together, and how they look in full. */
interface Part {
  whole(columns: number): string[];
  laidOut?: { columns: number; rows: string[] };
}

/** Text or thinking that is streaming. */
interface OpenBlock {
  stream: MarkdownStream;
  type: keyof typeof LOOKS;
  /** What `stream` has been given. */
  text: string;
  /** It is rendered when a frame is drawn, which is cheaper than piece by piece. */
  arrived: string;
  printed?: Part;
  /** The transcript's `printedCount` after its latest lines. */
  printedAt?: number;
}

const MAX_PARTS = 20_000;
const MAX_REPLAYED_ENTRIES = 150;
/** A greeting is no topic. */
const MIN_TOPIC_LENGTH = 12;
/** The task list under the spinner already shows what these do. */
const TASK_TOOLS = ['TaskCreate', 'TaskUpdate'];

const LOOKS: Record<'text' | 'thinking', Looks> = {
  text: { mark: '● ' },
  thinking: { mark: '○ ', paint: (line) => style.dim(line) },
};

/** Turns events into lines that are printed once. */
export class Transcript {
  /** The first prompt of some length. */
  topic = '';
  printedCount = 0;
  /** The running `!` line has had the terminal, and printed there itself. */
  shellOutputIsShown = false;
  /** Calls whose diff a dialog has printed. */
  readonly diffsShown = new Set<string>();
  /** What the user said with an approval, by its call. */
  readonly notes = new Map<string, string>();
  #lines: string[] = [];
  #parts: Part[] = [];
  /** Reads and searches in a row. They are printed as one line when something else follows. */
  #run: FinishedCall[] = [];
  #block: OpenBlock | undefined;
  /** How far the reply that is on its way has come. */
  #reply: 'nothing' | 'streamed' | 'printed' = 'nothing';
  /** Inputs that were shown ahead of their entries in the log. */
  readonly #echoed = new Set<string>();
  #inTurn = false;
  #afterNotice = false;
  #printedAtInput = 0;

  constructor(
    readonly columns: () => number,
    readonly cwd: () => string,
  ) {}

  take(): string[] {
    this.#catchUp();
    return this.#lines.splice(0);
  }

  /** A run of reads that may go on, and the unfinished end of what is streaming. */
  pending(): string[] {
    const rows = this.#block?.stream.pending() ?? [];
    const run = this.#run.length > 0 ? ['', renderRun(this.#run, this.columns())] : [];
    return rows.length === 0 || this.#block?.printed ? [...rows, ...run] : [...run, '', ...rows];
  }

  /** All that was printed, in parts, with nothing folded. */
  unfolded(columns: number): string[][] {
    return this.#parts.map((part) => {
      if (part.laidOut?.columns !== columns)
        part.laidOut = { columns, rows: part.whole(columns).flatMap((line) => cut(line, columns)) };
      return part.laidOut.rows;
    });
  }

  /** Adds a paragraph, set off by a blank line. */
  print(lines: string[], whole?: Part['whole']): void {
    if (lines.length > 0) this.append(['', ...lines], whole && ((columns) => ['', ...whole(columns)]));
  }

  append(lines: string[], whole: Part['whole'] = () => lines): void {
    this.#endRun();
    this.#add(lines, whole);
  }

  #add(lines: string[], whole?: Part['whole']): void {
    this.#afterNotice = false;
    this.printedCount++;
    for (const line of lines) this.#lines.push(line);
    if (whole && this.#parts.push({ whole }) > MAX_PARTS) this.#parts.shift();
  }

  #endRun(): void {
    const run = this.#run.splice(0);
    if (run.length > 0) this.#lines.push('', ...withLinks([renderRun(run, this.columns())], run, this.cwd()));
  }

  notice(level: Level, text: string): void {
    const rows = renderNotice(level, text, this.columns());
    // Several in a row, such as a message's attachments, form one paragraph.
    this.append(this.#afterNotice ? rows : ['', ...rows]);
    this.#afterNotice = true;
  }

  /** For a command's picker that was closed. One that has saved a change has said so instead. */
  cancel(): void {
    if (this.printedCount === this.#printedAtInput) this.append(beneath([style.dim('Cancelled')]));
  }

  handle(event: AgentEvent): void {
    if (event.type === 'notice') return this.notice(event.level, event.text);
    // Of a subagent's work, only its changes to files stay on the screen.
    if (!event.parentCallId || (event.type === 'tool-end' && event.view.hunks?.length)) this.#show(event);
  }

  #show(event: AgentEvent): void {
    switch (event.type) {
      case 'input':
        this.#echoed.add(event.text);
        this.shellOutputIsShown = false;
        this.#showPrompt(event.text);
        this.#printedAtInput = this.printedCount;
        return;
      case 'request':
      case 'retry':
        return this.#discardReply();
      case 'stream':
        return this.#stream(event.event);
      case 'entry':
        return this.#logged(event.entry);
      case 'tool-end':
        // Outside a turn, the user ran the command in order to see its output.
        if (this.#inTurn || event.parentCallId) return this.#showCall(event, this.notes.get(event.callId));
        return this.append(this.shellOutputIsShown ? [] : renderShellLine(event));
      case 'turn-start':
        this.#inTurn = true;
        return;
      case 'output':
        return this.print(renderOutput(event, this.columns()));
      case 'compact-end':
        this.notice(
          'info',
          `Compacted from ${shortCount(event.tokensBefore)} to ${shortCount(event.tokensAfter)} tokens. Ctrl+O shows the summary.`,
        );
        return this.#add([], (columns) => ['', ...renderMarkdown(event.summary, columns)]);
      case 'question':
        return this.#endRun();
      case 'turn-end':
        return this.#endTurn(event.result);
    }
  }

  /** Prints the end of a conversation that began before this run. */
  replay(chain: Chain): void {
    const hidden = chain.slice(0, -MAX_REPLAYED_ENTRIES);
    this.#parts = [];
    this.topic = '';
    this.#add([], (columns) => {
      const earlier = new Transcript(() => columns, this.cwd);
      earlier.showLogged(hidden);
      return earlier.unfolded(columns).flat();
    });
    const prompts = hidden.filter((entry) => entry.type === 'user' && entry.kind === 'prompt').length;
    if (prompts > 0) this.notice('info', `Ctrl+O also shows ${counted(prompts, 'earlier prompt')}.`);
    this.showLogged(chain.slice(hidden.length));
    for (const call of openCalls(historyOf(chain)))
      this.notice(
        'warning',
        `Stopped without a result, and may have run in part: ${call.name}(${oneLine(roughTitleOf(call), 300)})`,
      );
  }

  showLogged(entries: Chain): void {
    for (const entry of entries) {
      if (entry.type === 'assistant') this.#showReply(entry.content);
      else if (entry.type === 'user') this.#replayUser(entry);
    }
    this.#endRun();
  }

  #replayUser({ kind, typed, view, parts }: UserContent): void {
    const block = parts[0]?.block;
    if (view && block?.type === 'tool_result') this.#showCall({ view, result: block });
    else if (kind === 'summary') this.notice('info', 'The conversation was compacted here.');
    else if (typed) this.#showPrompt(typed);
    else
      for (const { command, output } of shellLinesIn(parts)) {
        this.#showPrompt(`!${command}`);
        this.append(outputLines(output));
      }
  }

  #logged(entry: Entry): void {
    if (entry.type === 'assistant') {
      this.#endBlock();
      if (this.#reply === 'nothing') this.#showReply(entry.content);
      this.#reply = 'nothing';
    }
    if (entry.type !== 'user' || !entry.typed || entry.kind === 'summary') return;
    if (!this.#echoed.delete(entry.typed)) this.#showPrompt(entry.typed);
  }

  #showPrompt(sent: string): void {
    const typed = sent.replace(/^\/builtin:/, '/');
    this.print(renderPrompt(typed), (columns) => renderWholePrompt(typed, columns));
    if (this.topic.length < MIN_TOPIC_LENGTH && !/^[/!]/.test(typed))
      this.topic = clip(typed.split('\n', 1).join(), 40);
  }

  #showCall(call: FinishedCall, note?: string): void {
    const { view, result } = call;
    if (TASK_TOOLS.includes(view.name) && !result.is_error) return;
    const whole = (columns: number): string[] => renderWholeCall(call, columns);
    if (isExploring(call) && !note) {
      this.#run.push(call);
      return this.#add([], (columns) => ['', ...whole(columns)]);
    }
    const lines = renderCall(call, this.columns(), this.diffsShown.delete(result.tool_use_id));
    this.print(withLinks(lines, [call], this.cwd()), whole);
    if (note) this.#showPrompt(note);
  }

  #showReply(content: Block[]): void {
    for (const block of content) this.#startBlock(block);
    this.#endBlock();
    this.#reply = 'nothing';
  }

  #stream(event: StreamEvent): void {
    if (event.type === 'content_block_start') this.#startBlock(event.content_block);
    if (event.type === 'content_block_stop') this.#endBlock();
    if (event.type !== 'content_block_delta') return;
    if (event.delta.type === 'text_delta') this.#write(event.delta.text);
    if (event.delta.type === 'thinking_delta') this.#write(event.delta.thinking);
  }

  #startBlock(block: { type: string; text?: string; thinking?: string }): void {
    this.#endBlock();
    if (block.type !== 'text' && block.type !== 'thinking') return;
    const stream = new MarkdownStream(this.columns, { ...LOOKS[block.type], flows: true });
    this.#block = { stream, type: block.type, text: '', arrived: '' };
    this.#write(block.text ?? block.thinking ?? '');
  }

  #write(text: string): void {
    if (text && this.#reply === 'nothing') this.#reply = 'streamed';
    if (this.#block) this.#block.arrived += text;
  }

  #catchUp(): void {
    if (!this.#block?.arrived) return;
    this.#block.text += this.#block.arrived;
    this.#addToBlock(this.#block.stream.push(this.#block.arrived));
    this.#block.arrived = '';
  }

  #endBlock(): void {
    this.#catchUp();
    this.#addToBlock(this.#block?.stream.end() ?? []);
    this.#block = undefined;
  }

  #addToBlock(lines: string[]): void {
    const block = this.#block;
    if (!block || lines.length === 0) return;
    // A thought between two reads does not end their run.
    if (block.type === 'text') this.#endRun();
    if (block.printed) {
      // A command or a notice may have come between.
      this.#add(block.printedAt === this.printedCount || !lines[0] ? lines : ['', ...lines]);
      block.printed.laidOut = undefined;
    } else {
      this.#add(['', ...lines], (columns) => ['', ...renderMarkdown(block.text, columns, LOOKS[block.type])]);
      block.printed = this.#parts.at(-1);
    }
    block.printedAt = this.printedCount;
    this.#reply = 'printed';
  }

  #discardReply(): void {
    if (this.#reply === 'printed') this.append(beneath([style.yellow('That reply broke off and does not count.')]));
    this.#block = undefined;
    this.#reply = 'nothing';
  }

  #endTurn({ outcome, error }: TurnResult): void {
    this.#inTurn = false;
    this.#echoed.clear();
    this.#endBlock();
    this.#endRun();
    this.#reply = 'nothing';
    if (outcome === 'interrupted') this.notice('warning', 'Interrupted. What should happen instead?');
    else if (outcome !== 'completed') this.notice('error', error || `The turn ended early (${outcome}).`);
  }
}
