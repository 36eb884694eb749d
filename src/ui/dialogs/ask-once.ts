import type { ChoiceQuestion } from '../../core/question.ts';
import { Screen } from '../terminal/screen.tsx';
import { choiceMenu } from './questions.ts';
import { TypingGuard } from './typing-guard.ts';

/** Asks on a screen of its own. */
export function askAlone(question: ChoiceQuestion): Promise<string[] | undefined> {
  return new Promise((resolve) => {
    const guard = new TypingGuard();
    const menu = choiceMenu(question, (answer) => {
      screen.close([]);
      resolve(answer);
    });
    const screen = new Screen(
      (room) => ({ finished: menu.overflow(room), activity: [], panel: menu.view(room) }),
      (key) => {
        if (!guard.holdsBack(key, menu.takes(key))) menu.press(key);
        screen.draw();
      },
    );
    screen.draw();
    guard.raise();
  });
}
