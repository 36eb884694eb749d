import { randomUUID } from 'node:crypto';
import { closeSync, mkdirSync, openSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Chain, Entry, Log } from '../core/entry.ts';

/** With no path, the log lives in memory. The file is made at the first entry. */
export function createLog(id: string, path: string | undefined, earlier: Chain = []): Log {
  const chain = [...earlier];
  let file: number | undefined;
  return {
    id,
    path,
    chain,
    append(content) {
      const entry: Entry = {
        uuid: randomUUID(),
        parent: chain.at(-1)?.uuid ?? null,
        time: new Date().toISOString(),
        ...content,
      };
      if (path) {
        if (file === undefined) mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
        file ??= openSync(path, 'a', 0o600);
        writeFileSync(file, `${JSON.stringify(entry)}\n`);
      }
      chain.push(entry);
      return entry;
    },
    close() {
      if (file !== undefined) closeSync(file);
      file = undefined;
    },
  };
}

/** A copy in memory, to try a step on without storing it. */
export function scratchCopy(log: Log): Log {
  return createLog(log.id, undefined, log.chain);
}
