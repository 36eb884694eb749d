import { Box, type DOMElement, measureElement, useCursor } from 'ink';
import { type ReactNode, useState } from 'react';
import type { EditorView } from '../input/editor.ts';
import { widthOf } from '../terminal/cells.ts';
import { useIsOnTop } from './keyboard.tsx';
import { Rows, Stack, useScreen } from './screen.tsx';

/** An editor's rows beside a mark. The real cursor is at the caret, so that an input method composes in place. */
export function Field({ mark, view }: { mark: string; view: EditorView }): ReactNode {
  const [box, setBox] = useState<DOMElement | null>(null);
  const isOnTop = useIsOnTop();
  const { isHidden } = useScreen();
  return (
    <Box flexShrink={0}>
      <Stack width={widthOf(mark)}>
        <Rows rows={[mark]} />
      </Stack>
      <Box ref={setBox}>
        <Rows rows={view.rows} />
      </Box>
      {box && isOnTop && !isHidden && <Cursor box={box} caret={view.caret} />}
    </Box>
  );
}

function Cursor({ box, caret }: { box: DOMElement; caret: EditorView['caret'] }): ReactNode {
  // Ink reads the position when it paints, after the layout. So the cursor follows rows that grow above it.
  useCursor().setCursorPosition({
    get x() {
      return measureElement(box).x + caret.x;
    },
    get y() {
      return Math.max(0, measureElement(box).y + caret.y);
    },
  });
  return null;
}
