import type { Catalog } from '../config/catalog.ts';
import type { Config } from '../config/config.ts';
import { oneOf } from '../core/errors.ts';
import type { ModelInfo } from '../core/models.ts';
import { type Item, LAYOUT_NAMES, type LayoutName, SECTION_NAMES, type Section } from '../core/section.ts';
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
}

export interface PipelineSources {
  config: Config;
  catalog: Catalog;
  mcpInstructions(): Item[];
  /** An agent type's prompt, in place of the core prompt. */
  persona?: Item;
  /** Sections to leave out besides the user's, as for a subagent. */
  omit?: string[];
}

export function createPipeline({ config, catalog, mcpInstructions, persona, omit = [] }: PipelineSources): Pipeline {
  const { systemPrompt, appendSystemPrompt, omitSections = [], tools, promptLayout } = config.options;
  for (const name of omitSections) oneOf(SECTION_NAMES, name, 'section');
  const layout = promptLayout ?? config.settings.promptLayout;
  const sections = [
    coreSection(config, persona),
    toolsSection(mcpInstructions),
    skillsSection(catalog),
    memorySection(config),
    instructionsSection(config),
    environmentSection(),
  ];
  return {
    sections: sections.filter(({ name }) => !omitSections.includes(name) && !omit.includes(name)),
    choices: {
      'system prompt': shortHash(JSON.stringify([systemPrompt, appendSystemPrompt, persona?.id])),
      'choice of sections': omitSections.toSorted().join(),
      'choice of tools': tools?.toSorted().join() ?? 'default',
      'choice of setting sources': [...config.sources].sort().join(),
    },
    layout: layout === undefined ? undefined : oneOf(LAYOUT_NAMES, layout, 'prompt layout'),
    firstParty: config.connection.firstParty,
  };
}

export function layoutFor(pipeline: Pipeline, model: ModelInfo): LayoutName {
  return pipeline.layout ?? (pipeline.firstParty && model.systemMessages ? 'native' : 'portable');
}
