import { type ReactNode, useState } from 'react';
import { Field } from '../components/field.tsx';
import { InputBox } from '../components/input-box.tsx';
import { Layer, useKeys } from '../components/keyboard.tsx';
import { Stack, useScreen } from '../components/screen.tsx';
import { Editor } from '../input/editor.ts';
import { useStore } from '../store.ts';

/** Ctrl+R. The match stays in the box, to be read or changed before it is sent. */
export function HistorySearch(): ReactNode {
  const { draft, history, closePanel } = useStore();
  const [query] = useState(() => new Editor());
  const [before] = useState(draft.text);
  const [skipped, setSkipped] = useState(0);
  useKeys(['HistorySearch'], (key) => {
    const isNext = key.action === 'historySearch:next';
    if (!isNext && key.name !== 'backspace' && key.text === undefined) {
      if (key.action === 'historySearch:cancel') draft.set(before);
      else draft.press(key);
      return closePanel();
    }
    query.press(key);
    const wanted = query.value.toLowerCase();
    const matches = history.entries().filter((entry) => entry.toLowerCase().includes(wanted));
    const at = Math.min(isNext ? skipped + 1 : 0, matches.length - 1);
    setSkipped(at);
    draft.set(matches[at] ?? before);
  });
  const mark = skipped < 0 ? '  no match: ' : '  search history: ';
  return (
    <Stack>
      <Layer isOnTop={false} isShown>
        <InputBox draft={draft} />
      </Layer>
      <Field mark={mark} view={query.view(Math.max(4, useScreen().columns - mark.length), 1)} />
    </Stack>
  );
}
