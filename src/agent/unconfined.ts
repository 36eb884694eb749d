import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import say from '../../prompts/loop.md';
import { attempt } from '../core/errors.ts';
import type { Safeguards } from '../core/tool.ts';
import { displayPath, statOf } from '../host/files.ts';
import { gitHolds } from '../rewind/unstored.ts';
import type { Agent } from './agent.ts';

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

/** Outside the sandbox, this stands in for what the gate cannot know before a command runs. */
export function holdFiles(agent: Agent, paths: string[]): Safeguards['finish'] {
  const putBacks = paths.map((path) => hold(agent, path));
  return async () => (await Promise.all(putBacks.map((putBack) => putBack()))).flat();
}
