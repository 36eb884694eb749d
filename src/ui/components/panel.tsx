import { Text } from 'ink';
import { type PropsWithChildren, type ReactNode, useReducer, useState } from 'react';
import type { LogView } from '../output/log-view.ts';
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

interface ScrollerProps {
  title: string;
  hints?: Hints;
  onKey?(key: Key): void;
  onClose(): void;
}

/** The frame's three rows, a second for hints, and two that the draft and a waiting question may take. */
const FRAME_ROWS = 6;

function useHeight(): number {
  return Math.max(1, useScreen().rows - FRAME_ROWS);
}

/** A panel with the `rows` that show of something longer. */
function Scroller(props: ScrollerProps & { rows: string[]; scroll(by: number): void }): ReactNode {
  const { title, rows, scroll, hints = [], onKey, onClose } = props;
  const height = useHeight();
  useKeys(['Transcript'], (key) => {
    const steps: Record<string, number | undefined> = {
      'scroll:lineUp': -1,
      'scroll:lineDown': 1,
      'scroll:pageUp': -height,
      'scroll:pageDown': height,
      'scroll:top': -Infinity,
      'scroll:bottom': Infinity,
    };
    const step = steps[key.action ?? ''];
    if (step) scroll(step);
    else if (key.action === 'transcript:exit' || key.action === 'app:interrupt') onClose();
    else onKey?.(key);
  });
  return (
    <Panel title={<Line>{style.bold(title)}</Line>} hints={[...hints, 'esc closes']}>
      <Rows rows={rows} />
    </Panel>
  );
}

interface PagerProps extends ScrollerProps {
  /** Already cut to the window's width. */
  rows: string[];
  /** It opens at the end, and stays there as rows are added, until the user scrolls up. */
  follows?: boolean;
  /** The rows that Left and Right jump between. */
  stops?: number[];
}

/** A panel that scrolls through rows. */
export function Pager({ rows, follows, stops = [], hints = [], onKey, ...rest }: PagerProps): ReactNode {
  const height = useHeight();
  const last = Math.max(0, rows.length - height);
  const [wanted, setWanted] = useState(follows ? Infinity : 0);
  const top = Math.min(wanted, last);
  const moveTo = (target = top): void => setWanted(target < last ? Math.max(0, target) : follows ? Infinity : last);
  const shown = rows.slice(top, top + height);
  return (
    <Scroller
      {...rest}
      rows={shown}
      scroll={(by) => moveTo(top + by)}
      hints={[last > 0 && `↑↓ ${top + 1}-${top + shown.length} of ${rows.length}`, ...hints]}
      onKey={(key) => {
        if (key.action === 'tabs:previous') moveTo(stops.findLast((stop) => stop < top));
        else if (key.action === 'tabs:next') moveTo(stops.find((stop) => stop > top));
        else onKey?.(key);
      }}
    />
  );
}

/** A panel that scrolls through a file. */
export function LogPager({ log, hints = [], ...rest }: ScrollerProps & { log: LogView }): ReactNode {
  const [{ columns }, height] = [useScreen(), useHeight()];
  const [, render] = useReducer((last: number) => last + 1, 0);
  const rows = log.rows(columns, height);
  function scroll(by: number): void {
    log.scroll(by, columns, height);
    render();
  }
  const position = log.share === undefined ? rows.length === height && '↑↓ end' : `↑↓ ${Math.floor(100 * log.share)}%`;
  return <Scroller {...rest} rows={rows} scroll={scroll} hints={[position, ...hints]} />;
}
