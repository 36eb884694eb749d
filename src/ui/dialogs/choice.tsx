import { type ReactNode, useMemo, useState } from 'react';
import type { ChoiceQuestion } from '../../core/question.ts';
import { renderPatch } from '../output/diff.ts';
import { renderMarkdown } from '../output/markdown.ts';
import { asRow } from '../terminal/cells.ts';
import { style } from '../terminal/style.ts';
import { Menu, type Option } from './menu.tsx';

interface Props {
  question: ChoiceQuestion;
  /** As one of several: the row of tabs, an earlier answer, and how to go to a neighbour. */
  tab?: { header: string; answer: string[] | undefined; move(by: number): void };
  onAnswer(answer?: string[]): void;
}

const TAB_STEPS: Record<string, number> = { 'tabs:previous': -1, 'tabs:next': 1 };

export function ChoiceDialog({ question, tab, onAnswer }: Props): ReactNode {
  const { title, body, patch, multiple, searchable, current, selected = current, keys = [], scale } = question;
  const options = useMemo(() => optionsOf(question), [question]);
  const [level, setLevel] = useState(scale?.current ?? '');
  return (
    <Menu
      title={title}
      header={tab?.header}
      body={(columns) => [
        ...(body ? ['', ...renderMarkdown(body, columns)] : []),
        ...(patch ? ['', ...renderPatch(patch, columns)] : []),
      ]}
      options={options}
      initial={tab?.answer ?? (selected === undefined ? [] : [selected])}
      multiple={multiple}
      searchable={searchable}
      footer={scale && `  ${scale.label}: ${choices(scale.values, scale.values.indexOf(level))}`}
      contexts={tab || scale ? ['Tabs'] : []}
      hints={[
        tab && '←→ questions',
        scale && `←→ ${scale.label}`,
        ...keys.map((it) => `${it.key} ${it.label}`),
        'esc cancels',
      ]}
      onKey={({ name, text = name, action = '' }, option) => {
        const step = TAB_STEPS[action];
        if (keys.some(({ key }) => key === text)) onAnswer([option?.value ?? '', text]);
        else if (!step) return false;
        else if (scale) setLevel(scale.values[scale.values.indexOf(level) + step] ?? level);
        else tab?.move(step);
        return true;
      }}
      onAnswer={(chosen, text) => {
        const values = chosen.map(({ value, takesText }) => (takesText ? text : value)).filter(Boolean);
        if (values.length > 0) onAnswer(scale ? [...values, level] : values);
      }}
      onDismiss={() => onAnswer()}
    />
  );
}

function choices(names: string[], chosen: number): string {
  return names.map((name, index) => (index === chosen ? style.cyan(`‹${name}›`) : style.dim(` ${name} `))).join(' ');
}

function optionsOf({ options, current, freeText, searchable }: ChoiceQuestion): Option[] {
  const label = searchable ? 'Use what I typed' : options.length > 0 ? 'Something else: type it' : 'Type it';
  const given = options.map((option) => ({ ...option, isCurrent: option.value === current }));
  return freeText ? [...given, { value: '', label, takesText: true }] : given;
}

/** Several questions as tabs, with a last one that sends the answers. */
export function TabbedDialog(props: { questions: ChoiceQuestion[]; onAnswer(all?: string[][]): void }): ReactNode {
  const { questions, onAnswer } = props;
  const [at, setAt] = useState(0);
  const [answers, setAnswers] = useState(questions.map((): string[] => []));
  const names = questions.map(
    ({ topic }, index) => `${answers[index]?.[0] ? '✓' : '□'} ${asRow(topic ?? String(index + 1))}`,
  );
  const review = useMemo(
    (): ChoiceQuestion => ({
      kind: 'choice',
      title: 'Send these answers?',
      body: questions.map(({ title }, index) => `- ${title} → ${answers[index]?.join(', ') || '(none)'}`).join('\n'),
      options: [{ value: 'send', label: 'Send' }],
    }),
    [questions, answers],
  );
  const move = (by: number): void => setAt(Math.max(0, Math.min(questions.length, at + by)));
  return (
    <ChoiceDialog
      key={at}
      question={questions[at] ?? review}
      tab={{ header: choices([...names, 'Send'], at), answer: answers[at], move }}
      onAnswer={(answer) => {
        if (!answer || at === questions.length) return onAnswer(answer && answers);
        setAnswers(answers.with(at, answer));
        move(1);
      }}
    />
  );
}
