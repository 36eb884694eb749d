import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import say from '../../prompts/loop.md';
import { attempt } from '../core/errors.ts';
import { oncePer } from '../core/once-per.ts';
import type { CommandFiles } from '../core/permission.ts';
import type { Safeguards } from '../core/tool.ts';
import { childrenOf, displayPath, realPath, statOf } from '../host/files.ts';
import { listPaths } from '../host/sandbox/watch.ts';
import { holdsSecrets, mayHoldSecrets } from '../permissions/secret-files.ts';
import { gitHolds } from '../rewind/unstored.ts';
import type { Agent } from './agent.ts';

// Outside the sandbox, these stand in for what the gate cannot know before a command runs.

const foldersOf = ({ gate, workspace }: Agent): string[] => [...new Set([workspace.projectRoot, ...gate.directories])];

/** Unlike a checkpoint, this enters ignored folders. */
const firstSecrets = oncePer((agent: Agent) => listPaths(foldersOf(agent), mayHoldSecrets).filter(holdsSecrets));

/** For the secret files that the model may not read as they are. */
async function maskFor(agent: Agent, shown: string[]): Promise<Safeguards['mask']> {
  const { gate, checkpoints, run, workspace } = agent;
  if (gate.mode === 'bypassPermissions') return (chunk) => chunk ?? Buffer.alloc(0);
  const recent = (await checkpoints.paths()) ?? foldersOf(agent).flatMap(childrenOf);
  const open = shown.map(realPath);
  const isMasked = (path: string): boolean =>
    mayHoldSecrets(path) && !gate.canRead(path) && !open.includes(realPath(path));
  const files = [...new Set([...firstSecrets(agent), ...recent.filter(holdsSecrets)])].filter(isMasked);
  return run.secrets.mask({ files, isMasked, root: workspace.projectRoot });
}

/** Keeps the file in memory, since it may not be copied. Returns the way to put it back, should git replace it. */
function hold({ workspace: { cwd, env } }: Agent, path: string): () => Promise<string[]> {
  const contentNow = (): Buffer | undefined => (statOf(path)?.isFile() ? attempt(() => readFileSync(path)) : undefined);
  const [bytes, mode] = [contentNow(), statOf(path)?.mode];
  return async () => {
    const now = contentNow();
    // What git does not hold is the user's own save.
    if (!bytes || (now && (now.equals(bytes) || !(await gitHolds(path, env))))) return [];
    rmSync(path, { force: true });
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, bytes, { mode });
    return [say('put-back', { path: displayPath(cwd, path) })];
  };
}

export async function safeguardsFor(agent: Agent, { shown, held }: CommandFiles): Promise<Safeguards> {
  const putBacks = held.map((path) => hold(agent, path));
  return {
    mask: await maskFor(agent, shown),
    finish: async () => (await Promise.all(putBacks.map((putBack) => putBack()))).flat(),
  };
}
