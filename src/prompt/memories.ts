import type { Config } from '../config/config.ts';
import { parseFrontmatter } from '../config/frontmatter.ts';
import { NEEDS_TRUST, sharedMemoryDir } from '../config/instructions.ts';
import { markdownUnder, type TextFile, TextFiles } from '../config/text-files.ts';
import type { Item, Moment, Skipped } from '../core/section.ts';
import { clip } from '../core/text.ts';
import { displayPath, isInside } from '../host/files.ts';
import { shortHash } from '../host/hash.ts';
import { say } from './listing.ts';

const BODY_BYTES = 8000;
const LABEL_BYTES = 70;
const ONE_BODY_CHARACTERS = 2600;

export interface Memory extends Item {
  /** Its path as the model is given it. */
  shownPath: string;
  description: string;
  shared: boolean;
  file: TextFile;
}

export interface Memories {
  /** Newest first, personal and shared in turn, since a checkout makes all the shared ones new. */
  items: Memory[];
  skipped: Skipped[];
  unavailable: string[];
}

type Looker = Pick<Moment, 'workspace' | 'canRead'>;

export function loadsMemory({ settings, env, sources }: Config, shared: boolean): boolean {
  const off = settings.autoMemoryEnabled === false || /^(1|true)$/.test(env.CLAUDE_CODE_DISABLE_AUTO_MEMORY ?? '');
  return !off && sources.has(shared ? 'project' : 'user');
}

export function memoryReader(config: Config): (looker: Looker) => Memories {
  const files = new TextFiles();
  const parsed = new Map<string, Memory>();

  function refusal(path: string, { real }: TextFile, looker: Looker): string | undefined {
    if (real === path) return undefined;
    if (!isInside(looker.workspace.projectRoot, real) && !config.trust.allowsPath(path)) return NEEDS_TRUST;
    return looker.canRead(path) ? undefined : 'a permission rule covers it';
  }

  function readFolder(shared: boolean, looker: Looker, found: Memories): Memory[] {
    const memories: Memory[] = [];
    for (const path of markdownUnder(shared ? sharedMemoryDir(looker.workspace) : config.memoryDir)) {
      const file = files.read(path);
      if (!file) continue;
      const reason = (shared && refusal(path, file, looker)) || file.problem;
      if (reason) {
        found.skipped.push({ path, reason, needsFix: reason === file.problem });
        if (file.problem) found.unavailable.push(path);
        continue;
      }
      const known = parsed.get(path);
      const memory = known?.file === file ? known : toMemory(path, file, shared, looker.workspace.cwd);
      parsed.set(path, memory);
      if (memory.text) memories.push(memory);
    }
    return memories.sort((a, b) => b.file.modified - a.file.modified);
  }

  return (looker) => {
    const found: Memories = { items: [], skipped: [], unavailable: [] };
    const lists = [false, true].map((shared) => (loadsMemory(config, shared) ? readFolder(shared, looker, found) : []));
    for (let rank = 0; lists.some((list) => list[rank]); rank++) {
      for (const list of lists) if (list[rank]) found.items.push(list[rank] as Memory);
    }
    return found;
  };
}

function toMemory(path: string, file: TextFile, shared: boolean, cwd: string): Memory {
  const { fields, body } = parseFrontmatter(file.text);
  const given = typeof fields.description === 'string' ? fields.description.trim() : '';
  const text = shorten(body.trim() || given);
  const description = clip(given || (text.split('\n', 1)[0] ?? ''), 150);
  const shownPath = displayPath(cwd, path);
  return { id: path, origin: path, text, version: shortHash(file.text), shownPath, description, shared, file };
}

/** Keeps most of the end, where a file that grows has its newest lines. */
function shorten(body: string): string {
  if (body.length <= ONE_BODY_CHARACTERS) return body;
  const head = ONE_BODY_CHARACTERS / 4;
  return [body.slice(0, head), say('memory-cut'), body.slice(head - ONE_BODY_CHARACTERS)].join('\n');
}

/** The newest go in whole, and always the first of each kind. The rest are listed by description. */
export function splitByBudget(memories: readonly Memory[]): { whole: Memory[]; listed: Memory[] } {
  let used = 0;
  const firstOver = memories.findIndex(
    ({ shownPath, text }, index) =>
      (used += Buffer.byteLength(shownPath + text) + LABEL_BYTES) > BODY_BYTES && index > 1,
  );
  const count = firstOver < 0 ? memories.length : firstOver;
  return { whole: memories.slice(0, count), listed: memories.slice(count) };
}
