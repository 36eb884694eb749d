import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Config } from '../config/config.ts';
import { attempt } from '../core/errors.ts';
import type { Skipped } from '../core/section.ts';
import { clip } from '../core/text.ts';
import { displayPath, readText } from '../host/files.ts';
import { shortHash } from '../host/hash.ts';
import { appendPrivate } from '../host/private-files.ts';
import { unusedSetup } from './unused.ts';

// The notices that are given only once.

const MAX_LINES = 6;
const MAX_SKIP_WARNINGS = 5;
const IMPORT_HINT =
  '`mini-agent import` brings your conversations, memory, prompt history and MCP servers from Claude Code.';

/** What has not been said before. The REPL keeps its own record, so that no script uses a notice up. */
export function firstNotices(config: Config): string[] {
  const { claudeDir, home, options, sources, stateDir } = config;
  const hasPast =
    sources.has('user') &&
    [join(claudeDir, 'projects'), join(claudeDir, 'history.jsonl'), join(home, '.claude.json')].some(existsSync);
  const lines = [...(hasPast ? [IMPORT_HINT] : []), ...unusedSetup(config)];
  if (lines.length === 0) return [];
  const told = new Set(attempt(() => readText(join(stateDir, 'told')).split('\n')));
  const audience = options.audience === 'repl' ? 'repl' : 'script';
  const fresh = lines.filter((line) => !told.has(markOf(audience, line)));
  if (fresh.length > 0 && options.sessionPersistence !== false)
    remember(
      stateDir,
      fresh.map((line) => markOf(audience, line)),
    );
  const unused = fresh.filter((line) => line !== IMPORT_HINT).map((line) => `\n  ${clip(line, 400)}`);
  const more = unused.length > MAX_LINES ? `\n  and ${unused.length - MAX_LINES} more` : '';
  return [
    ...fresh.filter((line) => line === IMPORT_HINT),
    ...(unused.length > 0
      ? [`Not taken from your set-up (said once; /doctor lists it all):${unused.slice(0, MAX_LINES).join('')}${more}`]
      : []),
  ];
}

/** Warns, once each, of the files that need a fix. */
export function skipReporter(cwd: () => string, warn: (text: string) => void): (skipped: readonly Skipped[]) => void {
  const reported = new Set<string>();
  return (skipped) => {
    for (const { path, reason } of skipped.filter(({ path, needsFix }) => needsFix && !reported.has(path))) {
      const { size } = reported.add(path);
      if (size <= MAX_SKIP_WARNINGS) warn(`Skipped ${displayPath(cwd(), path)}: ${reason}`);
      if (size === MAX_SKIP_WARNINGS + 1) warn('More files were skipped. `mini-agent prompt` lists them.');
    }
  };
}

export function dropImportHint(stateDir: string): void {
  remember(stateDir, [markOf('repl', IMPORT_HINT), markOf('script', IMPORT_HINT)]);
}

function markOf(audience: 'repl' | 'script', line: string): string {
  return shortHash(audience + line);
}

/** Where this fails, the notice is merely given again. */
function remember(stateDir: string, marks: string[]): void {
  attempt(() => appendPrivate(join(stateDir, 'told'), `${marks.join('\n')}\n`));
}
