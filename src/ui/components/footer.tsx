import type { ReactNode } from 'react';
import type { Status } from '../../app/handle.ts';
import { promptTokens } from '../../core/blocks.ts';
import type { Mode } from '../../core/permission.ts';
import { counted } from '../../core/text.ts';
import { type Store, useStore } from '../store.ts';
import { asRow, widthOf } from '../terminal/cells.ts';
import { dotted, style } from '../terminal/style.ts';
import { Lines, useScreen } from './screen.tsx';

const MODE_LABELS: Record<Mode, string> = {
  default: style.dim('default mode'),
  acceptEdits: style.magenta('accept edits'),
  auto: style.green('auto mode'),
  plan: style.cyan('plan mode'),
  dontAsk: style.yellow("don't ask"),
  bypassPermissions: style.red('bypass permissions'),
};

const NEARLY_FULL_PERCENT = 80;

export function contextPercent({ contextTokens, contextWindow }: Status): number {
  return Math.min(100, Math.round((100 * contextTokens) / contextWindow));
}

/** The status line. A `warning` takes the place of its last row. */
export function Footer({ warning }: { warning: string | undefined }): ReactNode {
  const { columns } = useScreen();
  const rowsOf = ({ status, conversation }: Store): string[] =>
    footerRows(status, columns, conversation?.statusCommand.rows ?? []);
  const rows = rowsOf(useStore((store) => rowsOf(store).join('\n')));
  return <Lines rows={warning ? rows.with(-1, `  ${style.yellow(warning)}`) : rows} />;
}

/** Two rows where one is too narrow. `custom` is the output of the `statusLine` command. */
function footerRows(status: Status, columns: number, custom: string[]): string[] {
  const { mode, model, effort, spend } = status;
  const separator = style.dim(' · ');
  const jobs = status.jobs.length > 0 ? [style.cyan(`${counted(status.jobs.length, 'background job')} ↓`)] : [];
  if (custom.length > 0) return [...custom, `  ${[MODE_LABELS[mode], ...jobs].join(separator)}`];
  const sent = promptTokens(spend);
  const percent = contextPercent(status);
  const setUp = [MODE_LABELS[mode], style.dim(asRow(effort ? `${model} ${effort}` : model)), ...jobs].join(separator);
  const usage = (percent >= NEARLY_FULL_PERCENT ? style.yellow : style.dim)(
    dotted(
      `${percent}% context`,
      sent && `${Math.floor((100 * spend.cache_read_input_tokens) / sent)}% cached`,
      spend.dollars !== undefined && `$${spend.dollars.toFixed(2)}`,
    ),
  );
  const row = `  ${setUp}${separator}${usage}`;
  return widthOf(row) <= columns ? [row] : [`  ${setUp}`, `  ${usage}`];
}
