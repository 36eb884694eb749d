import type { Catalog } from '../config/catalog.ts';
import type { Config } from '../config/config.ts';
import type { Baseline } from '../core/entry.ts';
import { oneOf } from '../core/errors.ts';
import type { ModelInfo } from '../core/models.ts';
import {
  type Item,
  LAYOUT_NAMES,
  type LayoutName,
  SECTION_NAMES,
  type Section,
  type Skipped,
} from '../core/section.ts';
import { displayPath } from '../host/files.ts';
import { shortHash } from '../host/hash.ts';
import { coreSection } from './sections/core.ts';
import { environmentSection } from './sections/environment.ts';
import { instructionsSection } from './sections/instructions.ts';
import { memorySection } from './sections/memory.ts';
import { skillsSection } from './sections/skills.ts';
import { toolsSection } from './sections/tools.ts';

export interface Pipeline {
  sections: readonly Section[];
  /** What the user chose for the prefix, under the name that a notice gives it. */
  choices: Record<string, string>;
  /** Set by the user, or to `portable` once the endpoint has rejected a system message. */
  layout: LayoutName | undefined;
  firstParty: boolean;
  /** The user gave the system prompt, so no other section may join it in `system`. */
  ownSystemPrompt: boolean;
  /** Tells the user, once each, of the files that need a fix. */
  report(skipped: readonly Skipped[]): void;
}

interface PipelineSources {
  config: Config;
  catalog: Catalog;
  mcpInstructions(): Item[];
  /** An agent type's prompt, in place of the core prompt. */
  persona?: Item;
  /** Given for a subagent: the sections to leave out besides the user's. */
  omit?: string[];
  warn?: (text: string) => void;
}

export const LAYOUT_CHOICE = 'prompt layout';

const MAX_WARNINGS = 5;

export function createPipeline({ config, catalog, mcpInstructions, persona, omit, warn }: PipelineSources): Pipeline {
  const { systemPrompt, appendSystemPrompt, omitSections = [], tools, promptLayout } = config.options;
  for (const name of omitSections) oneOf(SECTION_NAMES, name, 'section');
  const layout = promptLayout ?? config.settings.promptLayout;
  const own =
    systemPrompt === undefined || omit ? undefined : { id: 'core', origin: '--system-prompt', text: systemPrompt };
  const sections = [
    coreSection(config.options, own ?? persona),
    toolsSection({ mcpInstructions, guides: !own, isAgentType: persona !== undefined }),
    skillsSection(catalog),
    memorySection(config, !omit),
    instructionsSection(config),
    environmentSection(config),
  ];
  const reported = new Set<string>();
  return {
    sections: sections.filter(({ name }) => !omitSections.includes(name) && !omit?.includes(name)),
    choices: {
      'system prompt': shortHash(JSON.stringify([systemPrompt, appendSystemPrompt, persona?.id])),
      'choice of sections': omitSections.toSorted().join(),
      'choice of tools': tools?.toSorted().join() ?? 'default',
      'choice of setting sources': [...config.sources].sort().join(),
      [LAYOUT_CHOICE]: layout ?? '',
    },
    layout: layout === undefined ? undefined : oneOf(LAYOUT_NAMES, layout, LAYOUT_CHOICE),
    firstParty: config.connection.firstParty,
    ownSystemPrompt: own !== undefined,
    report(skipped) {
      for (const { path, reason, needsFix } of skipped) {
        if (!needsFix || reported.has(path)) continue;
        reported.add(path);
        if (reported.size <= MAX_WARNINGS) warn?.(`Skipped ${displayPath(config.cwd, path)}: ${reason}`);
        if (reported.size === MAX_WARNINGS + 1) warn?.('More files were skipped. `mini-agent prompt` lists them.');
      }
    },
  };
}

/** A conversation keeps its layout unless the user asks for another, or the model cannot take it. */
export function layoutFor({ layout, firstParty }: Pipeline, model: ModelInfo, logged?: Baseline): LayoutName {
  const askedBefore = logged?.choices[LAYOUT_CHOICE];
  // Native was asked for then too, so the endpoint has rejected it.
  if (logged?.layout === 'portable' && (!layout || layout === askedBefore)) return 'portable';
  if (layout) return layout;
  if (logged?.systemMessage.length === 0) return 'native';
  return model.systemMessages && (firstParty || askedBefore === 'native') ? 'native' : 'portable';
}
