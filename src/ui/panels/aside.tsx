import { type ReactNode, useMemo } from 'react';
import { Pager } from '../components/panel.tsx';
import { useScreen } from '../components/screen.tsx';
import { renderMarkdown } from '../output/markdown.ts';
import { useStore } from '../store.ts';
import { asRow, cut } from '../terminal/cells.ts';

/** An answer beside the conversation. It leaves nothing in the scrollback. */
export function AsidePanel({ title, text }: { title: string; text: string }): ReactNode {
  const { closePanel } = useStore();
  const { columns } = useScreen();
  const rows = useMemo(() => renderMarkdown(text || '…', columns).flatMap((row) => cut(row, columns)), [text, columns]);
  return <Pager title={asRow(title)} rows={rows} onClose={closePanel} />;
}
