import type { ReactNode } from 'react';
import type { Editor } from '../input/editor.ts';
import { fit } from '../terminal/cells.ts';
import { dotted, rule, style } from '../terminal/style.ts';
import { Field } from './field.tsx';
import { Line, Stack, useScreen } from './screen.tsx';

const MAX_ROWS = 10;

interface InputBoxProps {
  draft: Editor;
  /** Dim, after the text. */
  hint?: string;
  /** Set into the rule. */
  notes?: Parameters<typeof dotted>;
}

/** The draft under a rule. There is no second rule: terminals disagree on where the cursor goes when one is rewrapped. */
export function InputBox({ draft, hint = '', notes = [] }: InputBoxProps): ReactNode {
  const { columns, rows } = useScreen();
  const view = draft.view(columns - 2, Math.max(1, Math.min(MAX_ROWS, Math.floor(rows / 2) - 1)));
  const isShell = draft.text.startsWith('!');
  const label = dotted(...notes, isShell && 'shell', view.partial && `${draft.position()} · ctrl+g opens an editor`);
  const top = ((label && `── ${label} `) + rule(columns)).slice(0, columns);
  const [first = '', ...rest] = view.rows;
  return (
    <Stack marginY={1}>
      <Line>{isShell ? style.magenta(top) : style.dim(top)}</Line>
      <Field mark="❯ " view={{ ...view, rows: [fit(first + style.dim(hint), columns - 2), ...rest] }} />
    </Stack>
  );
}
