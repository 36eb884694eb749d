import type { Chain } from './entry.ts';
import type { ModelInfo } from './models.ts';
import type { Mode } from './permission.ts';
import type { Tool, Workspace } from './tool.ts';

export const SECTION_NAMES = ['core', 'tools', 'skills', 'memory', 'instructions', 'environment'] as const;
export type SectionName = (typeof SECTION_NAMES)[number];

export const LAYOUT_NAMES = ['native', 'portable'] as const;
export type LayoutName = (typeof LAYOUT_NAMES)[number];

/** One piece of a section. When the text behind an id changes, the model is told once. */
export interface Item {
  id: string;
  origin: string;
  text: string;
  /** Logged and compared in place of the text, where that is long or beside the point. */
  version?: string;
}

export interface Skipped {
  path: string;
  reason: string;
  /** Probably a mistake, so a normal run warns of it once. */
  needsFix?: boolean;
}

export interface Look {
  items: Item[];
  /** Ids, or folders of them, that cannot be read now. They keep their last value, unlike ids that are simply absent. */
  unavailable?: string[];
  /** Like items, but only ever told as a change: never in a baseline, and not missed once absent. */
  news?: Item[];
  skipped?: Skipped[];
}

/** What is true of the agent when its sources are looked at. */
export interface SectionContext {
  newTurn: boolean;
  chain: Chain;
  workspace: Workspace;
  model: ModelInfo;
  mode: Mode;
  tools: readonly Tool[];
  /** The tools that the request does not declare; they are reached through ToolSearch. */
  undeclared: readonly Tool[];
  /** What the model has been told of the section that looks: item id, then its text or version. */
  told: Readonly<Record<string, string | null>>;
  canRead(path: string): boolean;
}

export interface Section {
  name: SectionName;
  /** Looked at for a baseline only, so that an upgrade tells a resumed conversation nothing. */
  fixed?: boolean;
  look(context: SectionContext): Look | Promise<Look>;
  /** Joins items into blocks within a budget: all for a baseline, or the changed ones. By default each is a block. */
  arrange?(items: readonly Item[], isChange: boolean): Omit<Item, 'id'>[];
}
