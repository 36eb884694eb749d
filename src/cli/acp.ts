import { openApp } from '../app/app.ts';
import { loadConfig } from '../config/config.ts';
import { findPlaces } from '../config/places.ts';
import { UsageError } from '../core/errors.ts';
import { labelOf, summarize } from '../session/browse.ts';
import { storedAnywhere, storedHere } from '../session/stored.ts';
import { commandLine, optionsFrom, type RunFlags, withRunFlags } from './flags.ts';
import type { Lifetime } from './lifetime.ts';

export async function runAcp(args: string[], lifetime: Lifetime): Promise<number> {
  const command = commandLine('mini-agent acp', 'Serve an editor, over the Agent Client Protocol on stdio.');
  const options = optionsFrom(withRunFlags(command).parse(args, { from: 'user' }).opts<RunFlags>(), 'program');
  if (options.continue || options.resume || options.sessionId || options.forkSession)
    throw new UsageError(
      'The editor chooses the conversation. Leave out --continue, --resume, --session-id and --fork-session.',
    );
  const { serve } = await import('../acp/serve.ts');
  const server = serve({
    open: ({ addDir, mcpConfig, ...place }) =>
      openApp(
        loadConfig({
          ...options,
          ...place,
          addDir: [...(options.addDir ?? []), ...addDir],
          mcpConfig: [...(options.mcpConfig ?? []), ...mcpConfig],
        }),
      ),
    list(cwd, start, count) {
      const places = findPlaces({ ...options, cwd: cwd ?? options.cwd });
      const stored = cwd ? storedHere(places) : storedAnywhere(places);
      const sessions = stored.slice(start, start + count).flatMap((one) => {
        const summary = summarize(one);
        const updatedAt = new Date(one.modifiedMs).toISOString();
        return summary.cwd ? { sessionId: one.id, cwd: cwd ?? summary.cwd, title: labelOf(summary), updatedAt } : [];
      });
      return { sessions, total: stored.length };
    },
  });
  lifetime.atEnd(server.close);
  await server.closed;
  return 0;
}
