import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { JsonObject } from '../core/blocks.ts';
import type { Entry, Log } from '../core/entry.ts';
import { attempt } from '../core/errors.ts';
import type { HookScope } from '../core/hook.ts';
import { exactJson } from '../core/integers.ts';
import { appendPrivate, writePrivate } from '../host/private-files.ts';

interface Progress {
  entries: number;
  lastEntry?: string;
  lastLine: unknown;
}

const written = new WeakMap<Log, Progress>();

/**
 * The conversation in the shape that scripts written for Claude Code parse. The file is a view of the log, brought up
 * to date when its path is asked for. Empty for a conversation that is not stored.
 */
export function transcriptPath({ log, workspace }: Pick<HookScope, 'log' | 'workspace'>): string {
  if (!log.path) return '';
  const { chain } = log;
  const path = join(workspace.outputDir, `${log.id}.jsonl`);
  const known = written.get(log);
  // A rewind leads to another branch.
  const from = known && chain[known.entries - 1]?.uuid === known.lastEntry && existsSync(path) ? known : undefined;
  let lastLine = from?.lastLine ?? null;
  const lines = chain.slice(from?.entries).flatMap((entry) =>
    linesFor(entry).map((line, index) => {
      const parentUuid = lastLine;
      lastLine = index === 0 ? entry.uuid : `${entry.uuid}-${index}`;
      const common = { uuid: lastLine, sessionId: log.id, timestamp: entry.time, cwd: workspace.cwd };
      return `${exactJson({ parentUuid, isSidechain: false, ...line, ...common })}\n`;
    }),
  );
  if (lines.length === 0 && !known) return path;
  written.delete(log);
  // A full disk must not keep a guard from running.
  attempt(() => {
    (from ? appendPrivate : writePrivate)(path, lines.join(''));
    written.set(log, { entries: chain.length, lastEntry: chain.at(-1)?.uuid, lastLine });
  });
  return path;
}

function linesFor(entry: Entry): JsonObject[] {
  if (entry.type === 'assistant') {
    const { id, model, usage, stopReason: stop_reason } = entry;
    return entry.content.map((block) => ({
      type: 'assistant',
      message: { id, type: 'message', role: 'assistant', model, content: [block], stop_reason, usage },
    }));
  }
  if (entry.type !== 'user' || entry.kind === 'change' || entry.kind === 'reminder') return [];
  const line = {
    type: 'user',
    message: { role: 'user', content: entry.typed ?? entry.parts.map(({ block }) => block) },
  };
  if (entry.kind !== 'summary') return [line];
  return [
    { type: 'system', subtype: 'compact_boundary' },
    { ...line, isCompactSummary: true },
  ];
}
