import { type ReactNode, useRef, useState } from 'react';
import type { App } from '../../app/handle.ts';
import { type Suggestions, suggest } from '../input/completion.ts';
import type { Editor } from '../input/editor.ts';
import { asRow, padded } from '../terminal/cells.ts';
import type { Key } from '../terminal/keys.ts';
import { style } from '../terminal/style.ts';
import { Lines, useScreen } from './screen.tsx';

const MAX_ROWS = 8;

interface Menu extends Suggestions {
  /** The text that the suggestions are for. */
  before: string;
  /** Absent until the user moves, where Enter must not choose for them. */
  selected?: number;
}

interface Completion {
  menu: Menu | undefined;
  /** Whether the key was for the menu. It `runs` when the draft is now a command to send. */
  press(key: Key): boolean | 'runs';
  update(): void;
  close(): void;
}

export function useCompletion(app: App, draft: Editor): Completion {
  const [menu, setMenu] = useState<Menu>();
  const lastLookUp = useRef(0);
  const typed = (): string => draft.text.slice(0, draft.caret);

  function close(): void {
    lastLookUp.current++;
    setMenu(undefined);
  }

  /** Tab `asks`, and then takes a sole match at once. */
  function update(asks = false): void {
    const before = typed();
    const lookUp = ++lastLookUp.current;
    const show = (found?: Suggestions): void => {
      if (lookUp !== lastLookUp.current) return;
      const next = found?.items[0] && { ...found, before, selected: found.kind === 'offer' ? undefined : 0 };
      if (!asks || next?.items.length !== 1) return setMenu(next);
      draft.replace(next.start, draft.caret, next.items[0]?.text ?? '');
      setMenu({ ...next, items: [] });
    };
    suggest(app, before, asks).then(show, () => show());
  }

  function accept({ items, selected = 0, start, kind, before }: Menu, byEnter: boolean): boolean | 'runs' {
    const text = items[selected]?.text ?? '';
    if (byEnter && before.slice(start) === text.trimEnd()) return false;
    const runs = byEnter && kind === 'command' && draft.caret === draft.text.length;
    draft.replace(start, draft.caret, text);
    close();
    if (!runs) update();
    return !runs || 'runs';
  }

  const open = menu?.items.length ? menu : undefined;

  function press({ name, action }: Key): boolean | 'runs' {
    // A menu that lags behind the typing must not choose for the user.
    const current = open?.before === typed() ? open : undefined;
    if (current && action === 'autocomplete:accept') return accept(current, false);
    if (current?.selected !== undefined && action === 'chat:submit') return accept(current, true);
    if (name === 'tab' && (!action || open)) update(true);
    else if (action === 'autocomplete:dismiss') close();
    else if (open && action?.startsWith('autocomplete:')) setMenu(moved(open, action === 'autocomplete:next'));
    else return false;
    return true;
  }

  return { menu: open, press, update, close };
}

function moved(menu: Menu, down: boolean): Menu {
  const { length } = menu.items;
  return { ...menu, selected: (down ? (menu.selected ?? -1) + 1 : (menu.selected ?? 0) + length - 1) % length };
}

export function CompletionMenu({ menu: { items, selected = -1 } }: { menu: Menu }): ReactNode {
  const { columns, rows } = useScreen();
  const height = Math.min(MAX_ROWS, Math.max(1, Math.floor(rows / 2) - 2));
  const first = Math.max(0, selected - height + 1);
  const widest = items.reduce((most, { label, description }) => Math.max(most, description ? label.length : 0), 0);
  const labelWidth = Math.min(widest + 2, 24, Math.floor(columns / 2));
  const shown = items.slice(first, first + height).map(({ label, description = '' }, index) => {
    const name = description ? padded(`${asRow(label)} `, labelWidth) : keepEnd(asRow(label), columns - 2);
    const rest = asRow(description);
    return first + index === selected ? style.cyan(`❯ ${name}${rest}`) : `  ${name}${style.dim(rest)}`;
  });
  return <Lines rows={shown} />;
}

/** A path is told from its neighbours by its end. */
function keepEnd(path: string, columns: number): string {
  return path.length <= columns ? path : `…${path.slice(1 - columns).toWellFormed()}`;
}
