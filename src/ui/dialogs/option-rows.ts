import { asRow, boxed, fit, padded, widthOf } from '../terminal/cells.ts';
import { style } from '../terminal/style.ts';
import type { Option } from './menu.tsx';

type RowsOf = (option: Option, index: number, isSelected: boolean, ticked: string[]) => string[];

/** Lays out a menu's options, with their descriptions in one column where that fits. */
export function optionRows(
  { options, searchable, multiple }: { options: Option[]; searchable?: boolean; multiple?: boolean },
  columns: number,
): RowsOf {
  const labelOf = ({ label, isCurrent }: Option): string => asRow(label) + (isCurrent ? ' ✓' : '');
  const widest = (text: (option: Option) => string): number =>
    options.reduce((most, option) => Math.max(most, option.description ? widthOf(text(option)) : 0), 0);
  const [labels, descriptions] = [widest(labelOf), widest(({ description = '' }) => description)];
  return (option, index, isSelected, ticked) => {
    const box = multiple && !option.takesText ? `[${ticked.includes(option.value) ? 'x' : ' '}] ` : '';
    const mark = `${isSelected ? '❯' : ' '} ${searchable ? '' : `${index + 1}. `}${box}`;
    const paint = (row: string): string => (isSelected ? style.cyan(row) : row);
    const description = asRow(option.description ?? '');
    const labelWidth = widthOf(mark) + labels + 2;
    if (searchable) {
      const width = Math.min(labelWidth, Math.max(Math.floor(columns / 2), columns - descriptions));
      const row = mark + labelOf(option);
      return [
        fit(description ? paint(padded(fit(row, width - 2), width)) + style.dim(description) : paint(row), columns),
      ];
    }
    const label = boxed(mark, labelOf(option), columns).map(paint);
    if (!description) return label;
    if (labelWidth + descriptions <= columns) return [padded(label.join(''), labelWidth) + style.dim(description)];
    return [...label, ...boxed(' '.repeat(widthOf(mark)), description, columns).map((row) => style.dim(row))];
  };
}
