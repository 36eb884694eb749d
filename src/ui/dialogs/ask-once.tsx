import type { ChoiceQuestion } from '../../core/question.ts';
import { Keyboard } from '../components/keyboard.tsx';
import { Keymap } from '../input/keymap.ts';
import { TypingGuard } from '../input/typing-guard.ts';
import { Terminal } from '../terminal/terminal.tsx';
import { ChoiceDialog } from './choice.tsx';
import { Dialog } from './menu.tsx';

/** Asks on a screen of its own. */
export async function askAlone(question: ChoiceQuestion): Promise<string[] | undefined> {
  const terminal = new Terminal();
  const answer = await new Promise<string[] | undefined>((resolve) =>
    terminal.show(
      <Keyboard keymap={new Keymap()}>
        <Dialog guard={new TypingGuard()} print={(lines) => setImmediate(() => terminal.print(lines))}>
          <ChoiceDialog question={question} onAnswer={resolve} />
        </Dialog>
      </Keyboard>,
    ),
  );
  terminal.close([]);
  return answer;
}
