import type { ChoiceQuestion, PermissionAnswer, PermissionQuestion } from '../../core/question.ts';
import { clip } from '../../core/text.ts';
import { renderHunks } from '../output/diff.ts';
import { renderMarkdown } from '../output/markdown.ts';
import { hanging, oneLine, revealed } from '../terminal/cells.ts';
import { style } from '../terminal/style.ts';
import { Menu, type Option } from './menu.ts';

const TITLE_LENGTH = 120;

export function permissionMenu(question: PermissionQuestion, answer: (given?: PermissionAnswer) => void): Menu {
  const { tool, title, preview, reason, grant } = question;
  const always = grant && { label: `Yes, and always allow: ${revealed(grant.label)}` };
  const no = { label: 'No, and say why', takesText: true };
  const subject = title && preview?.kind !== 'command' ? `(${revealed(clip(title, TITLE_LENGTH))})` : '';
  return new Menu({
    title: `Allow ${tool}${subject}?`,
    body: (columns) => previewLines(question, columns),
    lead: `Asking because: ${revealed(clip(reason, 300))}`,
    options: [{ label: 'Yes' }, ...(always ? [always] : []), no],
    escapeHint: 'esc refuses',
    answer([chosen], message) {
      if (chosen !== no) return answer({ behavior: 'allow', always: chosen === always });
      answer(message ? { behavior: 'deny', message } : { behavior: 'deny', interrupt: true });
    },
    dismiss: () => answer({ behavior: 'deny', interrupt: true }),
  });
}

/** All of what would happen: nothing here is shortened. */
function previewLines({ preview, input, title }: PermissionQuestion, columns: number): string[] {
  const indented = (text: string): string[] =>
    revealed(text)
      .split('\n')
      .map((line) => `  ${line}`);
  if (preview?.kind === 'command') {
    const purpose = preview.description ? hanging('  ', oneLine(clip(preview.description, 300)), columns) : [];
    return [...purpose.map((row) => style.dim(row)), ...indented(preview.command)];
  }
  const wholeTitle = title.length > TITLE_LENGTH ? indented(title) : [];
  if (preview?.kind === 'diff') return [...wholeTitle, ...renderHunks(preview.hunks, '  ', columns)];
  if (preview) return [...wholeTitle, ...indented(preview.text)];
  return Object.entries(input).flatMap(([name, value]) =>
    indented(`${name}: ${typeof value === 'string' ? value : JSON.stringify(value, null, 2)}`),
  );
}

export function choiceMenu(question: ChoiceQuestion, answer: (given?: string[]) => void): Menu {
  const { title, body = '', multiple, searchable, freeText } = question;
  const own: Option = { label: searchable ? 'Use what I typed' : 'Something else: type it', takesText: true };
  return new Menu({
    title,
    body: (columns) => (body ? ['', ...renderMarkdown(body, columns)] : []),
    options: [...question.options, ...(freeText ? [own] : [])],
    multiple,
    searchable,
    escapeHint: 'esc cancels',
    answer(chosen, text) {
      const values = question.options.flatMap((option) => (chosen.includes(option) ? [option.value] : []));
      if (text) values.push(text);
      if (values.length > 0) answer(values);
    },
    dismiss: answer,
  });
}
