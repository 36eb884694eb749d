import { type AppProps, Box, type BoxProps, Static, Transform, useApp } from 'ink';
import {
  createContext,
  type PropsWithChildren,
  type ReactNode,
  use,
  useEffect,
  useMemo,
  useSyncExternalStore,
} from 'react';
import { fit } from '../terminal/cells.ts';

export interface Size {
  columns: number;
  rows: number;
}

const ScreenContext = createContext({ columns: 80, rows: 22, isHidden: false });

/** The room that the live area has. It is hidden while the window is resized, or lent to another program. */
export function useScreen(): Size & { isHidden: boolean } {
  return use(ScreenContext);
}

/** Finished output, in pieces. */
export interface Printed {
  subscribe(listener: () => void): () => void;
  pieces(): string[][];
}

/** Each piece is printed once, and then left to the terminal. */
function Scrollback({ printed }: { printed: Printed }): ReactNode {
  const pieces = useSyncExternalStore(printed.subscribe, printed.pieces);
  // <Static> counts its items, and has no more need of their lines.
  useEffect(() => {
    for (let at = pieces.length - 1; pieces[at]?.length; at--) pieces[at]?.splice(0);
  }, [pieces]);
  return <Static items={pieces}>{(lines, index) => <Rows key={index} rows={lines} />}</Static>;
}

interface ScreenProps extends PropsWithChildren {
  room: Size;
  printed: Printed;
  isHidden: boolean;
  onReady(suspendTerminal: AppProps['suspendTerminal']): void;
}

/** Finished output, and under it the live area, which always stays shorter than the window. */
export function Screen({ room: { columns, rows }, printed, isHidden, onReady, children }: ScreenProps): ReactNode {
  onReady(useApp().suspendTerminal);
  const screen = useMemo(() => ({ columns, rows, isHidden }), [columns, rows, isHidden]);
  return (
    <ScreenContext value={screen}>
      <Scrollback printed={printed} />
      <Stack display={isHidden ? 'none' : 'flex'} maxHeight={rows} overflowY="hidden" justifyContent="flex-end">
        {children}
      </Stack>
    </ScreenContext>
  );
}

/** A column that keeps its height when room is short. */
export function Stack(props: PropsWithChildren<BoxProps>): ReactNode {
  return <Box flexDirection="column" flexShrink={0} {...props} />;
}

/** Rows that a printer has laid out. Ink gives them their place, and neither measures nor wraps them. */
export function Rows({ rows }: { rows: string[] }): ReactNode {
  if (rows.length === 0) return null;
  return (
    <Stack height={rows.length}>
      <Transform transform={(_, index) => rows[index] ?? ''}>{`${'.\n'.repeat(rows.length - 1)}.`}</Transform>
    </Stack>
  );
}

/** Rows that are each shortened to the window. */
export function Lines({ rows }: { rows: string[] }): ReactNode {
  const { columns } = useScreen();
  return <Rows rows={rows.map((row) => unwrapped(fit(row, columns)))} />;
}

/** It stays one row, even where the terminal takes an emoji for wider than it was measured. */
function unwrapped(row: string): string {
  return /[\u2600-\u2712\u2718-\u276e\ud83c-\ud83e]/.test(row) ? `\x1b[?7l${row}\x1b[?7h` : row;
}

export function Line({ children }: { children: string }): ReactNode {
  return <Lines rows={[children]} />;
}
