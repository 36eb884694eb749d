import { Box, Text } from 'ink';
import { createContext, type ReactNode, use, useEffect, useLayoutEffect, useMemo, useState } from 'react';
import type { ChoiceOption } from '../../core/question.ts';
import { Field } from '../components/field.tsx';
import { useIsOnTop, useKeys } from '../components/keyboard.tsx';
import { Panel } from '../components/panel.tsx';
import { Line, Rows, Stack, useScreen } from '../components/screen.tsx';
import { Editor } from '../input/editor.ts';
import type { Context } from '../input/keymap.ts';
import type { TypingGuard } from '../input/typing-guard.ts';
import { renderMarkdown } from '../output/markdown.ts';
import { asRow, boxed, cut } from '../terminal/cells.ts';
import type { Key } from '../terminal/keys.ts';
import { type dotted, style } from '../terminal/style.ts';
import { optionRows } from './option-rows.ts';

export interface Option extends ChoiceOption {
  /** The user types something after choosing it. */
  takesText?: boolean;
  /** Tab opens a field for words that go with it. */
  takesNote?: boolean;
  isCurrent?: boolean;
}

interface Surroundings {
  /** For a dialog that the user did not ask for. */
  guard?: TypingGuard;
  /** Gets the keys that the guard holds back. */
  draft?: Editor;
  onDraftChange?(): void;
  /** Prints a body that is too tall for the window. */
  print(lines: string[]): void;
}

const DialogContext = createContext<Surroundings>({ print() {} });

interface MenuProps {
  title: string;
  /** One row above the title. */
  header?: string;
  /** What the question is about. */
  body?(columns: number): string[];
  /** Between the body and the options. */
  lead?: string;
  options: Option[];
  /** The values that it opens on. */
  initial?: string[];
  multiple?: boolean;
  searchable?: boolean;
  /** One row under the options. */
  footer?: string;
  hints: Parameters<typeof dotted>;
  contexts?: Context[];
  /** Sees a key first, except while text is typed for an option. True when it has dealt with it. */
  onKey?(key: Key, selected: Option | undefined): boolean;
  /** `text` is what was typed for an option that takes some. */
  onAnswer(chosen: Option[], text: string): void;
  onDismiss(): void;
}

const MAX_LISTED = 10;
const PREVIEW_ROWS = 8;
const FIELD_ROWS = 3;
const STEPS: Record<string, number> = {
  'select:previous': -1,
  'select:next': 1,
  'select:pageUp': -MAX_LISTED,
  'select:pageDown': MAX_LISTED,
};

/** A question with options: every dialog that asks something is one of these. */
export function Menu(props: MenuProps): ReactNode {
  const { title, header, lead, multiple, searchable, footer, hints } = props;
  const { columns } = useScreen();
  const choice = useChoice(props);
  const { options, selected, ticked, field, isTyping } = choice;
  const rowsOf = useMemo(() => optionRows(props, columns), [props.options, columns]);
  const rowsAt = (index: number): string[] => rowsOf(options[index] as Option, index, index === selected, ticked);
  const { body, listRows, previewRows } = useHeights(props, (index) => (options[index] ? rowsAt(index).length : 0));
  const listed = windowAround(selected, options.length, listRows, (index) => rowsAt(index).length);
  const preview = options[selected]?.preview;
  return (
    <Panel
      title={
        <>
          {header && <Line>{header}</Line>}
          <Text bold>{asRow(title)}</Text>
        </>
      }
      hints={isTyping ? ['enter sends', 'esc goes back'] : [...hintsFor(choice, listed.length, multiple), ...hints]}
    >
      <Rows rows={[...body, '']} />
      {lead && <Text dimColor>{asRow(lead)}</Text>}
      {searchable && <Field mark={style.dim('Search: ')} view={field.view(columns - 8, 1)} />}
      {listed.map((index) => (
        <Stack key={index}>
          <Rows rows={rowsAt(index)} />
          {isTyping && index === selected && (
            <Field mark={style.dim('     › ')} view={field.view(columns - 7, FIELD_ROWS)} />
          )}
        </Stack>
      ))}
      {options.length === 0 && <Text dimColor>{'  Nothing matches.'}</Text>}
      {footer && <Line>{footer}</Line>}
      <Preview markdown={preview} height={previewRows} />
    </Panel>
  );
}

function hintsFor({ options, selected }: Choice, listed: number, multiple?: boolean): MenuProps['hints'] {
  const position = options.length > listed && `${selected + 1} of ${options.length}`;
  return [position, multiple && 'space ticks', 'enter chooses', options[selected]?.takesNote && 'tab adds a note'];
}

function Preview({ markdown, height }: { markdown: string | undefined; height: number }): ReactNode {
  const width = useScreen().columns - 4;
  if (!markdown || height < 2) return null;
  const rows = renderMarkdown(markdown.slice(0, height * width), width).flatMap((row) => cut(row, width));
  return (
    <Box marginTop={1} marginLeft={2} paddingLeft={1} borderStyle="single" borderDimColor {...LEFT_BORDER}>
      <Rows rows={rows.slice(0, height - 1)} />
    </Box>
  );
}

const LEFT_BORDER = { borderTop: false, borderRight: false, borderBottom: false };

/** The options that fit `height` rows, with the selected one among them. */
function windowAround(selected: number, count: number, height: number, heightOf: (index: number) => number): number[] {
  if (count === 0) return [];
  const listed = [selected];
  let used = heightOf(selected);
  const fits = (index: number): boolean => listed.length < MAX_LISTED && (used += heightOf(index)) <= height;
  for (let index = selected - 1; index >= 0 && fits(index); index--) listed.unshift(index);
  for (let index = selected + 1; index < count && fits(index); index++) listed.push(index);
  return listed;
}

/** Shares out the window's rows. A body that does not fit is printed whole above the dialog, once. */
function useHeights(
  { title, header, body, lead = '', options, searchable, footer }: MenuProps,
  heightOf: (index: number) => number,
): { body: string[]; listRows: number; previewRows: number } {
  const { columns, rows } = useScreen();
  const { print } = use(DialogContext);
  const isOnTop = useIsOnTop();
  const [printed, setPrinted] = useState(0);
  const lines = useMemo(() => body?.(columns) ?? [], [columns]);
  const whole = useMemo(() => lines.flatMap((line) => cut(line, columns)), [lines]);
  const titleRows = boxed('', asRow(title), columns);
  // The rule, a gap, the hints, a field, and the two rows above the dialog.
  const frame = 6 + Math.ceil(70 / columns) + [header, searchable, footer].filter(Boolean).length;
  const free = rows - frame - titleRows.length - (lead ? boxed('', asRow(lead), columns).length : 0);
  const wanted = options.slice(0, MAX_LISTED).reduce((sum, _, index) => sum + heightOf(index), 0);
  const overflows = printed > 0 || (whole.length > 1 && whole.length + Math.min(wanted, MAX_LISTED) > free);
  useEffect(() => {
    if (!overflows || printed || !isOnTop) return;
    print([...titleRows.map((row) => style.bold(row)), ...lines]);
    setPrinted(lines.length);
  });
  const note = `↑ ${lines.length === 1 ? 'It is' : `All ${lines.length} lines are`} printed above.`;
  const shown = overflows ? [style.yellow(note)] : whole;
  const left = free - shown.length;
  const previewRows = options.some(({ preview }) => preview) ? Math.min(PREVIEW_ROWS, Math.floor(left / 2)) : 0;
  return { body: shown, listRows: left - previewRows, previewRows };
}

interface Choice {
  /** Those that match the search. */
  options: Option[];
  selected: number;
  ticked: string[];
  /** The search, or the text for an option. */
  field: Editor;
  isTyping: boolean;
}

function useChoice(props: MenuProps): Choice {
  const { initial = [], multiple, searchable, contexts = [], onKey, onAnswer, onDismiss } = props;
  const isOnlyText = props.options.length === 1 && Boolean(props.options[0]?.takesText) && !searchable;
  const [field] = useState(() => new Editor());
  const [isTyping, setTyping] = useState(isOnlyText);
  const [ticked, setTicked] = useState(multiple ? initial : []);
  const [selected, setSelected] = useState(
    Math.max(
      0,
      props.options.findIndex(({ value }) => value === initial[0]),
    ),
  );
  const options = useMemo(
    () => (searchable ? matching(props.options, field.value) : props.options),
    [props.options, field.text],
  );
  const holdsBack = useGuard();

  function choose(index: number, isFinal: boolean): void {
    const option = options[index];
    if (!option) return;
    const { value, takesText } = option;
    const all = props.options.filter((it) => ticked.includes(it.value));
    setSelected(index);
    if (takesText && !searchable && !isTyping) setTyping(true);
    else if (takesText || isTyping) onAnswer([...all, option], field.value.trim());
    else if (isFinal) onAnswer(all.length > 0 ? all : [option], '');
    else setTicked(ticked.includes(value) ? ticked.filter((it) => it !== value) : [...ticked, value]);
  }

  function type(key: Key): void {
    if (key.name === 'enter') choose(selected, true);
    else if (key.name === 'escape' && !isOnlyText) setTyping(false);
    else if (key.name === 'escape') onDismiss();
    else field.press(key);
  }

  function press(key: Key): void {
    const { action = '', text } = key;
    const step = STEPS[action];
    if (step) setSelected(Math.max(0, Math.min(options.length - 1, selected + step)));
    else if (action === 'select:cancel') onDismiss();
    else if (action === 'select:accept') choose(selected, true);
    else if (action === 'confirm:nextField') setTyping(Boolean(options[selected]?.takesNote));
    else if (action === 'confirm:toggle' && multiple) choose(selected, false);
    else if (searchable) {
      field.press(key);
      if (text || key.name === 'backspace') setSelected(0);
    } else if (text) choose(Number(text) - 1, !multiple);
  }

  useKeys(isTyping ? [] : [...contexts, 'Confirmation', 'Select'], (key) => {
    const isMeant = key.text === undefined || isTyping || searchable || /^[1-9]$/.test(key.text);
    if (holdsBack(key, isMeant || (key.text === ' ' ? Boolean(multiple) : Boolean(key.action)))) return;
    if (key.action === 'app:interrupt') onDismiss();
    else if (isTyping) type(key);
    else if (!onKey?.(key, options[selected])) press(searchable && key.text ? { ...key, action: undefined } : key);
  });
  return { options, selected, ticked, field, isTyping };
}

/** Keeps keys that were typed ahead from answering. */
function useGuard(): (key: Key, isMeant: boolean) => boolean {
  const { guard, draft, onDraftChange } = use(DialogContext);
  return (key, isMeant) => {
    if (!guard?.holdsBack(key, isMeant)) return false;
    // A hasty answer is dropped, while a digit in the middle of a sentence is kept.
    if (draft?.text || !isMeant) draft?.press(key);
    onDraftChange?.();
    return true;
  };
}

/** Gives dialogs their surroundings, and starts the guard's wait whenever they come into view. */
export function Dialog({ children, ...surroundings }: Surroundings & { children: ReactNode }): ReactNode {
  const isOnTop = useIsOnTop();
  useLayoutEffect(() => surroundings.guard?.raise(), [isOnTop]);
  return <DialogContext value={surroundings}>{children}</DialogContext>;
}

function matching(options: Option[], search: string): Option[] {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  return options.filter(({ label, description = '', searchText = '', takesText }) => {
    const text = `${label} ${description} ${searchText}`.toLowerCase();
    return takesText ? words.length > 0 : words.every((word) => text.includes(word));
  });
}
