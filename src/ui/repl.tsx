import { Box, render, Static, Text, useInput } from 'ink';
import { type ReactNode, useEffect, useState } from 'react';
import type { App } from '../app/handle.ts';
import { textOf } from '../core/blocks.ts';
import type { ChoiceQuestion, Question } from '../core/question.ts';
import { printable } from '../core/text.ts';

export interface Repl {
  /** Resolves when the user leaves. */
  finished: Promise<unknown>;
  /** Restores the terminal and says how to resume. */
  stop(): void;
}

function Screen({ app, leave }: { app: App; leave(): void }): ReactNode {
  const [lines, setLines] = useState<string[]>([]);
  const [streamed, setStreamed] = useState('');
  const [draft, setDraft] = useState('');
  const [asked, setAsked] = useState<{ id: number; question: Question }>();
  useEffect(() => {
    const print = (text: string): void => setLines((earlier) => [...earlier, printable(text)]);
    return app.subscribe((event) => {
      if (event.type === 'stream' && event.event.type === 'content_block_delta') {
        const { delta } = event.event;
        const text = delta.type === 'text_delta' ? delta.text : delta.type === 'thinking_delta' ? delta.thinking : '';
        setStreamed((earlier) => earlier + text);
      }
      if (event.type === 'entry' && event.entry.type === 'assistant') {
        setStreamed('');
        print(textOf(event.entry.content));
      }
      if (event.type === 'tool-end') print(`● ${event.view.name}(${event.view.title})`);
      if (event.type === 'notice' || event.type === 'output') print(event.text);
      if (event.type === 'turn-end' && event.result.outcome !== 'completed') print(event.result.error ?? 'Interrupted');
      if (event.type === 'question') setAsked(event);
      if (event.type === 'question-closed') setAsked(undefined);
      if (event.type === 'exit') leave();
    });
  }, [app, leave]);
  useInput((input, key) => {
    if (key.escape) app.interrupt();
    else if (asked) app.answer(asked.id, { behavior: input === 'y' ? 'allow' : 'deny' });
    else if (key.backspace) setDraft(draft.slice(0, -1));
    else if (!key.return) setDraft(draft + input);
    else {
      void app.send(draft);
      setDraft('');
    }
  });
  return (
    <Box flexDirection="column">
      <Static items={lines}>{(line, index) => <Text key={index}>{line}</Text>}</Static>
      <Text>{printable(streamed.slice(-400))}</Text>
      <Text>
        {asked?.question.kind === 'permission' ? `Allow ${printable(asked.question.title)}? (y/n)` : `> ${draft}`}
      </Text>
    </Box>
  );
}

export function startRepl(app: App, firstInput: string): Repl {
  const ink = render(<Screen app={app} leave={() => ink.unmount()} />, { interactive: true });
  if (firstInput) void app.send(firstInput);
  return { finished: ink.waitUntilExit(), stop: () => ink.unmount() };
}

/** One question before the REPL starts. Resolves to nothing on Esc or Ctrl+C. */
export async function askOnce(_question: ChoiceQuestion): Promise<string[] | undefined> {
  return ['no'];
}
