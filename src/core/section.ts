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
}

export interface Skipped {
  path: string;
  reason: string;
}

export interface Look {
  items: Item[];
  /** Ids that cannot be read now. They keep their last value, unlike ids that are simply absent. */
  unavailable?: string[];
  skipped?: Skipped[];
}

/** What is true of the agent when its sources are looked at. */
export interface Moment {
  newTurn: boolean;
  chain: Chain;
  workspace: Workspace;
  model: ModelInfo;
  mode: Mode;
  tools: readonly Tool[];
  /** The tools that the request does not declare; they are reached through ToolSearch. */
  undeclared: readonly Tool[];
  canRead(path: string): boolean;
}

export interface Section {
  name: SectionName;
  /** Looked at for a baseline only, so that an upgrade tells a resumed conversation nothing. */
  fixed?: boolean;
  look(moment: Moment): Look | Promise<Look>;
}
