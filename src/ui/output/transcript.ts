import type { Block, StreamEvent, ToolResult } from '../../core/blocks.ts';
import type { Chain, Entry, UserContent } from '../../core/entry.ts';
import type { AgentEvent, TurnResult } from '../../core/event.ts';
import { counted, printable } from '../../core/text.ts';
import type { ToolView } from '../../core/tool.ts';
import { hanging, wrapListed } from '../terminal/cells.ts';
import { shortCount, style } from '../terminal/style.ts';
import { renderPatch } from './diff.ts';
import { MarkdownStream, renderMarkdown } from './markdown.ts';
import { beneath, type FullOutput, fullOutputOf, moreLines, renderCall, renderShellLine } from './tool-call.ts';

const MAX_FULL_OUTPUTS = 100;
const MAX_REPLAYED_ENTRIES = 150;
const MAX_ECHOED_LINES = 20;
/** The task list under the spinner already shows what these do. */
const TASK_TOOLS = ['TaskCreate', 'TaskUpdate'];

const NOTICES = {
  info: { mark: '· ', paint: style.dim },
  warning: { mark: '! ', paint: style.yellow },
  error: { mark: '✗ ', paint: style.red },
};

/** Turns events into lines that are printed once. It keeps no line after `take` has handed it over. */
export class Transcript {
  /** Oldest first. */
  readonly fullOutputs: FullOutput[] = [];
  /** Calls whose diff a dialog has printed. */
  readonly diffsShown = new Set<string>();
  #lines: string[] = [];
  /** `arrived` is rendered when a frame is drawn, which is cheaper than piece by piece. */
  #block: { stream: MarkdownStream; arrived: string; printed: boolean } | undefined;
  /** How far the reply that is on its way has come. */
  #reply: 'nothing' | 'streamed' | 'printed' = 'nothing';
  /** Inputs that were shown ahead of their entries in the log. */
  readonly #echoed = new Set<string>();
  #inTurn = false;
  #afterNotice = false;

  constructor(readonly columns: () => number) {}

  take(): string[] {
    this.#catchUp();
    return this.#lines.splice(0);
  }

  /** The unfinished end of what is streaming. */
  pending(): string[] {
    const rows = this.#block?.stream.pending() ?? [];
    return rows.length === 0 || this.#block?.printed ? rows : ['', ...rows];
  }

  /** Adds a paragraph, set off by a blank line. */
  print(lines: string[]): void {
    if (lines.length > 0) this.append(['', ...lines]);
  }

  append(lines: string[]): void {
    this.#afterNotice = false;
    for (const line of lines) this.#lines.push(line);
  }

  notice(level: keyof typeof NOTICES, text: string): void {
    const { mark, paint } = NOTICES[level];
    const rows = hanging(mark, printable(text.trimEnd()), this.columns()).map((row) => paint(row));
    // Several in a row, such as a message's attachments, form one paragraph.
    this.append(this.#afterNotice ? rows : ['', ...rows]);
    this.#afterNotice = true;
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
        return this.#showPrompt(event.text);
      case 'request':
      case 'retry':
        return this.#discardReply();
      case 'stream':
        return this.#stream(event.event);
      case 'entry':
        return this.#logged(event.entry);
      case 'tool-end':
        // Outside a turn, the user ran the command in order to see its output.
        if (this.#inTurn || event.parentCallId) return this.#showCall(event.view, event.result);
        return this.append(renderShellLine(event.result));
      case 'turn-start':
        this.#inTurn = true;
        return;
      case 'output':
        return this.print(this.#formatted(event));
      case 'compact-end':
        this.#keep({ title: 'Summary', lines: (columns) => renderMarkdown(event.summary, columns) });
        return this.notice(
          'info',
          `Compacted from ${shortCount(event.tokensBefore)} to ${shortCount(event.tokensAfter)} tokens. Ctrl+O shows the summary.`,
        );
      case 'turn-end':
        return this.#endTurn(event.result);
    }
  }

  /** Prints the end of a conversation that began before this run. */
  replay(chain: Chain): void {
    this.fullOutputs.length = 0;
    const hidden = chain.slice(0, -MAX_REPLAYED_ENTRIES);
    const prompts = hidden.filter((entry) => entry.type === 'user' && entry.kind === 'prompt').length;
    if (prompts > 0) this.notice('info', `${counted(prompts, 'earlier prompt')} not shown. /export saves everything.`);
    for (const entry of chain.slice(hidden.length)) {
      if (entry.type === 'assistant') this.#showReply(entry.content);
      else if (entry.type === 'user') this.#replayUser(entry);
    }
  }

  #replayUser({ kind, typed, view, parts }: UserContent): void {
    const block = parts[0]?.block;
    if (view && block?.type === 'tool_result') this.#showCall(view, block);
    else if (kind === 'summary') this.notice('info', 'The conversation was compacted here.');
    else if (typed) this.#showPrompt(typed);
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

  #formatted({ text, format }: Extract<AgentEvent, { type: 'output' }>): string[] {
    if (!text) return [];
    if (format === 'markdown') return renderMarkdown(text, this.columns(), '  ');
    if (format === 'diff') return renderPatch(text);
    const lines = printable(text.trimEnd()).split('\n');
    return format === 'verbatim' ? lines : lines.flatMap((line) => wrapListed(line, this.columns()));
  }

  #showPrompt(typed: string): void {
    const lines = printable(typed).split('\n');
    const rows = hanging('❯ ', lines.slice(0, MAX_ECHOED_LINES).join('\n'), this.columns());
    this.print(rows.map((row) => style.bold(row)));
    if (lines.length <= MAX_ECHOED_LINES) return;
    this.append([`  ${moreLines(lines.length - MAX_ECHOED_LINES)}`]);
    this.#keep({ title: 'Your message', lines: () => lines });
  }

  #showCall(view: ToolView, result: ToolResult): void {
    if (TASK_TOOLS.includes(view.name) && !result.is_error) return;
    this.print(renderCall(view, result, this.columns(), this.diffsShown.delete(result.tool_use_id)));
    this.#keep(fullOutputOf(view, result));
  }

  #keep(output: FullOutput): void {
    if (this.fullOutputs.push(output) > MAX_FULL_OUTPUTS) this.fullOutputs.shift();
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
    const stream =
      block.type === 'text'
        ? new MarkdownStream(this.columns, '● ')
        : new MarkdownStream(this.columns, '○ ', (line) => style.dim(line));
    this.#block = { stream, arrived: '', printed: false };
    this.#write(block.text ?? block.thinking ?? '');
  }

  #write(text: string): void {
    if (text && this.#reply === 'nothing') this.#reply = 'streamed';
    if (this.#block) this.#block.arrived += text;
  }

  #catchUp(): void {
    if (!this.#block?.arrived) return;
    this.#addToBlock(this.#block.stream.push(this.#block.arrived));
    this.#block.arrived = '';
  }

  #endBlock(): void {
    this.#catchUp();
    this.#addToBlock(this.#block?.stream.end() ?? []);
    this.#block = undefined;
  }

  #addToBlock(lines: string[]): void {
    if (!this.#block || lines.length === 0) return;
    if (this.#block.printed) this.append(lines);
    else this.print(lines);
    this.#block.printed = true;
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
    this.#reply = 'nothing';
    if (outcome === 'interrupted') this.notice('warning', 'Interrupted. What should happen instead?');
    else if (outcome !== 'completed') this.notice('error', error || `The turn ended early (${outcome}).`);
  }
}
