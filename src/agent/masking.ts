import { basename, dirname, join, relative, resolve } from 'node:path';
import say from '../../prompts/tools/file-notes.md';
import type { Piece } from '../core/blocks.ts';
import { stateOf } from '../core/chain.ts';
import type { Log } from '../core/entry.ts';
import { mainLogOf } from '../core/hook.ts';
import { oncePer } from '../core/once-per.ts';
import { MB } from '../core/size.ts';
import type { Effect, Mask, ToolOutput } from '../core/tool.ts';
import { childrenOf, findRepositoryRoot, isInside, realPath } from '../host/files.ts';
import { readGit } from '../host/git.ts';
import { envFirst } from '../host/mask.ts';
import { listPaths } from '../host/sandbox/watch.ts';
import { MAX_MASKED_BYTES } from '../host/secret-values.ts';
import { holdsSecrets, mayHoldSecrets } from '../permissions/secret-files.ts';
import type { Agent } from './agent.ts';
import type { Approved } from './approval.ts';

/** For each file that a secret file was renamed to, the path that it had. */
const MOVED_KEY = 'moved secret files';
const NEAR_NAMES = 3000;
const LIST_OBJECTS = 'rev-list --objects --all --reflog --indexed-objects --full-history --max-count=1000'.split(' ');
const MAX_VERSIONS = 100;
const MAY_SHOW_HISTORY = /\bgit\b(?! (add|commit|status|push|init)\b)/;

const foldersOf = ({ gate, workspace }: Agent): string[] => [...new Set([workspace.projectRoot, ...gate.directories])];
const movedIn = (log: Log): Record<string, string> => stateOf(log.chain, MOVED_KEY) ?? {};
const commandOf = (effects: Effect[]): string => effects.find((effect) => effect.kind === 'run')?.command ?? '';
const topSecrets = (agent: Agent): string[] => foldersOf(agent).flatMap(childrenOf).filter(holdsSecrets);

/** Unlike a checkpoint, this enters ignored folders. */
const secretsAmong = (agent: Agent, names?: number): string[] =>
  listPaths(foldersOf(agent), mayHoldSecrets, names).filter(holdsSecrets);

const allSecrets = oncePer((agent: Agent) => secretsAmong(agent));

/** A call that only reads must not wait for a listing of a large project. */
const nearSecrets = oncePer((agent: Agent) => secretsAmong(agent, NEAR_NAMES));

/** `open` are the files that the call was allowed to show. */
export function maskFor(agent: Agent, open: string[], isPrinted?: (path: string) => boolean): Mask | undefined {
  const { gate, run } = agent;
  if (gate.mode === 'bypassPermissions') return undefined;
  run.secrets.add([...topSecrets(agent), ...nearSecrets(agent)], movedIn(mainLogOf(agent)));
  return run.secrets.mask({
    isOpen: (path) => open.map(realPath).includes(realPath(path)) || (holdsSecrets(path) && gate.canRead(path)),
    isPrinted,
    later: () => topSecrets(agent),
  });
}

/** For a call that can show what files hold. */
export async function maskForCall(agent: Agent, approved: Approved): Promise<Mask | undefined> {
  const { planned, files, confined, readOnly } = approved;
  const paths = planned.effects.flatMap((effect) =>
    effect.kind === 'write' || (effect.kind === 'read' && !effect.masked) ? effect.path : [],
  );
  if (!files) return paths.length > 0 ? maskFor(agent, paths) : undefined;
  const command = commandOf(planned.effects);
  const names = [...command.split(/[^\w.-]+/), ...files.shown.map((path) => basename(path))];
  // In the sandbox, nobody was asked about the files that it shows.
  const mask = maskFor(agent, confined ? [] : files.shown, (path) => names.includes(basename(path)));
  // The gate knows each secret file that a read-only command can print.
  if (!mask || (readOnly && files.shown.length === 0)) return mask;
  // The sandbox adds those that it finds.
  if (!confined)
    agent.run.secrets.add([...allSecrets(agent), ...((await agent.checkpoints.paths()) ?? []).filter(holdsSecrets)]);
  if (files.shown.length > 0 ? names.includes('git') : MAY_SHOW_HISTORY.test(command))
    await learnFromGit(agent, files.shown, approved.context.signal);
  return mask;
}

/** Commits, stashes and the index have values that no file has now. The `named` files are followed further back. */
async function learnFromGit({ run, workspace }: Agent, named: string[], signal: AbortSignal): Promise<void> {
  const { secrets } = run;
  const roots = [workspace.shellCwd, ...named.map(dirname)].flatMap((folder) => findRepositoryRoot(folder) ?? []);
  for (const root of new Set(roots)) {
    const ask = async (maxOutput: number, ...args: string[]): Promise<string> =>
      (await readGit({ root, env: workspace.env, signal, maxOutput }, args)) ?? '';
    const list = (paths: string[]): Promise<string> => ask(32 * MB, ...LIST_OBJECTS, '--', ...paths);
    const paths = named.filter((path) => isInside(root, path)).map((path) => `:(literal)${relative(root, path)}`);
    const listed = await Promise.all([paths.length > 0 ? list(paths) : '', list([])]);
    const versions = [...new Set(listed.join('\n').split('\n').filter(mayHoldSecretsIn))]
      .map((line) => ({ id: line.slice(0, line.indexOf(' ')), path: join(root, line.slice(line.indexOf(' ') + 1)) }))
      .filter(({ id }) => !secrets.objects.has(id));
    const learn = async ({ id, path }: (typeof versions)[number]): Promise<void> => {
      secrets.learn(path, (await ask(MAX_MASKED_BYTES, 'cat-file', 'blob', id)).replace(/\r\n?/g, '\n'));
      if (!signal.aborted) secrets.objects.add(id);
    };
    await Promise.all(
      envFirst(versions, ({ path }) => path)
        .slice(0, MAX_VERSIONS)
        .map(learn),
    );
  }
}

/** For an object's id and path. */
const mayHoldSecretsIn = (line: string): boolean => mayHoldSecrets(line.replace(' ', '/'));

/** The one place where a result loses its secrets. A command's output has lost them on its way to its file. */
export function masked<Output extends ToolOutput>(output: Output, mask: Mask | undefined): Output {
  if (!mask) return output;
  const hunks = output.hunks?.map((hunk) => ({ ...hunk, lines: hunk.lines.map(mask.text) }));
  const note = (): string[] => (mask.isUsed() ? [say('has-masks')] : []);
  // The model does not see the hunks, so their masks need no note.
  if (typeof output.content === 'string')
    return { ...output, hunks, content: [mask.text(output.content), ...(hunks ? [] : note())].join('\n') };
  const blocks = output.content.map((block) =>
    block.type === 'text' ? { ...block, text: mask.text(block.text) } : block,
  );
  return { ...output, hunks, content: [...blocks, ...note().map((text) => ({ type: 'text', text }))] };
}

/** They quote hooks, `!` lines and background commands. */
export function maskedReminders(agent: Agent, pieces: Piece[]): Piece[] {
  return pieces.map((piece) => ({ ...piece, text: masked({ content: piece.text }, maskFor(agent, [])).content }));
}

/** A later run finds a renamed secret file by its path in the log. */
export function logMoves(agent: Agent, effects: Effect[]): void {
  const { shellCwd, locate = String } = agent.workspace;
  const moved = agent.run.secrets.findMoved(() => [
    ...listPaths(foldersOf(agent)),
    ...(commandOf(effects).match(/[^\s"';&|<>()]+/g) ?? []).map((word) => locate(resolve(shellCwd, word))),
  ]);
  if (Object.keys(moved).length === 0) return;
  const log = mainLogOf(agent);
  log.append({ type: 'state', key: MOVED_KEY, value: { ...movedIn(log), ...moved } });
}
