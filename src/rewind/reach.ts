import { resolve } from 'node:path';
import { entriesOf, realPath, statOf } from '../host/files.ts';
import { addTo, type Checkpoint } from './journal.ts';
import { hasContent, identityOf } from './version.ts';

/** A path that a command names. */
export interface Mention {
  path: string;
  identity: string;
  /** For a pattern's folder: how many names it holds. */
  entries: number;
}

const MAX_WORDS = 200;

/** The existing paths that a command seems to name. If one goes, what the command made may be its only copy. */
export function mentionsIn(command: string, cwd: string, home: string): Mention[] {
  const words = command.match(/(?:"[^"\n]*"|'[^'\n]*'|\\.|[^\s;&|<>()="'])+/g) ?? [];
  return [...new Set(words)].slice(0, MAX_WORDS).flatMap((word): Mention[] => {
    const text = word.replace(/["'\\]/g, '').replace(/^(~|\$HOME|\$\{HOME\})(?=\/|$)/, () => home);
    const fixed = text.replace(/[^/]*[*?[].*/s, '');
    const path = realPath(resolve(cwd, fixed));
    const stats = statOf(path);
    return stats ? [{ path, identity: identityOf(stats), entries: fixed === text ? 0 : entriesOf(path).length }] : [];
  });
}

function hasShrunk({ path, entries }: Mention): boolean {
  return !statOf(path) || (entries > 0 && entriesOf(path).length < entries);
}

/** Records what the commands have taken from places where no snapshot looks. */
export function addLosses(checkpoint: Checkpoint, mentions: Mention[]): void {
  for (const { path, identity } of mentions.filter(hasShrunk)) {
    const wasMovedIn = checkpoint.changes.some(({ after }) => hasContent(after) && after.identity === identity);
    if (wasMovedIn || checkpoint.moves?.some((move) => move.identity === identity)) continue;
    addTo((checkpoint.missed ??= { paths: [], count: 0 }), path);
    (checkpoint.lost ??= []).push(path);
  }
}
