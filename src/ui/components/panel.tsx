import { Text } from 'ink';
import { type PropsWithChildren, type ReactNode, useState } from 'react';
import type { Key } from '../terminal/keys.ts';
import { dotted, rule, style } from '../terminal/style.ts';
import { useKeys } from './keyboard.tsx';
import { Line, Rows, Stack, useScreen } from './screen.tsx';

type Hints = Parameters<typeof dotted>;

/** The frame of every dialog and panel: a rule, a title, the content, and what its keys do. */
export function Panel({ title, hints, children }: PropsWithChildren<{ title: ReactNode; hints: Hints }>): ReactNode {
  return (
    <Stack>
      <Line>{style.cyan(rule(useScreen().columns))}</Line>
      <Stack>{typeof title === 'string' ? <Text bold>{title}</Text> : title}</Stack>
      <Stack>{children}</Stack>
      <Text dimColor>{dotted(...hints)}</Text>
    </Stack>
  );
}

interface PagerProps {
  title: string;
  /** Already cut to the window's width. */
  rows: string[];
  /** It opens at the end, and stays there as rows are added, until the user scrolls up. */
  follows?: boolean;
  /** The rows that Left and Right jump between. */
  stops?: number[];
  hints?: Hints;
  onKey?(key: Key): void;
  onClose(): void;
}

/** The frame's three rows, a second for hints, and two that the draft and a waiting question may take. */
const FRAME_ROWS = 6;

/** A panel that scrolls. */
export function Pager({ title, rows, follows, stops = [], hints = [], onKey, onClose }: PagerProps): ReactNode {
  const height = Math.max(1, useScreen().rows - FRAME_ROWS);
  const last = Math.max(0, rows.length - height);
  const [wanted, setWanted] = useState(follows ? Infinity : 0);
  const top = Math.min(wanted, last);
  useKeys(['Transcript'], (key) => {
    const targets: Record<string, number | undefined> = {
      'scroll:lineUp': top - 1,
      'scroll:lineDown': top + 1,
      'scroll:pageUp': top - height,
      'scroll:pageDown': top + height,
      'scroll:top': 0,
      'scroll:bottom': last,
      'tabs:previous': stops.findLast((stop) => stop < top),
      'tabs:next': stops.find((stop) => stop > top),
    };
    const target = targets[key.action ?? ''];
    if (target !== undefined) setWanted(follows && target >= last ? Infinity : Math.max(0, target));
    else if (key.action === 'transcript:exit' || key.action === 'app:interrupt') onClose();
    else onKey?.(key);
  });
  const shown = rows.slice(top, top + height);
  const position = last > 0 && `↑↓ ${top + 1}-${top + shown.length} of ${rows.length}`;
  return (
    <Panel title={<Line>{style.bold(title)}</Line>} hints={[position, ...hints, 'esc closes']}>
      <Rows rows={shown} />
    </Panel>
  );
}
