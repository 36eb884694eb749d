import { useAnimation } from 'ink';
import { type ReactNode, useMemo } from 'react';
import { Pager } from '../components/panel.tsx';
import { useScreen } from '../components/screen.tsx';
import { useStore } from '../store.ts';
import { cut } from '../terminal/cells.ts';

/** Ctrl+O: the conversation with nothing folded, and then the output of what is running. */
export function TranscriptPanel(): ReactNode {
  const { conversation, closePanel } = useStore();
  const { columns } = useScreen();
  const transcript = conversation?.transcript;
  const past = useMemo(() => transcript?.unfolded(columns) ?? [], [transcript, transcript?.printedCount, columns]);
  const running = conversation?.activity.outputs() ?? [];
  useAnimation({ interval: 500, isActive: running.length > 0 });
  const parts = [...past, ...running.map((lines) => ['', ...lines.flatMap((line) => cut(line, columns))])];
  let row = 0;
  const stops = parts.map(({ length }) => (row += length) - length + 1).filter((_, at) => parts[at]?.[0] === '');
  return (
    <Pager title="Transcript" rows={parts.flat()} follows stops={stops} hints={['←→ jump']} onClose={closePanel} />
  );
}
