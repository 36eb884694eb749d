import say from '../../prompts/sections.md';
import { documentOf } from '../config/frontmatter.ts';
import { sharedMemoryDir } from '../config/places.ts';
import type { TextFile, TextFiles } from '../config/text-files.ts';
import { NEEDS_TRUST, type Trust } from '../config/trust.ts';
import { oncePer } from '../core/once-per.ts';
import type { Item, SectionContext, Skipped } from '../core/section.ts';
import { clip } from '../core/text.ts';
import { listingBytes } from '../core/window.ts';
import { displayPath, isInside } from '../host/files.ts';
import { shortHash } from '../host/hash.ts';
import { COVERED_BY_RULE } from './listing.ts';

const BODY_BYTES = 8000;
const LABEL_BYTES = 90;
const ONE_BODY_CHARACTERS = 2600;

export interface Memory extends Item {
  /** Its path as the model is given it. */
  shownPath: string;
  description: string;
  shared: boolean;
  modified: number;
}

interface Memories {
  /** Newest first, personal and shared in turn, since a checkout makes all the shared ones new. */
  items: Memory[];
  skipped: Skipped[];
  unavailable: string[];
}

export interface MemorySources {
  files: TextFiles;
  trust: Trust;
  memoryDir: string;
  memory: { personal: boolean; shared: boolean };
}

export function readMemories(
  config: MemorySources,
  { workspace, canRead }: Pick<SectionContext, 'workspace' | 'canRead'>,
): Memories {
  const { files, trust } = config;
  const found: Memories = { items: [], skipped: [], unavailable: [] };

  function refusalOfLink(path: string, target: string): string | undefined {
    if (!isInside(workspace.projectRoot, target) && !trust.allowsPath(path)) return NEEDS_TRUST;
    return canRead(path) ? undefined : COVERED_BY_RULE;
  }

  function newestFirst(folder: string, shared: boolean): Memory[] {
    if (!config.memory[shared ? 'shared' : 'personal']) return [];
    const shownFolder = displayPath(workspace.cwd, folder);
    const memories: Memory[] = [];
    for (const path of files.markdownUnder(folder)) {
      const file = files.read(path);
      if (!file) continue;
      const reason = (shared && file.real !== path && refusalOfLink(path, file.real)) || file.problem;
      const shownPath = shownFolder + path.slice(folder.length);
      if (file.problem) found.unavailable.push(path);
      if (reason) found.skipped.push({ path, reason, needsFix: reason === file.problem });
      else memories.push({ id: path, origin: path, shownPath, shared, ...contentOf(file) });
    }
    return memories.filter(({ text }) => text).sort((a, b) => b.modified - a.modified);
  }

  const lists = [newestFirst(config.memoryDir, false), newestFirst(sharedMemoryDir(workspace), true)];
  for (let rank = 0; lists.some((list) => list[rank]); rank++) {
    for (const list of lists) found.items.push(...list.slice(rank, rank + 1));
  }
  return found;
}

const contentOf = oncePer((file: TextFile): Pick<Memory, 'text' | 'description' | 'version' | 'modified'> => {
  const { fields, body } = documentOf(file);
  const given = fields.text('description') ?? '';
  const text = shorten(body.trim() || given);
  const description = clip(given || (text.split('\n', 1)[0] ?? ''), 150);
  return { text, description, version: shortHash(file.text), modified: file.modified };
});

/** Keeps most of the end, where a file that grows has its newest lines. */
function shorten(body: string): string {
  if (body.length <= ONE_BODY_CHARACTERS) return body;
  const head = ONE_BODY_CHARACTERS / 4;
  return [body.slice(0, head), say('memory-cut'), body.slice(head - ONE_BODY_CHARACTERS)].join('\n');
}

/** The newest go in whole, and the first of each kind unless the window is small. The rest are listed by description. */
export function splitByBudget(
  memories: readonly Memory[],
  contextWindow: number,
): { whole: Memory[]; listed: Memory[] } {
  const budget = listingBytes(BODY_BYTES, contextWindow);
  let used = 0;
  const firstOver = memories.findIndex(
    ({ shownPath, text }, index) =>
      (used += Buffer.byteLength(shownPath + text) + LABEL_BYTES) > budget && (index > 1 || budget < BODY_BYTES),
  );
  const count = firstOver < 0 ? memories.length : firstOver;
  return { whole: memories.slice(0, count), listed: memories.slice(count) };
}
