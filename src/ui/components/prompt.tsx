import { Text } from 'ink';
import { type ReactNode, useEffect, useRef, useState } from 'react';
import { KEY_HELP } from '../../app/handle.ts';
import { clip } from '../../core/text.ts';
import { editText, pasteImage } from '../../host/desktop.ts';
import { argumentHint } from '../input/completion.ts';
import type { Editor } from '../input/editor.ts';
import { type Action, type Context, isAction } from '../input/keymap.ts';
import { Vim } from '../input/vim.ts';
import { HistorySearch } from '../panels/history-search.tsx';
import { JobsPanel } from '../panels/jobs.tsx';
import { type Store, useStore } from '../store.ts';
import { asRow } from '../terminal/cells.ts';
import type { Key } from '../terminal/keys.ts';
import { CompletionMenu, useCompletion } from './completion-menu.tsx';
import { Footer } from './footer.tsx';
import { InputBox } from './input-box.tsx';
import { useIsOnTop, useKeys } from './keyboard.tsx';
import { Stack } from './screen.tsx';

const SECOND_PRESS_MS = 1500;

/** The input box with what is under it, and what each key does there. */
export function Prompt(): ReactNode {
  const store = useStore(({ changes, status, app }) =>
    [changes, status.queued.length, app.facts().display.editorMode].join(),
  );
  const { app, draft, history, status } = store;
  const completion = useCompletion(app, draft);
  const [vim] = useState(() => new Vim(draft));
  const [stash, setStash] = useState<Pick<Editor, 'text' | 'caret'>>();
  const [firstPress, setFirstPress] = useFirstPress();
  const recall = useRecall(store);
  const usesVim = app.facts().display.editorMode === 'vim';

  function clear(): void {
    draft.set('');
    recall.reset();
  }

  function submit(): void {
    const { text, caret, value } = draft;
    if (text[caret - 1] === '\\') return draft.replace(caret - 1, caret, '\n');
    if (!value.trim()) return;
    clear();
    vim.mode = 'insert';
    history.add(value.trimEnd());
    store.send(value.trimEnd());
    unstash();
  }

  function unstash(): void {
    if (!stash) return;
    draft.set(stash.text);
    draft.moveTo(stash.caret);
    setStash(undefined);
  }

  function cancel(again: boolean): void {
    if (draft.text === '?') clear();
    else if (app.status().busy) app.interrupt();
    else if (!again) setFirstPress('chat:cancel', `Esc again to ${draft.text ? 'clear' : 'rewind'}`);
    else if (draft.text) clear();
    else store.send('/rewind');
  }

  const actions: Partial<Record<Action, (again: boolean, key: Key) => unknown>> = {
    'chat:submit': submit,
    'chat:newline': () => draft.insert('\n'),
    'chat:undo': () => draft.undo(),
    'chat:clearInput': clear,
    'chat:cancel': cancel,
    'app:interrupt'(again) {
      if (again) return store.leave();
      if (app.status().busy) app.interrupt();
      else clear();
      setFirstPress('app:interrupt', `Ctrl+C again to leave${andStopJobs(store)}`);
    },
    'app:exit'(again, key) {
      if (draft.text) draft.press(key);
      else if (again || !(app.status().busy || andStopJobs(store))) store.leave();
      else setFirstPress('app:exit', `Ctrl+D again to leave${andStopJobs(store) || ' and stop work'}`);
    },
    'history:previous'() {
      if (draft.moveRow(-1)) return;
      if (app.status().queued.length > 0) app.takeBack();
      else recall.step(1);
    },
    'history:next'() {
      if (draft.moveRow(1) || recall.step(-1) || draft.text) return;
      if (store.conversation?.work().length) store.open(<JobsPanel />);
    },
    'history:search': () => store.open(<HistorySearch />),
    'chat:stash'() {
      if (!draft.text) return unstash();
      const { text, caret } = draft;
      clear();
      // With one put aside already, the two change places.
      unstash();
      setStash({ text, caret });
    },
    'chat:sendNow'() {
      const { busy } = app.status();
      submit();
      if (busy) app.sendQueuedNow();
    },
    'task:background': (_, key) => app.sendToBackground() || draft.press(key),
    'chat:cycleMode'() {
      const { modes, mode } = app.status();
      app.setMode(modes[(modes.indexOf(mode) + 1) % modes.length] ?? mode);
    },
    'chat:modelPicker': () => store.send('/builtin:model'),
    'chat:externalEditor': () =>
      store.attempt(() => store.terminal.lend(async () => draft.set(await editText(app.facts(), draft.value)))),
    'chat:imagePaste': () =>
      store.attempt(async () => draft.insert(draft.chips.add('Image', ` "${await pasteImage(app.facts())}" `))),
    'app:toggleTodos'() {
      store.showsTasks = !store.showsTasks;
      store.drawNow();
    },
  };

  const contexts: Context[] = [...(completion.menu ? (['Autocomplete'] as const) : []), 'Task', 'Chat'];
  useKeys(contexts, (key) => {
    const { action } = key;
    store.guard.typed(key);
    setFirstPress(undefined);
    const taken = completion.press(key);
    if (taken === 'runs') submit();
    if (taken) return;
    const act = action && actions[action];
    if (usesVim && vim.press(key)) return vim.mode === 'insert' ? completion.update() : completion.close();
    if (act) act(firstPress?.action === action, key);
    else pressOther(store, key);
    if (act || key.name === 'paste') completion.close();
    else completion.update();
  });

  if (!useIsOnTop()) return null;
  const hint = draft.text ? argumentHint(app, draft.text) : status.queued.length > 0 && '↑ edits what is queued';
  const notes = [usesVim && vim.mode.toUpperCase(), stash && 'draft put aside (ctrl+s)'];
  return (
    <Stack>
      <InputBox draft={draft} hint={asRow(hint || '')} notes={notes} />
      {completion.menu ? (
        <CompletionMenu menu={completion.menu} />
      ) : draft.text === '?' ? (
        <Stack paddingLeft={2}>
          <Text dimColor>{KEY_HELP}</Text>
        </Stack>
      ) : (
        <Footer warning={firstPress?.hint} />
      )}
    </Stack>
  );
}

function pressOther(store: Store, key: Key): void {
  const { action } = key;
  if (action?.startsWith('command:')) return store.send(`/${action.slice('command:'.length)}`);
  if (!action || isAction(action)) return store.draft.press(key);
  store.conversation?.transcript.notice(
    'warning',
    `keybindings.json binds this key to ${action}, which is no action here.`,
  );
  store.drawNow();
}

function andStopJobs({ app }: Store): string {
  const titles = app.status().jobs.map(({ title }) => asRow(clip(title, 40)));
  return titles.length > 0 ? ` and stop ${titles.join(', ')}` : '';
}

type FirstPress = { action: Action; hint?: string } | undefined;

/** A key that does something else when it is pressed again soon. */
function useFirstPress(): [FirstPress, (action: Action | undefined, hint?: string) => void] {
  const [press, setPress] = useState<FirstPress>();
  useEffect(() => {
    const timer = press && setTimeout(setPress, SECOND_PRESS_MS, undefined);
    return () => clearTimeout(timer);
  }, [press]);
  return [press, (action, hint) => setPress(action && { action, hint })];
}

/** Walks through the history. `step` is false at either end. */
function useRecall({ draft, history }: Store): { step(by: 1 | -1): boolean; reset(): void } {
  // The first entry is the draft that was there before.
  const walk = useRef({ entries: [''], at: 0 });
  return {
    step(by) {
      if (walk.current.at === 0 && by > 0) walk.current.entries = ['', ...history.entries()];
      const { entries, at } = walk.current;
      const next = entries[at + by];
      if (next === undefined) return false;
      entries[at] = draft.text;
      walk.current.at += by;
      draft.set(next);
      return true;
    },
    reset: () => void (walk.current.at = 0),
  };
}
