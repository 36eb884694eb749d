import { Text, useAnimation } from 'ink';
import { type ReactNode, useState } from 'react';
import { useKeys } from '../components/keyboard.tsx';
import { LogPager, Pager, Panel } from '../components/panel.tsx';
import { Line, Stack, useScreen } from '../components/screen.tsx';
import { useStore } from '../store.ts';
import { asRow, fit, widthOf } from '../terminal/cells.ts';
import type { Key } from '../terminal/keys.ts';
import { dotted, duration, style } from '../terminal/style.ts';
import type { Work } from '../work.ts';

const REFRESH_MS = 500;

/** The background jobs and subagents, each with its last line. Enter follows one. */
export function JobsPanel(): ReactNode {
  const store = useStore();
  const [followed, setFollowed] = useState<{ work: Work; output: ReturnType<Work['follow']> }>();
  const { columns } = useScreen();
  const all = store.conversation?.work() ?? [];
  useAnimation({ interval: REFRESH_MS, isActive: all.length > 0 });
  const stop = ({ id, canStop }: Work): void => void (canStop && store.attempt(() => store.app.stopJob(id)));
  if (!followed)
    return <JobList all={all} onFollow={(work) => setFollowed({ work, output: work.follow() })} onStop={stop} />;

  const { work, output } = followed;
  const isRunning = all.some(({ id }) => id === work.id);
  const shared = {
    title: dotted(asRow(work.title), isRunning ? factsOf(work) : 'ended'),
    hints: [isRunning && work.canStop && 'x stops'],
    onKey: ({ text }: Key) => text === 'x' && isRunning && stop(work),
    onClose: () => setFollowed(undefined),
  };
  if (typeof output === 'function') return <Pager {...shared} rows={output(columns)} follows />;
  return <LogPager {...shared} log={output} />;
}

interface ListProps {
  all: Work[];
  onFollow(work: Work): void;
  onStop(work: Work): void;
}

function JobList({ all, onFollow, onStop }: ListProps): ReactNode {
  const { closePanel } = useStore();
  const { columns, rows } = useScreen();
  // By its id, so that x does not hit the neighbour of a job that has just ended.
  const [id, setId] = useState(all[0]?.id);
  const at = all.findIndex((work) => work.id === id);
  const selected = all[at];
  useKeys(['Select'], ({ action, text }) => {
    if (action === 'select:next') setId(all[at + 1]?.id ?? id);
    else if (action === 'select:previous' && at > 0) setId(all[at - 1]?.id);
    else if (action === 'select:accept' && selected) onFollow(selected);
    else if (text === 'x' && selected) onStop(selected);
    else if (action) closePanel();
  });
  const count = Math.max(1, Math.floor((rows - 6) / 2));
  const first = Math.max(0, at - count + 1);
  return (
    <Panel title="Background work" hints={[selected && 'enter follows', selected?.canStop && 'x stops', 'esc closes']}>
      {all.length === 0 && <Text dimColor> Nothing is running.</Text>}
      {all.slice(first, first + count).map((work) => {
        const facts = `  ${factsOf(work)}`;
        const title = fit(`${work === selected ? '❯' : ' '} ${asRow(work.title)}`, columns - widthOf(facts));
        return (
          <Stack key={work.id}>
            <Line>{(work === selected ? style.cyan(title) : title) + style.dim(facts)}</Line>
            <Line>{style.dim(`    ${work.lastLine() || 'no output yet'}`)}</Line>
          </Stack>
        );
      })}
    </Panel>
  );
}

function factsOf({ kind, id, startedAt }: Work): string {
  return dotted(kind === 'agent' ? 'subagent' : id, duration(Date.now() - startedAt));
}
