import { type ReactNode, useMemo } from 'react';
import type { PermissionAnswer, PermissionQuestion } from '../../core/question.ts';
import { clip } from '../../core/text.ts';
import { renderHunks } from '../output/diff.ts';
import { asRow, hanging, revealed } from '../terminal/cells.ts';
import { style } from '../terminal/style.ts';
import { Menu, type Option } from './menu.tsx';

const TITLE_LENGTH = 120;
const REFUSAL: PermissionAnswer = { behavior: 'deny', interrupt: true };

interface Props {
  question: PermissionQuestion;
  onAnswer(answer: PermissionAnswer): void;
}

export function PermissionDialog({ question, onAnswer }: Props): ReactNode {
  const { tool, title, preview, reason, grant, subagent } = question;
  const subject = title && preview?.kind !== 'command' ? `(${revealed(clip(title, TITLE_LENGTH))})` : '';
  // Shift+Tab saves no rule: it only changes the mode, as it does in the input box.
  const changesMode = grant?.mode === 'acceptEdits' && !grant.directory && !grant.rules?.length;
  const options = useMemo(
    (): Option[] => [
      { value: 'once', label: 'Yes', takesNote: true },
      ...(grant ? [{ value: 'always', label: `Yes, and always allow: ${revealed(grant.label)}` }] : []),
      { value: 'no', label: 'No, and say why', takesText: true, takesNote: true },
    ],
    [grant],
  );
  return (
    <Menu
      title={`Allow ${tool}${subject}?`}
      body={(columns) => previewLines(question, columns)}
      lead={`${subagent ? `A subagent (${asRow(subagent)}) is asking` : 'Asking'} because: ${revealed(clip(reason, 300))}`}
      options={options}
      hints={[changesMode && 'shift+tab accepts edits', 'esc refuses']}
      onKey={({ action }) => {
        const acceptsEdits = action === 'confirm:cycleMode' && changesMode;
        if (acceptsEdits) onAnswer({ behavior: 'allow', always: true });
        return acceptsEdits;
      }}
      onAnswer={([chosen], text) => {
        if (chosen?.value === 'no') onAnswer(text ? { behavior: 'deny', message: text } : REFUSAL);
        else onAnswer({ behavior: 'allow', always: chosen?.value === 'always', note: text || undefined });
      }}
      onDismiss={() => onAnswer(REFUSAL)}
    />
  );
}

/** All of what would happen: nothing here is shortened. */
function previewLines({ preview, input, title }: PermissionQuestion, columns: number): string[] {
  const indented = (text: string): string[] =>
    revealed(text)
      .split('\n')
      .map((line) => `  ${line}`);
  if (preview?.kind === 'command') {
    const purpose = preview.description ? hanging('  ', asRow(clip(preview.description, 300)), columns) : [];
    return [...purpose.map((row) => style.dim(row)), ...indented(preview.command)];
  }
  const wholeTitle = title.length > TITLE_LENGTH ? indented(title) : [];
  if (preview?.kind === 'diff') return [...wholeTitle, ...renderHunks(preview, '  ', columns)];
  if (preview) return [...wholeTitle, ...indented(preview.text)];
  return Object.entries(input).flatMap(([name, value]) =>
    indented(`${name}: ${typeof value === 'string' ? value : JSON.stringify(value, null, 2)}`),
  );
}
