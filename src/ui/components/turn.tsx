import type { ReactNode } from 'react';
import { clip } from '../../core/text.ts';
import type { Conversation, OpenQuestion } from '../conversation.ts';
import { ChoiceDialog, TabbedDialog } from '../dialogs/choice.tsx';
import { Dialog } from '../dialogs/menu.tsx';
import { PermissionDialog } from '../dialogs/permission.tsx';
import { useStore } from '../store.ts';
import { asRow } from '../terminal/cells.ts';
import { style } from '../terminal/style.ts';
import { Layer } from './keyboard.tsx';
import { Progress } from './progress.tsx';
import { Line, Stack } from './screen.tsx';

/** What is going on, or else the first of the questions that hold it up. */
export function Turn(): ReactNode {
  const { conversation, draft, guard, panel } = useStore(({ changes }) => changes);
  if (!conversation) return null;
  const [open] = conversation.questions;
  if (!open) return <Progress conversation={conversation} />;
  const kept = draft.text && asRow(clip(draft.chips.spell(draft.text, 'label'), 60));
  return (
    <Stack marginTop={1}>
      {panel ? (
        <Line>{style.yellow('A question is waiting.')}</Line>
      ) : (
        kept && <Line>{style.dim(`❯ ${kept} (your draft)`)}</Line>
      )}
      <Layer isOnTop={!panel}>
        <Dialog
          key={open.id}
          guard={open.isUnbidden ? guard : undefined}
          draft={draft}
          onDraftChange={conversation.store.drawNow}
          print={(lines) => conversation.printBody(open, lines)}
        >
          <Question open={open} answer={conversation.answer} />
        </Dialog>
      </Layer>
    </Stack>
  );
}

function Question({ open, answer }: { open: OpenQuestion; answer: Conversation['answer'] }): ReactNode {
  const { question } = open;
  if (question.kind === 'permission')
    return <PermissionDialog question={question} onAnswer={(given) => answer(open, given)} />;
  if (!question.following?.length)
    return <ChoiceDialog question={question} onAnswer={(given) => answer(open, given)} />;
  return (
    <TabbedDialog
      questions={[question, ...question.following]}
      onAnswer={([first, ...following] = []) => answer(open, first, following)}
    />
  );
}
